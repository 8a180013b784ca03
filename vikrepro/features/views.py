"""View dictionaries (Hui, eq. 3), and the two ways to combine invariances: multi-VIK (§3.2) and mix-VIK (§3.3)."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vikrepro import kernels
from vikrepro.features.invariances import NO_INVARIANCE, AnyTransform, Invariance
from vikrepro.features.kmeans import Clustering, unit_rows
from vikrepro.features.layer import Layer, describe_patches
from vikrepro.features.patches import Patches
from vikrepro.kernels import Array

log = logging.getLogger(__name__)


class Group(NamedTuple):
    """Consecutive atoms that are coded with one invariance. `dictionary` is "base", "mix" or "multi"."""

    atoms: range
    invariance: Invariance = NO_INVARIANCE
    dictionary: str = "base"


def multi_groups(n_atoms: int, invariances: Sequence[Invariance]) -> list[Group]:
    """Return a whole invariant version of the dictionary for each invariance (§3.2)."""
    return [Group(range(n_atoms), invariance, "multi") for invariance in invariances]


def mix_groups(n_atoms: int, invariances: Sequence[Invariance], converted_fraction: float) -> list[Group]:
    """Give each atom one invariance, and convert a fraction of the atoms to it (§3.3).

    K-means leaves its atoms in random order, so equal shares of them are a random assignment.
    """
    groups, n_converted = [], 0
    for index, invariance in enumerate(invariances):
        start, stop = (n_atoms * edge // len(invariances) for edge in (index, index + 1))
        count = round(converted_fraction * stop) - n_converted
        n_converted += count
        groups += [
            Group(range(start, start + count), invariance, "mix"),
            Group(range(start + count, stop), dictionary="mix"),
        ]
    return [group for group in groups if group.atoms]


def view_atoms(
    layers: Sequence[Layer], patches: Patches, clustering: Clustering, atoms: range, transform: AnyTransform
) -> Array:
    """Return the view of some of the top layer's atoms (eq. 3): their members' transformed, gain-weighted mean."""
    device = kernels.for_array(patches.images)
    *lower, top = layers
    members = device.xp.flatnonzero((clustering.clusters >= atoms.start) & (clustering.clusters < atoms.stop))
    descriptors = describe_patches(patches[members], lower, top.field, top.mean, transform)
    clusters, gains = clustering.clusters[members] - atoms.start, clustering.gains[members]
    sums = device.cluster_sums(descriptors, clusters, gains, len(atoms))
    # Whitening is linear, so it can wait for the sums; normalising takes the place of eq. 3's divisor.
    return unit_rows(sums @ top.whitening, fallback=clustering.atoms[atoms.start : atoms.stop])


def add_views(layers: Sequence[Layer], patches: Patches, clustering: Clustering, groups: Sequence[Group]) -> Layer:
    """Return the top layer, made to give a code for each atom of each group, pooled over that group's views."""
    dictionaries, runs = [clustering.atoms], []
    for atoms, (name, transforms), _ in groups:
        runs.append((atoms.start, len(atoms), sum(map(len, dictionaries)), len(transforms)))
        for transform in transforms:
            log.info("viewing %d atoms under %s", len(atoms), name)
            dictionaries.append(view_atoms(layers, patches, clustering, atoms, transform))
    xp = kernels.for_array(patches.images).xp
    return replace(layers[-1], atoms=xp.concatenate(dictionaries), runs=np.array(runs, np.int32))
