"""The papers' figures, and the verdicts on their claims."""

from importlib.resources import files
from typing import Any

import pandas as pd

from vikrepro.study.data import BENCHMARKS
from vikrepro.study.statistics import Gain, verdict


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
