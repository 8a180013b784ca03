"""Saving and loading fitted estimators, without pickle."""

from vikrepro.storage.files import FORMAT_VERSION, load, save, whole_or_not_at_all

__all__ = ["FORMAT_VERSION", "load", "save", "whole_or_not_at_all"]
