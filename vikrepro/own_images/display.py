"""Pictures and tables that hold a user's names, which must stay text in a page and in a spreadsheet."""

import base64
import csv
import html
import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from IPython.display import HTML
from PIL import Image

from vikrepro.storage import whole_or_not_at_all

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def _page(content: str) -> HTML:
    """MathJax would typeset a name with dollar signs. A name that is not valid Unicode is shown with escapes."""
    text = content.encode(errors="backslashreplace").decode()
    return HTML(f'<div class="tex2jax_ignore mathjax_ignore">{text}</div>')


def table(frame: pd.DataFrame) -> HTML:
    """Show a table whose labels and cells are never markup."""
    return _page(frame.to_html(escape=True, max_rows=120, max_cols=120))


def gallery(images: Iterable[np.ndarray], captions: Iterable[str]) -> HTML:
    """Show uint8 images, each above its caption's lines."""
    figures = []
    for image, caption in zip(images, captions, strict=True):
        Image.fromarray(image).save(png := io.BytesIO(), "PNG")
        picture = f'<img width="96" alt="" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
        lines = "<br>".join(map(html.escape, caption.splitlines()))
        style = "display: inline-block; vertical-align: top; width: 130px; margin: 4px; overflow-wrap: anywhere"
        figures.append(f'<div style="{style}">{picture}<br><code>{lines}</code></div>')
    return _page("".join(figures) or "None.")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 that a spreadsheet recognises, with an apostrophe before any text that it would run as a formula."""
    safe = frame.map(
        lambda cell: f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
    )
    with whole_or_not_at_all(path) as stream:
        stream.write(safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig", "backslashreplace"))
