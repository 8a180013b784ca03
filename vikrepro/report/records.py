"""The notebooks' records, gathered into one scoreboard and one list of claims."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from vikrepro.study.papers import published
from vikrepro.study.settings import NOTEBOOKS

Records = dict[str, dict[str, Any]]


def read_records(folder: Path) -> Records:
    """Return the record of each notebook that has finished in a results folder."""
    paths = (folder / f"{name}.json" for name in NOTEBOOKS)
    records = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in paths if path.exists()}
    if not any(record["rows"] for record in records.values()):
        raise FileNotFoundError(f"results/{folder.name}/ has no table yet. Run `make repro`, or a table's notebook.")
    return records


def scoreboard(records: Records) -> pd.DataFrame:
    """Return a row for each published row that has been run, in the papers' order, then those beyond the papers."""
    rows = pd.DataFrame(row for record in records.values() for row in record["rows"]).set_index("id")
    return rows.loc[published().index.intersection(rows.index, sort=False)]


def provenance(records: Records) -> pd.DataFrame:
    """Return what each notebook ran on, and what it cost."""
    rows = {
        name: {
            "data": record["data"][:-56],  # eight digits of the checksum
            "seed": record["settings"]["seed"],
            "device": record["device"],
            "minutes": record["seconds"] / 60,
            "peak GiB": record["peak_gib"],
        }
        for name, record in records.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index")
