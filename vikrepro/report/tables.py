"""The report's tables as they are shown, and their copies in other formats."""

import re
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from vikrepro.study.papers import claims_table, published
from vikrepro.study.workspace import write_text

PAPERS = HUI, JIA, BEYOND = "Hui 2013", "Jia 2012", "Beyond both"
HEADLINE = {
    "hui.t3.base": "Hui's base system",
    "hui.t3.mix": "Hui's mix-VIK",
    "hui.t4.base": "Hui's base system",
    "hui.t4.mix": "Hui's mix-VIK",
    "jia.t1.spm": "Jia's pyramid, 200 codes",
    "jia.t1.graft4200": "Jia's learned fields, 200 codes",
    "jia.t2.graft6000": "Jia's learned fields, 6,000 codes",
    "jia.f6.graft": "Jia's learned fields",
    "jia.t3.graft": "Jia's learned fields",
    **dict.fromkeys(("beyond.cifar10_400", "beyond.cifar10", "beyond.stl10", "beyond.mnist"), "our best system"),
}
_TEX_SYMBOLS = str.maketrans({"∞": r"$\infty$", "ε": r"$\varepsilon$", "λ": r"$\lambda$", "−": "$-$"})


def written(name: str) -> pd.DataFrame:
    """Return "departures", "quoted" or "untestable": the tables that no run computes."""
    with files("vikrepro.report").joinpath(f"{name}.csv").open("rb") as stream:
        return pd.read_csv(stream, dtype=str)


def _with_spread(rows: pd.DataFrame, style: str) -> list[str]:
    pairs = zip(rows["accuracy"], rows["std"], strict=True)
    return [" ± ".join(format(value, style) for value in pair if pd.notna(value)) for pair in pairs]


def accuracies(board: pd.DataFrame) -> pd.DataFrame:
    """Return a scoreboard with each row beside the paper's."""
    paper = published().loc[board.index]
    table = {
        "source": paper["paper"] + ", " + paper["source"],
        "system": board["system"],
        "paper": _with_spread(paper, "g"),
        "ours": _with_spread(board, ".2f"),
        "our data": board["data"],
        "runs": board["n_runs"].astype(str),
    }
    return pd.DataFrame(table)


def verdicts(claims: list[dict[str, Any]]) -> pd.DataFrame:
    """Return the judged claims and the untestable ones, by source. A claim that names no source is Hui's."""
    judged = claims_table(claims).reset_index()
    parts = judged["claim"].str.extract("(Jia |Beyond: |)(.*)")
    judged = judged.assign(source=parts[0].map({"": HUI, "Jia ": JIA, "Beyond: ": BEYOND}), claim=parts[1])
    untestable = written("untestable")[["source", "claim"]].assign(verdict="not testable here")
    table = pd.concat([judged, untestable]).fillna("")[["source", *judged.columns[:-1]]]
    return table.sort_values("source", key=lambda sources: sources.map(PAPERS.index), kind="stable", ignore_index=True)


def markdown(table: pd.DataFrame) -> str:
    """Return a table of text, without its index."""
    return table.to_markdown(index=False, disable_numparse=True) + "\n"


def latex(table: pd.DataFrame) -> str:
    """Return a `longtable` of text, whose cells wrap to fit the line of whatever document includes it."""
    widths = table.map(len).max() ** 0.4  # a long cell can wrap, and a figure should not
    shares = 1000 * widths // widths.sum() / 1000
    columns = "".join(rf">{{\raggedright\arraybackslash}}p{{\dimexpr{share}\linewidth-6pt}}" for share in shares)
    text = table.to_markdown(index=False, disable_numparse=True, tablefmt="latex_longtable")
    text = text.replace("{" + "l" * table.shape[1] + "}", "{" + columns + "}", 1).translate(_TEX_SYMBOLS)
    return r"{\footnotesize\setlength{\tabcolsep}{3pt}" + f"\n{text}}}\n"


def export(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Write a table as `path`.csv, .md and .tex. Return it indexed by its first two columns, to be shown."""
    path.parent.mkdir(exist_ok=True)
    for suffix, text in {".csv": table.to_csv(index=False), ".md": markdown(table), ".tex": latex(table)}.items():
        write_text(path.with_suffix(suffix), text)
    return table.set_index(list(table.columns[:2]))


def with_headline(readme: str, board: pd.DataFrame) -> str:
    """Return the README with the scoreboard's main rows between its headline markers."""
    rows = board.loc[[row for row in HEADLINE if row in board.index]]
    table = accuracies(rows)[["paper", "ours"]].assign(minutes=(rows["seconds"] / 60).map("{:.0f}".format))
    table.insert(0, "data", published()["dataset"])
    table.insert(0, "system", rows.index.map(HEADLINE))
    pattern = r"(?s)(?<=<!-- headline -->\n).*(?=<!-- /headline -->)"
    updated, count = re.subn(pattern, lambda _: markdown(table), readme)
    if count != 1:
        raise ValueError("The README lacks the markers <!-- headline --> and <!-- /headline -->.")
    return updated
