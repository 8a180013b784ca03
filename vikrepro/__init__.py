"""Image features learned without backpropagation, as scikit-learn estimators."""

from vikrepro.classify import L2SVM, L2SVMCV
from vikrepro.features import VIKNetwork

__all__ = ["L2SVM", "L2SVMCV", "VIKNetwork"]
