"""Readers for the benchmarks' official formats."""

from vikrepro.datasets.cifar10 import load_cifar10
from vikrepro.datasets.download import data_home

__all__ = ["data_home", "load_cifar10"]
