"""The papers' figures, and the notebooks' records gathered beside them."""

import json
import re
import sys
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from vikrepro.study.data import BENCHMARKS
from vikrepro.study.settings import NOTEBOOKS
from vikrepro.study.statistics import Gain, verdict
from vikrepro.study.workspace import write_text


def reported() -> pd.DataFrame:
    """Return the accuracies that the papers publish, indexed by scoreboard id."""
    with files("vikrepro.study").joinpath("reported.csv").open("rb") as stream:
        return pd.read_csv(stream, index_col="id")


def marks() -> pd.DataFrame:
    """Return the figures that the rows beyond the papers are held against, indexed by scoreboard id."""
    with files("vikrepro.study").joinpath("marks.csv").open("rb") as stream:
        return pd.read_csv(stream, index_col="id")


def published() -> pd.DataFrame:
    """Return `reported`, and for each row beyond the papers the best figure that either gives for its data."""
    beyond = reported().loc[marks()["beside"]].set_axis(marks().index)
    return pd.concat([reported(), beyond.assign(paper="Beyond both", source=marks()["benchmark"])])


def claimed_gain(better: str, baseline: str) -> float:
    """Return the difference between two published rows."""
    accuracies = reported()["accuracy"]
    return round(float(accuracies[better] - accuracies[baseline]), 2)


def judge(claim: str, gain: Gain, claimed: float | None, data_name: str, margin: float = 0) -> dict[str, Any]:
    """Return a claim's record. Only the paper's own data can give a verdict."""
    outcome = verdict(gain, claimed, margin) if data_name in BENCHMARKS else f"not judged on {data_name}"
    rounded = {name: round(value, 4) for name, value in gain._asdict().items()}
    return {"claim": claim, "claimed": claimed, **rounded, "verdict": outcome}


def read_records(folder: Path) -> dict[str, dict[str, Any]]:
    """Return the record of each notebook that has finished in a results folder."""
    paths = (folder / f"{name}.json" for name in NOTEBOOKS)
    records = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in paths if path.exists()}
    if not any(record["rows"] for record in records.values()):
        raise FileNotFoundError(f"results/{folder.name}/ has no table yet. Run `make repro`, or a table's notebook.")
    return records


def scoreboard(records: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """Return a row for each published row that has been run, in the papers' order, then those beyond the papers."""
    rows = pd.DataFrame(row for record in records.values() for row in record["rows"]).set_index("id")
    return rows.loc[published().index.intersection(rows.index, sort=False)]


def claims_table(claims: list[dict[str, Any]]) -> pd.DataFrame:
    """Return claims as they are shown: the paper's gain, ours with its interval, and the verdict."""
    rows = [
        {
            "claim": claim["claim"],
            "paper": "" if claim["claimed"] is None else f"{claim['claimed']:+g}",
            "ours (95% interval)": f"{claim['gain']:+.2f} ({claim['low']:+.2f} to {claim['high']:+.2f})",
            "verdict": claim["verdict"],
        }
        for claim in claims
    ]
    return pd.DataFrame(rows).set_index("claim")


def _with_spread(rows: pd.DataFrame, style: str) -> list[str]:
    pairs = zip(rows["accuracy"], rows["std"], strict=True)
    return [" ± ".join(format(value, style) for value in pair if pd.notna(value)) for pair in pairs]


def comparison_table(board: pd.DataFrame) -> pd.DataFrame:
    """Return a scoreboard as it is shown, each row beside the paper's."""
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


def headline(board: pd.DataFrame, claims: list[dict[str, Any]]) -> str:
    """Return the README's two tables in Markdown."""
    accuracies = comparison_table(board).assign(minutes=(board["seconds"] / 60).map("{:.0f}".format))
    tables = (accuracies, claims_table(claims).reset_index())
    return "\n\n".join(table.to_markdown(index=False, disable_numparse=True) for table in tables) + "\n"


def with_headline(readme: str, tables: str) -> str:
    """Return the README with `tables` between its headline markers."""
    updated, count = re.subn(r"(?s)(?<=<!-- headline -->\n).*(?=<!-- /headline -->)", lambda _: tables, readme)
    if count != 1:
        raise ValueError("The README lacks the markers <!-- headline --> and <!-- /headline -->.")
    return updated


if __name__ == "__main__":
    readme_path, headline_path = map(Path, sys.argv[1:])
    write_text(readme_path, with_headline(readme_path.read_text("utf-8"), headline_path.read_text("utf-8")))
