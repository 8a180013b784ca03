"""Readers for the benchmarks' official formats, and for folders of images."""

from vikrepro.datasets.caltech101 import load_caltech101
from vikrepro.datasets.cifar10 import load_cifar10
from vikrepro.datasets.download import data_home
from vikrepro.datasets.folder import load_folder, load_images
from vikrepro.datasets.mnist import load_mnist
from vikrepro.datasets.stl10 import load_stl10

__all__ = ["data_home", "load_caltech101", "load_cifar10", "load_folder", "load_images", "load_mnist", "load_stl10"]
