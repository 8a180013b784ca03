"""Paired differences with 95% intervals, and the verdict that one gives on a claim."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

_RESAMPLES = 100_000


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


def bootstrap_gain(better: np.ndarray, baseline: np.ndarray) -> Gain:
    """Compare two single runs by which test images each got right, with a percentile bootstrap over those images.

    An image's difference has only a few possible values, so a resample is one multinomial draw.
    """
    differences, counts = np.unique(better.astype(int) - baseline, return_counts=True)
    resamples = np.random.default_rng(0).multinomial(len(better), counts / len(better), _RESAMPLES)
    low, high = np.percentile(100 * (resamples @ differences) / len(better), [2.5, 97.5])
    return Gain(float(100 * (counts @ differences) / len(better)), float(low), float(high))


def excess(larger: Gain, smaller: Gain) -> Gain:
    """Return how far one gain exceeds another. Their errors are taken as independent, and so add in quadrature."""
    gain = larger.gain - smaller.gain
    below = np.hypot(larger.gain - larger.low, smaller.high - smaller.gain)
    above = np.hypot(larger.high - larger.gain, smaller.gain - smaller.low)
    return Gain(gain, float(gain - below), float(gain + above))


def verdict(gain: Gain, claimed: float | None, margin: float = 0) -> str:
    """Judge the claim that a gain exists and, if the paper gives its size, that it is as large.

    With a `margin`, the claim is only that less than that many points are lost.
    """
    if gain.low <= -margin:
        return "does not hold"
    return "holds" if claimed is None or gain.high >= claimed else "holds but smaller"


def cross_validated_gain(differences: np.ndarray, n_splits: int) -> Gain:
    """Return the mean of paired differences over repeated folds.

    The folds share their training images, so the variance has Nadeau and Bengio's correction.
    """
    mean, variance = differences.mean(), differences.var(ddof=1) * (1 / len(differences) + 1 / (n_splits - 1))
    half_width = stats.t.ppf(0.975, len(differences) - 1) * np.sqrt(variance)
    return Gain(float(mean), float(mean - half_width), float(mean + half_width))
