"""The linear L2-SVM that both papers classify with, and its cross-validated form."""

import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from vikrepro import kernels
from vikrepro.classify.hinge import Solution, minimise
from vikrepro.classify.spaces import Space, cheapest_space

_FLOATS = [np.float32, np.float64]


def _signs(labels: np.ndarray) -> np.ndarray:
    """Return ±1 for each one-against-all problem and example. Two classes make one problem."""
    signs = np.where(np.unique(labels)[:, None] == labels, 1.0, -1.0)
    return signs[1:] if len(signs) == 2 else signs


def _winners(scores: np.ndarray) -> np.ndarray:
    """Return each example's class index, from a column of scores for each problem."""
    return (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)


def _check_penalty(alpha: float) -> float:
    if not (isinstance(alpha, Real) and 0 < alpha < np.inf):
        raise ValueError(f"The penalty alpha must be a positive number, not {alpha!r}.")
    return float(alpha)


class _SquaredHingeClassifier(ClassifierMixin, BaseEstimator):
    tol: float
    max_iter: int
    device: str

    def _choose_penalty(self, space: Space, labels: np.ndarray) -> float:
        raise NotImplementedError

    def _solve(
        self, space: Space, signs: np.ndarray, shares: np.ndarray, alpha: float, start: Solution | None = None
    ) -> Solution:
        signs, shares = space.xp.asarray(signs), space.xp.asarray(shares)
        solution = minimise(space, signs, shares, alpha, self.tol, self.max_iter, start)
        if not solution.converged:
            advice = "Standardise the features, or raise alpha or max_iter."
            message = f"The SVM did not converge in {self.max_iter} iterations at alpha={alpha:g}. {advice}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return solution

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit one classifier for each class against the rest. `X` is not modified."""
        check_scalar(self.tol, "tol", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        device = kernels.for_device(self.device)
        features, target = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(target)
        self.classes_, labels = np.unique(target, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"An SVM needs at least two classes, but y has one class: {self.classes_[0]}.")

        space = cheapest_space(device.to_device(features))
        alpha = self._choose_penalty(space, labels)
        solution = self._solve(space, _signs(labels), np.full((1, len(labels)), 1 / len(labels)), alpha)
        weights = space.weights(solution.vectors)
        self.coef_ = device.to_host(weights)
        self.intercept_ = device.to_host(solution.biases[:, 0] - weights @ space.mean)
        self.n_iter_ = solution.n_iterations
        return self

    def _scores(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        features = validate_data(self, X, dtype=_FLOATS, reset=False)
        return features @ self.coef_.T.astype(features.dtype) + self.intercept_

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return a score for each example and class; with two classes, one score that favours the second."""
        scores = self._scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class of highest score."""
        winners = _winners(self._scores(X))
        return self.classes_[winners]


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

    def _choose_penalty(self, space: Space, labels: np.ndarray) -> float:
        return _check_penalty(self.alpha)


class L2SVMCV(_SquaredHingeClassifier):
    """An `L2SVM` whose penalty is chosen by stratified cross-validation on its training data.

    Folds and classes are solved together, and each penalty starts from the solution of the next larger.

    Parameters
    ----------
    alphas : floats
        The penalties to try. The one with the best held-out accuracy wins, and the larger in a tie.
    cv : int
        Folds, taken in the examples' order.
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
        cv: int = 5,
        tol: float = 1e-4,
        max_iter: int = 5000,
        device: str = "auto",
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.tol = tol
        self.max_iter = max_iter
        self.device = device

    def _choose_penalty(self, space: Space, labels: np.ndarray) -> float:
        if np.ndim(self.alphas) != 1 or len(self.alphas) == 0:
            raise ValueError(f"alphas must list at least one penalty, not {self.alphas!r}.")
        alphas = sorted({_check_penalty(alpha) for alpha in self.alphas}, reverse=True)
        fold_of = np.empty(len(labels), int)
        for fold, (_, held_out) in enumerate(StratifiedKFold(self.cv).split(labels, labels)):
            fold_of[held_out] = fold
        # A fold is one more set of problems on the same features, in which the held-out examples have no share.
        trains = fold_of != np.arange(self.cv)[:, None]
        signs = _signs(labels)
        shares = np.repeat(trains / trains.sum(axis=1, keepdims=True), len(signs), axis=0)

        self.cv_accuracies_: dict[float, float] = {}
        solution = None
        for alpha in alphas:
            solution = self._solve(space, np.tile(signs, (self.cv, 1)), shares, alpha, start=solution)
            scores = kernels.for_array(solution.scores).to_host(solution.scores).reshape(self.cv, *signs.shape)
            held_out_scores = scores[fold_of, :, np.arange(len(labels))]
            self.cv_accuracies_[alpha] = float(np.mean(_winners(held_out_scores) == labels))
        self.alpha_ = max(alphas, key=self.cv_accuracies_.__getitem__)
        return self.alpha_
