"""Patches, whitening, dictionaries, codes and views, and the estimators built from them."""

from vikrepro.features.invariances import INVARIANCES, PAPER_INVARIANCES
from vikrepro.features.network import VIKNetwork

__all__ = ["INVARIANCES", "PAPER_INVARIANCES", "VIKNetwork"]
