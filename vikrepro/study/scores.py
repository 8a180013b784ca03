"""The accuracies that a notebook collects: one for each system, dictionary seed and fold."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vikrepro.study.cache import Encoded
from vikrepro.study.statistics import Gain, bootstrap_gain, paired_gain

log = logging.getLogger(__name__)


@dataclass
class Cost:
    """The seed of some features, and how long they took to make."""

    seed: int
    seconds: float = 0


class Scores:
    """Accuracies in percent. Adding a run again replaces it, so that a cell can be rerun."""

    def __init__(self) -> None:
        self._runs: dict[tuple[str, int, int], dict[str, Any]] = {}
        self._hits: dict[str, np.ndarray] = {}
        self.restart_clock()

    def restart_clock(self) -> None:
        """Count the next run's time from now."""
        self._since = time.perf_counter()

    def add(
        self, system: str, cost: Encoded | Cost, fold: int, accuracy: float, alpha: float, seconds: float | None = None
    ) -> None:
        """Record one fold's accuracy, from 0 to 1. The classifier's `seconds` are by default those since the last."""
        log.info("%s, seed %d, fold %d: %.2f%% at alpha %g", system, cost.seed, fold, 100 * accuracy, alpha)
        self._runs[system, cost.seed, fold] = {
            "system": system,
            "seed": cost.seed,
            "fold": fold,
            "accuracy": round(100 * accuracy, 4),
            "alpha": alpha,
            "feature_seconds": round(cost.seconds, 1),
            "classifier_seconds": round(time.perf_counter() - self._since if seconds is None else seconds, 1),
        }
        self.restart_clock()

    def add_single(
        self, system: str, cost: Encoded | Cost, hits: np.ndarray, alpha: float, seconds: float | None = None
    ) -> None:
        """Record a system's only run, by whether it got each held-out image right."""
        self._hits[system] = hits
        self.add(system, cost, 0, float(hits.mean()), alpha, seconds)

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each run."""
        return pd.DataFrame(self._runs.values())

    def __getitem__(self, system: str) -> pd.Series:
        return self.runs.set_index(["system", "seed", "fold"])["accuracy"].loc[system]

    def gain(self, better: str, baseline: str) -> Gain:
        """Return one system's paired gain over another."""
        if better in self._hits:
            return bootstrap_gain(self._hits[better], self._hits[baseline])
        return paired_gain(self[better], self[baseline])

    def interaction(self, pair: tuple[str, str], other_pair: tuple[str, str]) -> Gain:
        """Return how far one (better, baseline) pair's gain exceeds another's. All four are single runs."""
        wins, other_wins = (
            self._hits[better].astype(int) - self._hits[baseline] for better, baseline in (pair, other_pair)
        )
        return bootstrap_gain(wins, other_wins)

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
