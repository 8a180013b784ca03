"""One execution of one notebook: its settings, its data, and the record that it leaves for the report."""

import json
import logging
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from vikrepro import VIKNetwork, kernels
from vikrepro.study import cache
from vikrepro.study.data import describe_dataset, load_dataset
from vikrepro.study.papers import claims_table, judge, published
from vikrepro.study.scores import Cost, Scores
from vikrepro.study.settings import HuiSettings, load_settings
from vikrepro.study.splits import Split, make_split
from vikrepro.study.statistics import Gain
from vikrepro.study.workspace import refuse_unknown_parameters, results_folder, write_text

_RECORDED_PACKAGES = ("vikrepro", "numpy", "scipy", "numba", "scikit-learn")


def _log_progress_to(path: Path) -> None:
    logger = logging.getLogger("vikrepro")
    for handler in [handler for handler in logger.handlers if handler.name == __name__]:
        logger.removeHandler(handler)
        handler.close()
    handler = logging.FileHandler(path, "w", encoding="utf-8")
    handler.name = __name__
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)


class Run:
    """The notebook `name` in a profile. Overrides that are None leave the profile's values.

    `others` names the notebook's remaining parameters.
    """

    def __init__(self, name: str, profile: str, *others: str, **overrides: Any) -> None:
        refuse_unknown_parameters({"profile", *others, *overrides})
        overrides = {key: value for key, value in overrides.items() if value is not None}
        self.name, self.profile = name, profile
        self.settings = load_settings(name, profile, **overrides)
        self.device = kernels.for_device(self.settings.device).NAME
        self.folder = results_folder(profile, overrides)
        self.scores = Scores()
        self._started, self._seconds_spared = time.perf_counter(), 0.0
        self._encodings: dict[Path, cache.Encoded] = {}
        self._rows: dict[str, dict[str, Any]] = {}
        self._claims: dict[str, dict[str, Any]] = {}
        _log_progress_to(self.folder / f"{name}.log")
        self.data = load_dataset(self.settings.dataset)

    def __repr__(self) -> str:
        return f"{self.name}, {self.profile} profile, on {self.data.name}. Results go to results/{self.folder.name}/."

    def split(self, score_on: str) -> Split:
        """Return Hui's folds, to be scored on "test" or "validation" images."""
        assert isinstance(self.settings, HuiSettings)
        return make_split(self.data, self.settings, score_on)

    def encode(self, network: VIKNetwork, split: Split) -> cache.Encoded:
        """Fit `network` to the split's unlabelled images and encode the others, or find that in the profile's cache."""
        started = time.perf_counter()
        encoded = cache.encode(network, split, results_folder(self.profile) / "cache")
        if encoded.folder not in self._encodings:
            self._seconds_spared += max(0, encoded.seconds - (time.perf_counter() - started))
            self._encodings[encoded.folder] = encoded
        self.scores.restart_clock()
        return encoded

    @contextmanager
    def making_features(self) -> Iterator[Cost]:
        """Time a block that makes features without the cache."""
        cost, started = Cost(self.settings.seed), time.perf_counter()
        yield cost
        cost.seconds = time.perf_counter() - started
        self.scores.restart_clock()

    def table(self, systems: dict[str, str]) -> pd.DataFrame:
        """Enter systems on the scoreboard under the papers' ids, and return them beside the published figures."""
        summary = self.scores.summary().round(2).replace({float("nan"): None})
        for row_id, system in systems.items():
            self._rows[row_id] = {
                "id": row_id,
                "system": system,
                "data": self.data.name,
                "reported": published().at[row_id, "accuracy"],
                **summary.loc[[system]].to_dict("records")[0],
                "device": self.device,
                "seconds": round(self.scores.seconds(system)),
            }
        ours = pd.DataFrame(self._rows[row_id] for row_id in systems).set_index("system")
        benchmark = published().at[next(iter(systems)), "dataset"].split()[0]
        names = {"reported": f"paper ({benchmark})", "accuracy": f"ours ({self.data.name})"}
        return ours[[*names, *(["std", "n_runs"] if ours["n_runs"].max() > 1 else [])]].rename(columns=names)

    def judge(self, claim: str, gain: Gain, claimed: float | None = None, margin: float = 0) -> pd.DataFrame:
        """Record the verdict on a claim, and return it as a table's row."""
        self._claims[claim] = judge(claim, gain, claimed, self.data.name, margin)
        return claims_table([self._claims[claim]])

    def finish(self) -> None:
        """Write every accuracy to <name>.csv, and rows, claims, settings and costs to <name>.json.

        The costs include those of features that were found in the cache.
        """
        if len(runs := self.scores.runs):
            write_text(self.folder / f"{self.name}.csv", runs.assign(data=self.data.name).to_csv(index=False))
        record = {
            "profile": self.profile,
            "data": describe_dataset(self.data),
            "settings": self.settings.model_dump(),
            "device": self.device,
            "versions": {"python": platform.python_version()} | {name: version(name) for name in _RECORDED_PACKAGES},
            "seconds": round(time.perf_counter() - self._started + self._seconds_spared),
            "peak_gib": round(max([cache.peak_gib(), *(each.peak_gib for each in self._encodings.values())]), 1),
            "rows": list(self._rows.values()),
            "claims": list(self._claims.values()),
        }
        write_text(self.folder / f"{self.name}.json", json.dumps(record, indent=1) + "\n")
