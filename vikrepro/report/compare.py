"""A rerun's accuracies beside the committed ones."""

import numpy as np
import pandas as pd

# Another processor rounds differently, and so learns other dictionaries. That moves an accuracy about as much as a new
# test set of this many images would.
NOISE_IMAGES = {"demo": 400, "quick": 1000, "paper": 10_000}


def tolerance(accuracy: pd.Series, n_images: int) -> pd.Series:
    """Return two binomial standard errors of percentages, and one image more."""
    return 2 * np.sqrt(accuracy * (100 - accuracy) / n_images) + 100 / n_images


def compare(board: pd.DataFrame, reference: pd.DataFrame, n_images: int) -> pd.DataFrame:
    """Return a row for each of `reference`, whose `outcome` is "agrees", "differs", "other system" or "not run"."""
    yours = board.reindex(reference.index)
    table = pd.DataFrame({"committed": reference["accuracy"], "yours": yours["accuracy"]})
    table["difference"] = table["yours"] - table["committed"]
    table["tolerance"] = tolerance(table["committed"], n_images)
    outcomes = {
        "not run": table["yours"].isna(),
        "other system": (yours[["system", "data"]] != reference[["system", "data"]]).any(axis=1),
        "differs": table["difference"].abs() > table["tolerance"],
    }
    return table.assign(outcome=np.select(list(outcomes.values()), list(outcomes), "agrees"))
