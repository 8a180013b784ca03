"""Linear classifiers for many dense features."""

from vikrepro.classify.svm import L2SVM, L2SVMCV

__all__ = ["L2SVM", "L2SVMCV"]
