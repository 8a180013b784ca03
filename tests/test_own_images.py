"""The notebook for a reader's own images, run as papermill runs it, on names that a page or a spreadsheet could run."""

import csv
from pathlib import Path

import numpy as np
import papermill
import pytest
from PIL import Image
from sklearn.utils import Bunch

from vikrepro import load
from vikrepro.datasets import load_folder
from vikrepro.own_images.splits import distinct_images, hold_out
from vikrepro.study.data import enlarged_digits
from vikrepro.study.statistics import cross_validated_gain

NOTEBOOK = Path(__file__).parent.parent / "notebooks" / "own_images.ipynb"
CLASSES = ["<img src=x onerror=alert(1)> $猫$", '=SUM(1,"2")']


def test_the_notebook_classifies_a_folder_and_keeps_its_names_as_text(tmp_path):
    digits, folder = enlarged_digits(), tmp_path / "photos"
    for digit, name in enumerate(CLASSES):
        (folder / name).mkdir(parents=True)
        *labelled, loose = digits.train_images[digits.train_target == digit][:13]
        for index, image in enumerate(labelled):
            Image.fromarray(image).save(folder / name / f"<b>{index}.png")
        Image.fromarray(loose).save(folder / f"@new, {digit}.png")
    parameters = {"folder": str(folder), "output": str(tmp_path / "out"), "size": 20, "n_atoms": 40, "n_patches": 1000}
    executed = papermill.execute_notebook(NOTEBOOK, None, parameters, progress_bar=False)

    outputs = [output for cell in executed.cells for output in cell.get("outputs", [])]
    pages = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert "&lt;img src=x" in pages
    assert "<img src=x" not in pages
    assert not [output for output in outputs if output.get("name") == "stderr"]
    with (tmp_path / "out" / "predictions.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = [row[:2] for row in csv.reader(stream)]
    assert rows == [["file", "class"], ["'@new, 0.png", CLASSES[0]], ["'@new, 1.png", f"'{CLASSES[1]}"]]
    data = load_folder(folder, 20)
    assert load(tmp_path / "out" / "model.npz").score(data.images, data.labels) == 1


def test_copies_count_once_and_a_small_class_is_named():
    images = np.r_[np.arange(28), [0, 0, 20]].astype(np.uint8)[:, None]
    data = Bunch(images=images, target=(images[:, 0] >= 20).astype(int), target_names=["cat", "dog"])
    train, held_out = hold_out(data, distinct_images(data), seed=0)
    assert sorted([*train, *held_out]) == list(range(28))
    assert np.bincount(data.target[held_out]).tolist() == [5, 2]
    with pytest.raises(ValueError, match=r"8 different images.*dog"):
        hold_out(data, np.arange(27), seed=0)


def test_a_cross_validated_gain_matches_a_worked_example():
    # The variance is 10 / 9 (1 / 10 + 1 / 4), and Student's t at nine degrees of freedom is 2.262.
    assert cross_validated_gain(np.array([1.0, 3.0] * 5), 5) == pytest.approx((2, 0.589, 3.411), abs=1e-3)
