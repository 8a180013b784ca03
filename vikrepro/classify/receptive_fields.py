"""Jia's receptive-field learning, as a scikit-learn classifier."""

import logging
import time
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, check_scalar, gen_batches
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from vikrepro import kernels
from vikrepro.classify.candidates import Candidates, describe_features, pool_features, rectangles
from vikrepro.classify.grafting import SCHEDULES, Model, graft
from vikrepro.classify.linear import LinearClassifier, check_finite, check_penalty, one_against_all, winners
from vikrepro.classify.solver import LOSSES, Problems
from vikrepro.classify.structured import minimise_structured
from vikrepro.kernels.memory import check_memory

log = logging.getLogger(__name__)

SELECTIONS = ("graft", "random", "all", "l1inf")
MAX_GRID = 12
_CELL_FORMAT: dict[str, Any] = {"dtype": [np.float32, np.float16], "order": "C", "ensure_all_finite": False}
_CHUNK_VALUES = 2**23


class Stage(NamedTuple):
    """The model on the first `n_features` selected features, and how long the fit took to reach it."""

    n_features: int
    coef: np.ndarray
    intercept: np.ndarray
    objective: float
    training_accuracy: float
    seconds: float


class ReceptiveFieldClassifier(LinearClassifier):
    """A linear classifier that chooses its features among each code's maxima over all rectangles of a grid (Jia, §3).

    It follows `PatchFeatures` or `SiftFeatures` with the same `grid` and `pooling="max"`, and standardises for itself.
    A C-contiguous float16 or float32 `X`, which may be memory-mapped, is never copied on a CPU.

    Parameters
    ----------
    grid : int
        Superpixels a side, at most 12: 4 gives 100 rectangles, and 6 gives 441.
    n_features : int
        Features that "graft" and "random" select. The fit holds them for every image, in single precision.
    selection : "graft", "random", "all" or "l1inf"
        "l1inf" minimises eq. 4 whole. It and "all" hold every candidate, and so suit small problems.
    schedule : "fast", "coarse" or "paper"
        "paper" scores every candidate before each single feature. "fast" does so after each 15% of growth, grafts
        from a shortlist in between, and then retrains all the features a little. "coarse" does the same in
        fewer and larger steps.
    active_size : int
        Selected features that are retrained along with the new ones (eq. 8).
    refit : bool
        Whether grafting ends, at each checkpoint and at last, by solving for all the selected features together.
    checkpoints : ints
        Smaller numbers of features at which the model is kept too, in `stages_`.
    loss : "shifted_logistic", "logistic" or "squared_hinge"
        log(1 + exp(1 - y f)), as in the authors' code; log(1 + exp(-y f)), which is eq. 6; or max(0, 1 - y f)².
    alpha : float
        The objective is the mean loss + alpha/2 |W|², summed over the classes, with free biases.
    sparsity : float
        The weight of the L1,∞ norm (eq. 5), for "l1inf".
    variance_floor : float
        What standardising adds to each variance, as a fraction of the candidates' average variance.
    tol, max_iter
        As in `L2SVM`, for the final solution.
    verbose : bool
        Whether grafting that lasts over two seconds shows a progress bar.
    device : "auto", "cpu" or "gpu"
        Where `fit` runs.
    random_state : int, RandomState or None
        For "random".

    Attributes
    ----------
    fields_ : DataFrame
        Each selected feature's `code`, and `top`, `bottom`, `left` and `right` in superpixels, in order of selection.
    coef_, intercept_
        The weights of those features as they are, not standardised.
    objective_ : float
        The objective, without the L1,∞ term.
    n_iter_ : int
        The solver's iterations, in all its runs.
    stages_ : list of Stage
        The model at each checkpoint, and the final one.
    """

    def __init__(
        self,
        grid: int = 4,
        n_features: int = 6400,
        *,
        selection: str = "graft",
        schedule: str = "fast",
        active_size: int = 64,
        refit: bool = True,
        checkpoints: Sequence[int] = (),
        loss: str = "shifted_logistic",
        alpha: float = 0.01,
        sparsity: float = 0.01,
        variance_floor: float = 0.01,
        tol: float = 1e-3,
        max_iter: int = 5000,
        verbose: bool = True,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.grid = grid
        self.n_features = n_features
        self.selection = selection
        self.schedule = schedule
        self.active_size = active_size
        self.refit = refit
        self.checkpoints = checkpoints
        self.loss = loss
        self.alpha = alpha
        self.sparsity = sparsity
        self.variance_floor = variance_floor
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose
        self.device = device
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Select the features and learn their weights. `X` is not modified."""
        started, device = time.perf_counter(), kernels.for_device(self.device)
        self._check_parameters()
        features, target = self._check_data(X, y, **_CELL_FORMAT)
        labels, cells = self._learn_classes(target), self._as_cells(features)
        sizes = self._stage_sizes(len(rectangles(self.grid)) * cells.shape[2])
        if device.NAME == "cpu":
            job = f"Holding {sizes[-1]:,} features of {len(cells):,} images"
            check_memory(4 * sizes[-1] * len(cells), job, "Select fewer features, or pass fewer images.")
        candidates = Candidates(kernels.move(cells, device), self.grid, self.variance_floor)
        signs, shares = device.to_device(one_against_all(labels)), device.xp.full((1, len(labels)), 1 / len(labels))
        model = Model(candidates, Problems(self.loss, signs, shares, float(self.alpha)), capacity=sizes[-1])

        self.stages_ = []
        for _ in self._grow(model, sizes):
            selected = device.to_device(model.selected)
            coef = model.weights / candidates.scales[selected]
            intercept = model.biases[:, 0] - (coef * candidates.means[selected]).sum(axis=1)
            accuracy = float(np.mean(winners(device.to_host(model.scores).T) == labels))
            weights = (device.to_host(coef), device.to_host(intercept))
            self.stages_.append(
                Stage(len(selected), *weights, model.objective(), accuracy, time.perf_counter() - started)
            )
        self.coef_, self.intercept_, self.objective_ = self.stages_[-1][1:4]
        self._selected, self.n_iter_ = model.selected, model.n_iterations
        fields = describe_features(model.selected, self.grid, candidates.n_codes)
        self.fields_ = pd.DataFrame(fields, columns=["code", "top", "bottom", "left", "right"])
        return self

    def staged_predict(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """Yield the predictions of each of `stages_`."""
        return (self.classes_[winners(scores)] for scores in self._staged_scores(self._fitted_cells(X), self.stages_))

    def selected_features(self, X: ArrayLike) -> np.ndarray:
        """Return the features that `fields_` lists, a row for each image, not standardised."""
        return pool_features(self._fitted_cells(X), self.grid, self._selected).T

    def _scores(self, X: ArrayLike) -> np.ndarray:
        return self._staged_scores(self._fitted_cells(X), self.stages_[-1:])[0]

    def _fitted_cells(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self._as_cells(self._check_data(X, reset=False, **_CELL_FORMAT))

    def _staged_scores(self, cells: np.ndarray, stages: list[Stage]) -> np.ndarray:
        """Return (stages, examples, problems), computing only the selected features, a few images at a time."""
        scores = np.empty((len(stages), len(cells), len(self.intercept_)))
        for images in gen_batches(len(cells), max(1, _CHUNK_VALUES // max(1, len(self._selected)))):
            pooled = kernels.for_array(cells).to_host(pool_features(cells[images], self.grid, self._selected))
            for index, stage in enumerate(stages):
                scores[index, images] = (stage.coef @ pooled[: stage.n_features]).T + stage.intercept
        return scores

    def _grow(self, model: Model, sizes: list[int]) -> Iterator[None]:
        """Bring the model to each size in turn."""
        if self.selection == "l1inf":
            rows = model.candidates.take(np.arange(sizes[-1]))
            solution = minimise_structured(rows, model.problems, self.sparsity, self.tol, self.max_iter)
            self._warn_unless_converged(solution, self.alpha)
            model.n_iterations += solution.n_iterations
            used = model.device.xp.flatnonzero(solution.vectors.any(axis=0))
            model.add(model.device.to_host(used), rows[used])
            model.weights[:], model.biases, model.scores = solution.vectors[:, used], solution.biases, solution.scores
            yield
            return

        grafting, order = self.selection == "graft", np.arange(model.candidates.size)
        if self.selection == "random":
            check_random_state(self.random_state).shuffle(order)
        with tqdm(desc="grafting", total=sizes[-1], delay=2, disable=not (self.verbose and grafting)) as progress:
            for size in sizes:
                if grafting:
                    for added in graft(model, size, SCHEDULES[self.schedule], self.active_size, self.tol):
                        progress.update(added)
                else:
                    model.add(order[len(model.selected) : size])
                if self.refit or not grafting:
                    self._warn_unless_converged(model.retrain(self.tol, self.max_iter), self.alpha)
                log.info("%d features selected", size)
                yield

    def _stage_sizes(self, n_candidates: int) -> list[int]:
        if self.selection in ("all", "l1inf"):
            return [n_candidates]
        if self.n_features > n_candidates:
            raise ValueError(f"n_features={self.n_features}, but there are only {n_candidates} candidates.")
        for size in self.checkpoints:
            check_scalar(size, "each of checkpoints", Integral, min_val=1, max_val=self.n_features)
        return sorted({*map(int, self.checkpoints), int(self.n_features)})

    def _as_cells(self, features: np.ndarray) -> np.ndarray:
        if features.shape[1] % self.grid**2:
            raise ValueError(
                f"{features.shape[1]} columns are not {self.grid} x {self.grid} superpixels of codes. "
                f'Make the features with grid={self.grid} and pooling="max".'
            )
        check_finite(features)
        return features.reshape(len(features), self.grid**2, -1)

    def _check_parameters(self) -> None:
        self._check_stopping_rule()
        check_penalty(self.alpha)
        check_scalar(self.grid, "grid", Integral, min_val=1, max_val=MAX_GRID)
        check_scalar(self.n_features, "n_features", Integral, min_val=1)
        check_scalar(self.active_size, "active_size", Integral, min_val=0)
        check_scalar(self.sparsity, "sparsity", Real, min_val=0)
        check_scalar(self.variance_floor, "variance_floor", Real, min_val=0)
        for name, choices in (("selection", SELECTIONS), ("schedule", tuple(SCHEDULES)), ("loss", tuple(LOSSES))):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}; not {getattr(self, name)!r}.")
