"""Where a notebook's results go, given its parameters."""

import ast
import os
from pathlib import Path
from typing import Any

import joblib
from IPython import get_ipython

from vikrepro.storage import whole_or_not_at_all
from vikrepro.study.settings import project_root, read_profile


def refuse_unknown_parameters(known: set[str]) -> None:
    """Raise if papermill injected a name that the notebook does not read, which papermill only warns of."""
    shell = get_ipython()
    injected = [cell for cell in (shell.user_ns["In"] if shell else []) if cell.startswith("# Parameters\n")]
    nodes = (node for cell in injected[-1:] for node in ast.walk(ast.parse(cell)))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    if unknown := names - known:
        raise ValueError(f"Unknown parameters: {', '.join(sorted(unknown))}. Known: {', '.join(sorted(known))}.")


def results_root() -> Path:
    """Return results/, or $VIKREPRO_RESULTS."""
    return Path(os.environ.get("VIKREPRO_RESULTS") or project_root() / "results")


def results_folder(profile: str, overrides: dict[str, Any] | None = None) -> Path:
    """Return results/<profile>/, or a folder beside it for each set of overrides."""
    read_profile(profile)
    root = results_root()
    folder = root / (f"{profile}-{joblib.hash(repr(sorted(overrides.items())))[:8]}" if overrides else profile)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_text(path: Path, text: str) -> None:
    """Write a file whole or not at all."""
    with whole_or_not_at_all(path) as stream:
        stream.write(text.encode())
