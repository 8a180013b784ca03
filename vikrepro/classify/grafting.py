"""Grafting (Jia, §3.3): add the feature of steepest gradient (eq. 7), retrain an active set (eq. 8), and repeat."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vikrepro.classify.candidates import Candidates
from vikrepro.classify.solver import Problems, Solution, minimise
from vikrepro.classify.spaces import FeatureSpace
from vikrepro.kernels import Array

_MAX_ROUND, _MAX_SHORTLIST = 2000, 8000  # they bound the shortlist's memory
_HEAD_START = 1 / 12  # the first rounds are sized as if this share of the features were selected already


class Schedule(NamedTuple):
    """How much work lies between two scorings of all the candidates: a round."""

    growth: float  # a round adds this share of the features selected so far (at least of `_HEAD_START`),
    smallest_round: int  # or this many if that is more,
    shortlist: int  # out of this many times as many candidates,
    steps: int  # in this many steps,
    active_iterations: int  # each followed by so many iterations on the active set;
    full_iterations: int  # and it ends with so many on every selected feature.


SCHEDULES = {
    "paper": Schedule(growth=0, smallest_round=1, shortlist=1, steps=1, active_iterations=10, full_iterations=0),
    "fast": Schedule(growth=0.15, smallest_round=10, shortlist=20, steps=40, active_iterations=2, full_iterations=5),
    "coarse": Schedule(growth=0.3, smallest_round=10, shortlist=8, steps=5, active_iterations=2, full_iterations=3),
}


def _best(scores: np.ndarray, count: int, codes: np.ndarray | None = None) -> np.ndarray:
    """Return where the `count` highest scores are. With `codes`, none appears more often than it must, or twice."""
    if codes is None or count == 1:
        return (
            np.argpartition(-scores, count - 1)[:count] if 0 < count < len(scores) else np.arange(len(scores))[:count]
        )
    order = np.argsort(-scores, kind="stable")
    by_code = np.argsort(codes[order], kind="stable")
    sorted_codes, turns = codes[order][by_code], np.empty(len(order), int)
    turns[by_code] = np.arange(len(order)) - np.searchsorted(sorted_codes, sorted_codes)
    return order[np.argsort(turns, kind="stable")[:count]]


class Model:
    """A linear model on some of the candidates, with room for `capacity` of them."""

    def __init__(self, candidates: Candidates, problems: Problems, capacity: int) -> None:
        self.candidates, self.problems, self.device = candidates, problems, candidates.device
        xp, n_problems = self.device.xp, len(problems.signs)
        self.selected, self.n_iterations = np.empty(0, np.int64), 0
        self._rows = self.device.large_array((capacity, candidates.n_images), np.float32)
        self._weights = xp.zeros((n_problems, capacity))
        self.biases, self.scores = xp.zeros((n_problems, 1)), xp.zeros(problems.signs.shape)

    @property
    def rows(self) -> Array:
        """A row of values for each selected feature."""
        return self._rows[: len(self.selected)]

    @property
    def weights(self) -> Array:
        """A column for each selected feature."""
        return self._weights[:, : len(self.selected)]

    def objective(self) -> float:
        """Return eq. 4 without its L1,∞ term."""
        return float(self.problems.evaluate(self.scores)[0].sum() + self.problems.alpha / 2 * (self.weights**2).sum())

    def add(self, features: np.ndarray, rows: Array | None = None) -> None:
        """Select features with weights of zero. Their `rows` are computed unless they are given."""
        room = self._rows[len(self.selected) : len(self.selected) + len(features)]
        if rows is None:
            self.candidates.take(features, out=room)
        else:
            room[:] = rows
        self.selected = np.concatenate([self.selected, features])

    def retrain(self, tol: float, max_iter: int, active: np.ndarray | None = None) -> Solution:
        """Improve the biases and the weights at some places in `selected` (eq. 8), or all of them."""
        which = slice(len(self.selected)) if active is None else self.device.to_device(active)
        start = Solution(self._weights[:, which], self.biases, self.scores)
        solution = minimise(FeatureSpace(self._rows[which].T, centred=True), self.problems, tol, max_iter, start)
        self._weights[:, which], self.biases, self.scores = solution.vectors, solution.biases, solution.scores
        self.n_iterations += solution.n_iterations
        return solution

    def steepness(self, gradient: Array, places: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return eq. 7 from the loss's gradient, whose `columns` are the features at `places` in `selected`."""
        weights = self._weights[:, self.device.to_device(places)]
        gradient[:, self.device.to_device(columns)] += self.problems.alpha * weights
        return self.device.to_host((gradient**2).sum(axis=0))

    def residuals(self) -> Array:
        """Return the loss's derivative by each score."""
        return self.problems.evaluate(self.scores)[1]


def _graft_round(model: Model, count: int, schedule: Schedule, active_size: int, tol: float) -> Iterator[int]:
    candidates, to_device = model.candidates, model.device.to_device
    n_before = len(model.selected)
    scores = model.steepness(candidates.combine(model.residuals()), np.arange(n_before), model.selected)
    # The pool holds the shortlist, and the selected features that may join an active set in this round.
    carried = _best(scores[model.selected], active_size)
    free = np.delete(np.arange(candidates.size), model.selected)
    shortlist = free[_best(scores[free], min(schedule.shortlist * count, _MAX_SHORTLIST))]
    pool = np.concatenate([model.selected[carried], shortlist])
    places = np.concatenate([carried, np.full(len(shortlist), -1)])  # in `selected`
    scores = scores[pool]
    rows = model.device.large_array((len(pool), candidates.n_images), np.float32)
    rows[: len(carried)] = model.rows[to_device(carried)]
    candidates.take(shortlist, out=rows[len(carried) :])

    for step, batch in enumerate(np.array_split(range(count), min(count, schedule.steps))):
        held, waiting = np.flatnonzero(places >= 0), np.flatnonzero(places < 0)
        if step:
            scores = model.steepness(model.device.product(model.residuals(), rows.T), places[held], held)
        # One code's rectangles are near copies of each other, so a step spreads over the codes.
        new = waiting[_best(scores[waiting], len(batch), pool[waiting] % candidates.n_codes)]
        places[new] = len(model.selected) + np.arange(len(new))
        model.add(pool[new], rows[to_device(new)])
        active = np.concatenate([new, held[_best(scores[held], active_size)]])
        model.retrain(tol, schedule.active_iterations, places[active])
        yield len(new)


def graft(model: Model, n_features: int, schedule: Schedule, active_size: int, tol: float) -> Iterator[int]:
    """Grow `model` to `n_features`, and yield how many each step adds.

    A step retrains the new features, the biases, and the `active_size` selected features of steepest gradient.
    """
    while (missing := n_features - len(model.selected)) > 0:
        share = int(schedule.growth * max(len(model.selected), _HEAD_START * n_features))
        count = max(schedule.smallest_round, min(_MAX_ROUND, share))
        yield from _graft_round(model, -(-missing // -(-missing // count)), schedule, active_size, tol)
        if schedule.full_iterations:
            model.retrain(tol, schedule.full_iterations)
