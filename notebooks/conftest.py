"""How nbval checks the notebooks: every result computed afresh, and compared with a little slack."""

import math
import os
import re
import tempfile
from itertools import pairwise

from nbval.plugin import IPyNbCell

# Another processor rounds differently, which can tip a few borderline images. The ends of a t interval over three
# folds then move several times as far as its middle. Where grafting breaks a near tie otherwise, it selects other
# features from there on.
SLACK, WIDE_SLACK = 0.6, 2.5
GRAFTED = re.compile("jia|fields|choice|report")  # in a notebook's name
DECIMAL = re.compile(r"([-+]?\d+\.\d+)")


class Output(str):
    """A cell's output, equal to another if their words agree and their decimals differ by at most their slack."""

    slack = SLACK

    def __eq__(self, other):
        ours, theirs = DECIMAL.split(self), DECIMAL.split(other)
        words = [text.split() for text in ours[::2]]
        slacks = (WIDE_SLACK if ["to"] in beside else self.slack for beside in pairwise(words))
        numbers = zip(map(float, ours[1::2]), map(float, theirs[1::2]), slacks, strict=True)
        words_agree = words == [text.split() for text in theirs[::2]]
        return words_agree and all(math.isclose(one, another, abs_tol=slack) for one, another, slack in numbers)

    def __ne__(self, other):
        return not self == other


class GraftedOutput(Output):
    slack = WIDE_SLACK


def sanitize(cell, output):
    kind = GraftedOutput if GRAFTED.search(cell.path.name) else Output
    return kind(output) if isinstance(output, str) else output


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ["VIKREPRO_RESULTS"] = folder.name
    IPyNbCell.sanitize = sanitize
