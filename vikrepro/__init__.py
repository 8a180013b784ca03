"""Image features learned without backpropagation, as scikit-learn estimators."""

from vikrepro.classify import L2SVM, L2SVMCV, ReceptiveFieldClassifier
from vikrepro.features import PatchFeatures, SiftFeatures, SteadyFeatures, VIKNetwork, preset
from vikrepro.storage import load, save

__all__ = [
    "L2SVM",
    "L2SVMCV",
    "PatchFeatures",
    "ReceptiveFieldClassifier",
    "SiftFeatures",
    "SteadyFeatures",
    "VIKNetwork",
    "load",
    "preset",
    "save",
]
