"""Linear classifiers for many dense features: the SVM, and grafting over receptive fields."""

from vikrepro.classify.receptive_fields import ReceptiveFieldClassifier
from vikrepro.classify.svm import L2SVM, L2SVMCV

__all__ = ["L2SVM", "L2SVMCV", "ReceptiveFieldClassifier"]
