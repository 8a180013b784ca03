"""The accuracies that a notebook collects: one for each system, dictionary seed and fold."""

import logging
import time
from collections.abc import Iterable
from typing import Any

import pandas as pd

from vikrepro.study.cache import Encoded
from vikrepro.study.statistics import Gain, paired_gain

log = logging.getLogger(__name__)


class Scores:
    """Accuracies in percent. Adding a run again replaces it, so that a cell can be rerun."""

    def __init__(self) -> None:
        self._runs: dict[tuple[str, int, int], dict[str, Any]] = {}
        self.restart_clock()

    def restart_clock(self) -> None:
        """Count the next run's time from now."""
        self._since = time.perf_counter()

    def add(self, system: str, encoded: Encoded, fold: int, accuracy: float, alpha: float) -> None:
        """Record one fold's accuracy, given from 0 to 1, and the time since the run before."""
        log.info("%s, seed %d, fold %d: %.2f%% at alpha %g", system, encoded.seed, fold, 100 * accuracy, alpha)
        self._runs[system, encoded.seed, fold] = {
            "system": system,
            "seed": encoded.seed,
            "fold": fold,
            "accuracy": round(100 * accuracy, 4),
            "alpha": alpha,
            "feature_seconds": round(encoded.seconds, 1),
            "classifier_seconds": round(time.perf_counter() - self._since, 1),
        }
        self.restart_clock()

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each run."""
        return pd.DataFrame(self._runs.values())

    def __getitem__(self, system: str) -> pd.Series:
        return self.runs.set_index(["system", "seed", "fold"])["accuracy"].loc[system]

    def gain(self, better: str, baseline: str) -> Gain:
        """Return one system's paired gain over another."""
        return paired_gain(self[better], self[baseline])

    def ranked(self, systems: Iterable[str]) -> list[str]:
        """Return systems from the most accurate to the least."""
        return sorted(systems, key=lambda system: -self[system].mean())

    def summary(self) -> pd.DataFrame:
        """Return each system's mean accuracy, its standard deviation and its number of runs."""
        return self.runs.groupby("system", sort=False)["accuracy"].agg(accuracy="mean", std="std", n_runs="count")

    def seconds(self, system: str) -> float:
        """Return what one seed of a system takes from pixels to accuracies."""
        seeds = self.runs.query("system == @system").groupby("seed")
        return float((seeds["feature_seconds"].first() + seeds["classifier_seconds"].sum()).mean())
