"""How nbval checks the notebooks: every result computed afresh, and compared with a little slack."""

import math
import os
import re
import tempfile

from nbval.plugin import IPyNbCell

# Another processor rounds differently, which can tip a borderline image. One image moves a demo's interval this far.
SLACK = 0.6
DECIMAL = re.compile(r"([-+]?\d+\.\d+)")


class Output(str):
    """A cell's output, equal to another if their words agree and their decimals differ by at most `SLACK`."""

    def __eq__(self, other):
        ours, theirs = DECIMAL.split(self), DECIMAL.split(other)
        words_agree = [text.split() for text in ours[::2]] == [text.split() for text in theirs[::2]]
        numbers = zip(map(float, ours[1::2]), map(float, theirs[1::2]), strict=True)
        return words_agree and all(math.isclose(*pair, abs_tol=SLACK) for pair in numbers)

    def __ne__(self, other):
        return not self == other


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ["VIKREPRO_RESULTS"] = folder.name
    IPyNbCell.sanitize = lambda _, output: Output(output) if isinstance(output, str) else output
