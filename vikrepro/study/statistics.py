"""Paired differences with 95% intervals, and the verdict that one gives on a claim."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats


class Gain(NamedTuple):
    """A mean paired difference and its 95% interval, in points of accuracy."""

    gain: float
    low: float
    high: float


def paired_gain(better: pd.Series, baseline: pd.Series) -> Gain:
    """Compare two systems' accuracies, indexed by (seed, fold), on the runs that both have.

    With one seed this is the paired t interval over folds. Seeds share their folds, so their runs are not
    independent: the variance is that of the folds' means plus that of the seeds' means, each over its count, with
    Welch-Satterthwaite degrees of freedom. That counts their interaction twice, and so errs on the wide side.
    """
    differences = (better - baseline).dropna().unstack()
    if differences.shape[1] < 2 or differences.isna().any(axis=None):
        raise ValueError("A paired gain needs the same two or more folds for every seed.")
    margins = [means for means in (differences.mean(axis=0), differences.mean(axis=1)) if len(means) > 1]
    variances = np.array([means.var() / len(means) for means in margins])
    mean, half_width = float(margins[0].mean()), 0.0
    if variances.sum() > 0:
        freedom = variances.sum() ** 2 / np.sum(variances**2 / [len(means) - 1 for means in margins])
        half_width = float(stats.t.ppf(0.975, freedom) * np.sqrt(variances.sum()))
    return Gain(mean, mean - half_width, mean + half_width)


def verdict(gain: Gain, claimed: float | None) -> str:
    """Judge the claim that a gain exists and, if the paper gives its size, that it is as large."""
    if gain.low <= 0:
        return "does not hold"
    return "holds" if claimed is None or gain.high >= claimed else "holds but smaller"
