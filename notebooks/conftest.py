"""How nbval checks the notebooks: every result computed afresh, and compared with a little slack."""

import math
import os
import re
import tempfile
from itertools import pairwise

from nbval.plugin import IPyNbCell

# Another processor rounds differently, which can tip a few borderline images. The ends of a t interval over three
# folds then move several times as far as its middle.
SLACK, INTERVAL_SLACK = 0.6, 2.5
DECIMAL = re.compile(r"([-+]?\d+\.\d+)")


class Output(str):
    """A cell's output, equal to another if their words agree and their decimals differ by at most their slack."""

    def __eq__(self, other):
        ours, theirs = DECIMAL.split(self), DECIMAL.split(other)
        words = [text.split() for text in ours[::2]]
        slacks = (INTERVAL_SLACK if ["to"] in beside else SLACK for beside in pairwise(words))
        numbers = zip(map(float, ours[1::2]), map(float, theirs[1::2]), slacks, strict=True)
        words_agree = words == [text.split() for text in theirs[::2]]
        return words_agree and all(math.isclose(one, another, abs_tol=slack) for one, another, slack in numbers)

    def __ne__(self, other):
        return not self == other


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ["VIKREPRO_RESULTS"] = folder.name
    IPyNbCell.sanitize = lambda _, output: Output(output) if isinstance(output, str) else output
