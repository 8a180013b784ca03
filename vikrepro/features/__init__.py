"""Patches, whitening, dictionaries, codes and views, and the estimators built from them."""

from vikrepro.features.invariances import INVARIANCES, PAPER_INVARIANCES, Invariance
from vikrepro.features.jitter import Jitter
from vikrepro.features.network import VIKNetwork
from vikrepro.features.patch_features import PatchFeatures
from vikrepro.features.presets import preset
from vikrepro.features.sift_features import SiftFeatures
from vikrepro.features.steady import SteadyFeatures

__all__ = [
    "INVARIANCES",
    "PAPER_INVARIANCES",
    "Invariance",
    "Jitter",
    "PatchFeatures",
    "SiftFeatures",
    "SteadyFeatures",
    "VIKNetwork",
    "preset",
]
