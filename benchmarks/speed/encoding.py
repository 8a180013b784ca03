"""`transform`. The peers get our fitted dictionaries, so that the features themselves can be compared."""

from functools import partial

import numpy as np
import torch

from benchmarks.speed.yardstick import fields_torch, vik_torch

EVERY_DIMENSION = (None, None, None)


def product_flops(layers, images):
    """Return the operations in the matrix products that encode some images."""
    (count, height, width, _), flops = images.shape, 0
    for layer in layers:
        height, width = ((side - layer.field.span) // layer.field.step + 1 for side in (height, width))
        flops += 2 * count * height * width * (layer.whitening.size + layer.atoms.size)
    return flops


def _peer_arrays(bench, layer):
    """Return a layer's mean, whitening and atoms. The yardstick reads a patch channel by channel."""
    order = np.arange(layer.field.size)
    order = order.reshape(layer.field.span**2, -1).T.ravel() if layer.field.reads_pixels else order
    return [bench.tensor(array) for array in (layer.mean[order], layer.whitening[order], layer.atoms)]


def _peer_patches(bench, fitted):
    coder = fields_torch.Coder(*_peer_arrays(bench, fitted.layer_))
    return coder, coder.features


def _peer_network(bench, fitted):
    network = vik_torch.Network(vik_torch.Config(root=True))
    for index, layer in enumerate(fitted.layers_):
        mean, zca, atoms = (array.to(vik_torch.LOW) for array in _peer_arrays(bench, layer))
        network.mean[index], network.zca[index], network.atoms[index] = mean, zca, atoms[: len(layer.handicaps)]
    views = [
        (slice(first, first + count), atoms[first_view + view * count :][:count])
        for first, count, first_view, n_views in layer.runs.tolist()
        for view in range(n_views)
    ]
    return network, partial(network.features, views=views)


def _compare(bench, name, fitted, make_peer, kind, count, thorough=False):
    host_images = bench.images(kind, count)
    images, name = bench.device.to_device(host_images), f"{name}, {count:,} × {kind}"
    flops = product_flops(getattr(fitted, "layers_", None) or [fitted.layer_], images)
    fitted.transform(images[:1])
    ours = bench.tensor(bench.row(name, "vikrepro", lambda: fitted.transform(images), flops=flops)[:100].copy())

    def difference(features):
        return f"differs by {(features[:100] - ours).norm() / ours.norm():.0e}"

    if thorough and bench.on_gpu:
        bench.row(name, "vikrepro, NumPy in and out", lambda: fitted.transform(host_images), flops=flops)
    if bench.peers:
        (peer, features), tensor = make_peer(bench, fitted), bench.channels_first(host_images)
        bench.row(name, "eager", lambda: features(tensor), difference, flops)
        if thorough:
            torch.compiler.reset()
            peer.batch_features = torch.compile(peer.batch_features, dynamic=False)
            features(tensor[: 500 if bench.on_gpu else 16])
            bench.row(name, "compiled", lambda: features(tensor), difference, flops)


def _other_inputs(bench):
    return [("32 colour", 1), ("28 grey", bench.n_images), ("96 colour", max(1, bench.n_images // 12))]


def time_patches(bench):
    for n_codes in (1600, 6000):
        fitted = bench.patch_features(n_codes)
        _compare(bench, f"`PatchFeatures({n_codes})`", fitted, _peer_patches, "32 colour", bench.n_images, True)
    for kind, count in _other_inputs(bench):
        _compare(bench, "`PatchFeatures(1600)`", bench.patch_features(1600, kind), _peer_patches, kind, count)


def time_network(bench):
    networks = {
        "`VIKNetwork`, every dimension": bench.network(n_components=EVERY_DIMENSION),
        "`VIKNetwork`": bench.network(),
    }
    for name, fitted in networks.items():
        _compare(bench, name, fitted, _peer_network, "32 colour", bench.n_images, True)
    for kind, count in _other_inputs(bench):
        _compare(bench, "`VIKNetwork`", bench.network(kind), _peer_network, kind, count)
