"""The linear L2-SVM that both papers classify with, and its cross-validated form."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from vikrepro import kernels
from vikrepro.classify.linear import LinearClassifier, check_penalty, one_against_all, winners
from vikrepro.classify.solver import Problems, Solution, minimise
from vikrepro.classify.spaces import Space, cheapest_space

_FLOATS: list[type] = [np.float32, np.float64]


class _SquaredHingeClassifier(LinearClassifier):
    def _choose_penalty(self, space: Space, labels: np.ndarray) -> tuple[float, Solution | None]:
        """Return the penalty, and a solution to start from if there is one."""
        raise NotImplementedError

    def _solve(
        self, space: Space, signs: np.ndarray, shares: np.ndarray, alpha: float, tol: float, start: Solution | None
    ) -> Solution:
        problems = Problems("squared_hinge", space.xp.asarray(signs), space.xp.asarray(shares), alpha)
        solution = minimise(space, problems, tol, self.max_iter, start)
        self._warn_unless_converged(solution, alpha)
        return solution

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit one classifier for each class against the rest. `X` is not modified."""
        self._check_stopping_rule()
        device = kernels.for_device(self.device)
        features, target = self._check_data(X, y, dtype=_FLOATS)
        labels = self._learn_classes(target)

        space = cheapest_space(kernels.move(features, device))
        alpha, start = self._choose_penalty(space, labels)
        shares = np.full((1, len(labels)), 1 / len(labels))
        solution = self._solve(space, one_against_all(labels), shares, alpha, self.tol, start)
        weights = space.weights(solution.vectors)
        self.coef_ = device.to_host(weights)
        self.intercept_ = device.to_host(solution.biases[:, 0] - weights @ space.mean)
        self.n_iter_ = solution.n_iterations
        return self

    def _scores(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        features = self._check_data(X, dtype=_FLOATS, reset=False)
        device = kernels.for_array(features)
        return device.to_host(features @ device.to_device(self.coef_.T, features.dtype)) + self.intercept_


class L2SVM(_SquaredHingeClassifier):
    """A linear SVM: mean squared hinge + alpha/2 |w|², with a free bias, one class against all.

    Standardise the features first. `LinearSVC`'s C is 1 / (alpha n) for n examples.

    Parameters
    ----------
    alpha : float
        The penalty.
    tol : float
        How far above its minimum each class's objective may stop, as a fraction.
    max_iter : int
        Iterations after which the fit stops with a `ConvergenceWarning`.
    device : "auto", "cpu" or "gpu"
        Where `fit` runs.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_
        As in scikit-learn's linear classifiers.
    """

    def __init__(self, alpha: float = 0.01, *, tol: float = 1e-4, max_iter: int = 5000, device: str = "auto") -> None:
        self.alpha = alpha
        self.tol = tol
        self.max_iter = max_iter
        self.device = device

    def _choose_penalty(self, space: Space, labels: np.ndarray) -> tuple[float, None]:
        return check_penalty(self.alpha), None


class L2SVMCV(_SquaredHingeClassifier):
    """An `L2SVM` whose penalty is chosen by cross-validation on its training data.

    Folds and classes are solved together, and each penalty starts from the solution of the next larger. The final
    fit starts from the folds' average.

    Parameters
    ----------
    alphas : floats
        The penalties to try. The one with the best held-out accuracy wins, and the larger in a tie.
    cv : int, a scikit-learn splitter, or pairs of (training, held-out) rows
        A number gives stratified folds, taken in the examples' order.
    cv_tol : float or None
        The folds' own `tol`, which can be far looser than the final fit's. None is `tol`.
    tol, max_iter, device
        As in `L2SVM`.

    Attributes
    ----------
    alpha_ : float
        The chosen penalty.
    cv_accuracies_ : dict
        Each penalty's held-out accuracy, from 0 to 1.
    """

    def __init__(
        self,
        alphas: Sequence[float] = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30),
        *,
        cv: Any = 5,
        cv_tol: float | None = None,
        tol: float = 1e-4,
        max_iter: int = 5000,
        device: str = "auto",
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.cv_tol = cv_tol
        self.tol = tol
        self.max_iter = max_iter
        self.device = device

    def _choose_penalty(self, space: Space, labels: np.ndarray) -> tuple[float, Solution]:
        if self.cv_tol is not None:
            check_scalar(self.cv_tol, "cv_tol", Real, min_val=0, include_boundaries="neither")
        if np.ndim(self.alphas) != 1 or len(self.alphas) == 0:
            raise ValueError(f"alphas must list at least one penalty, not {self.alphas!r}.")
        alphas = sorted({check_penalty(alpha) for alpha in self.alphas}, reverse=True)
        folds = list(check_cv(self.cv, labels, classifier=True).split(labels, labels))
        if not folds or not all(len(part) for fold in folds for part in fold):
            raise ValueError("cv must give at least one fold, each with training and held-out examples.")
        # A fold is one more set of problems on the same features, in which the held-out examples have no share.
        every = np.arange(len(labels))
        counts = np.array([np.bincount(every[train], minlength=len(labels)) for train, _ in folds])
        signs = one_against_all(labels)
        shares = np.repeat(counts / counts.sum(axis=1, keepdims=True), len(signs), axis=0)

        self.cv_accuracies_: dict[float, float] = {}
        solution, averages = None, {}
        for alpha in alphas:
            solution = self._solve(
                space, np.tile(signs, (len(folds), 1)), shares, alpha, self.cv_tol or self.tol, solution
            )
            averages[alpha] = [part.reshape(len(folds), len(signs), -1).mean(axis=0) for part in solution[:3]]
            scores = kernels.for_array(solution.scores).to_host(solution.scores).reshape(len(folds), *signs.shape)
            hits = [winners(each.T[rows]) == labels[rows] for each, (_, rows) in zip(scores, folds, strict=True)]
            self.cv_accuracies_[alpha] = float(np.concatenate(hits).mean())
        self.alpha_ = max(alphas, key=self.cv_accuracies_.__getitem__)
        return self.alpha_, Solution(*averages[self.alpha_])
