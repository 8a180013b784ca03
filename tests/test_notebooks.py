"""The check on the notebooks can fail, and the committed ones are fit to publish."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

ROOT = Path(__file__).parent.parent
COMMITTED = sorted([*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("results/paper/*.ipynb")])


def test_nbval_fails_when_a_result_changes(tmp_path):
    stored = [new_output("stream", name="stdout", text="gain  1.00 holds\n")]
    printed = ["gain  1.10 holds", "gain  1.70 holds", "gain -1.00 holds", "gain  1.00 fails", "gain   NaN holds"]
    cells = [new_code_cell(f"print({text!r})", outputs=stored, execution_count=1) for text in printed]
    nbformat.write(new_notebook(cells=cells), tmp_path / "changed.ipynb")
    shutil.copy(ROOT / "notebooks" / "conftest.py", tmp_path)
    check = subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", "-q"], cwd=tmp_path, capture_output=True, text=True
    )
    assert check.stdout.startswith(".FFFF")


@pytest.mark.parametrize("path", COMMITTED, ids=lambda path: str(path.relative_to(ROOT)))
def test_a_committed_notebook_ran_whole_and_without_warnings_or_local_paths(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert not [output for cell in cells for output in cell.outputs if output.get("name") == "stderr"]
    assert not re.search(r"""[\s"']/\w+/\w""", path.read_text(encoding="utf-8"))
