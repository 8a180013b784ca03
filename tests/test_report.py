"""The report's tables, the check of a rerun, and the committed results."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from vikrepro.report import tables
from vikrepro.report.__main__ import main
from vikrepro.report.records import read_records, scoreboard
from vikrepro.study.data import BENCHMARKS
from vikrepro.study.papers import published

ROOT = Path(__file__).parent.parent
PAPER = ROOT / "results" / "paper"


@pytest.fixture
def rerun(tmp_path, monkeypatch):
    """A function that changes the first row of a copy of Table 3's record, which is all that has been rerun."""
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("VIKREPRO_RESULTS", str(tmp_path))
    (tmp_path / "paper").mkdir()
    path = Path(shutil.copy(PAPER / "table3.json", tmp_path / "paper"))

    def change(shift=0, **fields):
        record = json.loads(path.read_bytes())
        committed = pd.read_csv(ROOT / "results/reference/paper.csv", index_col="id")["accuracy"]
        record["rows"][0] |= {"accuracy": committed[record["rows"][0]["id"]] + shift, **fields}
        path.write_text(json.dumps(record))

    return change


def test_a_rerun_within_the_tolerance_agrees(rerun, capsys):
    rerun(shift=-0.8)
    main(["compare", "paper"])
    assert "agrees: 2" in capsys.readouterr().out


@pytest.mark.parametrize(("changes", "outcome"), [({"shift": 1}, "differs"), ({"data": "digits"}, "other system")])
def test_a_rerun_that_disagrees_fails(rerun, capsys, changes, outcome):
    rerun(**changes)
    with pytest.raises(SystemExit, match="1"):
        main(["compare", "paper"])
    assert f"{outcome}: 1" in capsys.readouterr().out


def test_a_profile_that_has_not_run_cannot_be_compared(rerun):
    with pytest.raises(FileNotFoundError, match="make repro"):
        main(["compare", "quick"])


def test_a_table_is_exported_as_text_in_each_format(tmp_path):
    table = pd.DataFrame({"claim": ["L1,∞ at 50% & n_train"], "ours": ["+0.50"]})
    tables.export(table, tmp_path / "tables" / "one")
    assert pd.read_csv(tmp_path / "tables/one.csv", dtype=str).equals(table)
    assert "| L1,∞ at 50% & n_train | +0.50 " in (tmp_path / "tables/one.md").read_text("utf-8")
    assert r"L1,$\infty$ at 50\% \& n\_train & +0.50" in (tmp_path / "tables/one.tex").read_text("utf-8")


def test_a_latex_tables_columns_share_one_line():
    table = pd.DataFrame({"source": ["Hui 2013"], "claim": ["word " * 50], "paper": ["+2"]})
    source, claim, paper = map(float, re.findall(r"([\d.]+)\\linewidth", tables.latex(table)))
    assert 0.99 < source + claim + paper <= 1
    assert claim > source > paper > 0.05


def test_claims_are_grouped_by_their_source_with_the_untestable_ones():
    figures = {"claimed": None, "gain": 1, "low": 0.5, "high": 1.5, "verdict": "holds"}
    table = tables.verdicts([{"claim": claim, **figures} for claim in ("Beyond: c", "Jia §1: b", "§1: a")])
    judged = table[table["verdict"] != "not testable here"]
    assert dict(zip(judged["source"], judged["claim"], strict=True)) == dict(
        zip(tables.PAPERS, ("§1: a", "§1: b", "c"), strict=True)
    )
    assert table["source"].map(tables.PAPERS.index).is_monotonic_increasing
    assert len(table) == 3 + len(tables.written("untestable"))


def test_the_committed_scoreboard_has_every_row_from_real_data():
    board = pd.read_csv(PAPER / "scoreboard.csv", index_col="id")
    assert board.index.tolist() == published().index.tolist()
    assert set(board["data"]) <= set(BENCHMARKS)
    assert board["accuracy"].to_dict() == scoreboard(read_records(PAPER))["accuracy"].to_dict()


def test_the_committed_claims_are_those_of_the_notebooks():
    claims = [claim for record in read_records(PAPER).values() for claim in record["claims"]]
    judged = pd.DataFrame(claims).set_index("claim")[["gain", "low", "high", "verdict"]]
    committed = pd.read_csv(PAPER / "claims.csv", index_col="claim")
    pd.testing.assert_frame_equal(committed.loc[judged.index, judged.columns], judged)


def test_the_readme_shows_the_committed_results():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert tables.with_headline(readme, pd.read_csv(PAPER / "scoreboard.csv", index_col="id")) == readme
