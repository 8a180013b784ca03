"""What every one-against-all linear classifier here shares: labels in, and predictions out."""

import warnings
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets

from vikrepro.classify.solver import Solution


def one_against_all(labels: np.ndarray) -> np.ndarray:
    """Return ±1 for each problem and example. Two classes make one problem."""
    signs = np.where(np.unique(labels)[:, None] == labels, 1.0, -1.0)
    return signs[1:] if len(signs) == 2 else signs


def winners(scores: np.ndarray) -> np.ndarray:
    """Return each example's class index, from a column of scores for each problem."""
    return (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)


def check_penalty(alpha: float) -> float:
    """Return a valid penalty as a float."""
    if not (isinstance(alpha, Real) and 0 < alpha < np.inf):
        raise ValueError(f"The penalty alpha must be a positive number, not {alpha!r}.")
    return float(alpha)


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """A subclass fits, and gives `_scores`."""

    tol: float
    max_iter: int
    device: str

    def _scores(self, X: ArrayLike) -> np.ndarray:
        raise NotImplementedError

    def _check_stopping_rule(self) -> None:
        check_scalar(self.tol, "tol", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)

    def _learn_classes(self, target: np.ndarray) -> np.ndarray:
        check_classification_targets(target)
        self.classes_, labels = np.unique(target, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"A classifier needs at least two classes, but y has one class: {self.classes_[0]}.")
        return labels

    def _warn_unless_converged(self, solution: Solution, alpha: float) -> None:
        if not solution.converged:
            advice = "Raise alpha or max_iter, and give an SVM standardised features."
            message = f"The classifier did not converge in {self.max_iter} iterations at alpha={alpha:g}. {advice}"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return a score for each example and class; with two classes, one score that favours the second."""
        scores = self._scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class of highest score."""
        indices = winners(self._scores(X))
        return self.classes_[indices]
