"""What every one-against-all linear classifier here shares: labels in, and predictions out."""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from vikrepro import kernels
from vikrepro.classify.solver import Solution
from vikrepro.kernels import Array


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


def check_finite(features: Array) -> None:
    """Raise if a matrix holds NaN or infinity, which have every exponent bit set. Bits are quick in half precision."""
    bits = features.view(f"u{features.itemsize}")
    exponent = int(np.array(np.inf, features.dtype).view(bits.dtype))
    for rows in gen_batches(len(bits), max(1, kernels.for_array(bits).batch_values() // 8 // bits.shape[1])):
        if (bits[rows] & exponent).max() == exponent:
            raise ValueError("X contains NaN or infinity.")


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

    def _check_data(self, X: ArrayLike, y: Any = "no_validation", *, dtype: list[type], **options: Any) -> Any:
        """Do as scikit-learn's `validate_data`, but leave a CuPy `X` where it is."""
        device = kernels.for_array(X)
        y = y if kernels.for_array(y).NAME == "cpu" else kernels.for_array(y).to_host(y)
        if device.NAME == "cpu":
            return validate_data(self, X, y, dtype=dtype, **options)
        features = device.to_device(X)
        features = features.astype(
            features.dtype if features.dtype in dtype else dtype[0], options.get("order", "K"), copy=False
        )
        # A stand-in of the same shape gets scikit-learn's own checks and messages.
        checked = validate_data(
            self,
            np.broadcast_to(np.float32(0), features.shape),
            y,
            reset=options.get("reset", True),
            ensure_all_finite=False,
        )
        if options.get("ensure_all_finite", True):
            check_finite(features)
        return (features, checked[1]) if isinstance(checked, tuple) else features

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
