"""Fitting the network, K-means and the lasso."""

from functools import partial

import numpy as np
import torch
from scipy import ndimage, sparse
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min

from benchmarks.speed.encoding import EVERY_DIMENSION
from benchmarks.speed.yardstick import fields_torch, vik_torch
from vikrepro import SiftFeatures, VIKNetwork
from vikrepro.features import sift
from vikrepro.features.kmeans import drawn_atoms, lloyd_kmeans
from vikrepro.features.layer import describe_patches
from vikrepro.features.patches import Patches
from vikrepro.features.sparse import LassoEncoder

LLOYD_ITERATIONS = 10


def time_fit(bench):
    images, network = bench.device.to_device(bench.images()), VIKNetwork(n_patches=bench.n_patches, **bench.options)
    name = f"`VIKNetwork.fit`, {bench.n_patches:,} patches"
    bench.network()
    bench.row(name, "vikrepro", lambda: network.fit(images))
    if not bench.peers:
        return
    tensor = bench.channels_first(images)
    same = {"patches": network.n_patches, "iters": network.n_iterations, "root": True}

    def fit(components, members_only):
        config = vik_torch.Config(**same, components=components)
        return vik_torch.Network(config).fit(tensor).mix(vik_torch.PAPER_MIX, members_only)

    bench.row(name, "eager, our dimensions", partial(fit, network.n_components, False))
    bench.row(name, "eager, and views from members only", partial(fit, network.n_components, True))


def _whitened(bench, layers, side, count):
    """Return the top layer's whitened descriptors of random patches, on the device."""
    *lower, top = layers
    patches = Patches.sample(bench.device.to_device(bench.images()), count, side, np.random.RandomState(1))
    descriptors = describe_patches(patches, lower, top.field, bench.device.to_device(top.mean))
    return descriptors @ bench.device.to_device(top.whitening, descriptors.dtype)


def time_kmeans(bench):
    samples, to_host = _whitened(bench, [bench.patch_features(1600).layer_], 6, 400_000), bench.device.to_host
    start, checked = drawn_atoms(samples, 1600, np.random.RandomState(0)), to_host(samples[:50_000]).astype(np.float32)

    def objective(centroids):
        return f"objective {np.mean(pairwise_distances_argmin_min(checked, to_host(centroids))[1] ** 2):.3f}"

    def by_faiss():
        import faiss

        kmeans = faiss.Kmeans(samples.shape[1], len(start), niter=LLOYD_ITERATIONS, max_points_per_centroid=1000)
        kmeans.train(samples, init_centroids=start)
        return kmeans.centroids

    def by_scikit_learn():
        return KMeans(len(start), init=start, max_iter=LLOYD_ITERATIONS, tol=0).fit(samples).cluster_centers_

    def by_yardstick(dtype):
        return bench.xp.from_dlpack(
            fields_torch.lloyd(bench.tensor(samples).to(dtype), bench.tensor(start), LLOYD_ITERATIONS)
        )

    peers = {"scikit-learn": by_scikit_learn, "faiss": by_faiss}
    if bench.on_gpu:
        peers = {
            "eager": partial(by_yardstick, torch.float32),
            "eager, half precision": partial(by_yardstick, vik_torch.LOW),
        }
    works = {"vikrepro": lambda: lloyd_kmeans(samples, len(start), LLOYD_ITERATIONS, np.random.RandomState(0))}
    for by, work in (works | (peers if bench.peers else {})).items():
        flops = 2 * LLOYD_ITERATIONS * samples.size * len(start)
        bench.row("K-means, 400,000 × 108 into 1600", by, work, objective, flops)


def _compare_lassos(bench, samples, atoms, penalty):
    name = f"lasso, {len(samples):,} × {atoms.shape[1]} by {len(atoms)} atoms"
    on_device = [bench.device.to_device(array) for array in (samples, atoms)]

    def objective(codes):
        codes = codes.T[:1000].toarray() if sparse.issparse(codes) else bench.device.to_host(codes[:1000])
        errors = codes.astype(float) @ atoms - samples[:1000]
        return f"objective {np.mean(np.sum(errors**2, axis=1) / 2 + penalty * np.abs(codes).sum(axis=1)):.6g}"

    LassoEncoder(on_device[1], penalty).encode(on_device[0][:1])
    bench.row(name, "vikrepro", lambda: LassoEncoder(on_device[1], penalty).encode(on_device[0]), objective)
    if bench.peers:
        import spams

        bench.row(name, "SPAMS", lambda: spams.lasso(samples.T, D=atoms.T, lambda1=penalty, mode=2), objective)


def time_lasso(bench):
    photographs = [
        ndimage.zoom(image[..., 1], 5, order=1) for image in bench.images(count=600 if bench.on_gpu else 200)
    ]
    fitted = SiftFeatures(1024, n_descriptors=30_000, n_epochs=1, **bench.options).fit(photographs)
    descriptors = [sift.dense_sift(sift.to_grey(image[..., None], fitted.max_side)) for image in photographs]
    _compare_lassos(bench, np.reshape(descriptors, (-1, sift.SIZE)), fitted.atoms_, fitted.penalty)

    layers = bench.network(n_components=EVERY_DIMENSION).layers_
    samples = bench.device.to_host(_whitened(bench, layers, 16, 20_000 if bench.on_gpu else 4000))
    _compare_lassos(bench, samples.astype(np.float32), layers[-1].atoms[:6400], 1.0)
