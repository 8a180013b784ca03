"""Time VIKNetwork's fit and transform on CIFAR-10, at several image sizes: python benchmarks/network.py [device]."""

import sys
import time
from timeit import repeat

import numpy as np

from vikrepro import VIKNetwork, kernels
from vikrepro.datasets import load_cifar10

device = kernels.for_device(sys.argv[1] if len(sys.argv) > 1 else "auto")
images = load_cifar10().train_images[:3000]


def fastest(function, *arguments, tries):
    return min(repeat(lambda: function(*arguments), number=1, repeat=tries))


def product_flops(network):
    """Return the operations in the matrix products that encode one image."""
    (height, width, _), flops = network.image_shape_, 0
    for layer in network.layers_:
        height, width = ((side - layer.field.span) // layer.field.step + 1 for side in (height, width))
        flops += 2 * height * width * (layer.whitening.size + layer.atoms.size)
    return flops


square = device.to_device(np.ones((4096, 4096)), device.working_dtype)
ceiling = 2 * 4096**3 / fastest(lambda: float((square @ square.copy())[0, 0]), tries=4)
print(f"{device.NAME}: a large matrix product reaches {ceiling / 1e9:.0f} GFLOP/s")

for name, stack in {
    "28 x 28 grey": images[:, 2:30, 2:30, 1],
    "32 x 32 colour": images,
    "96 x 96 colour": images[:200].repeat(3, axis=1).repeat(3, axis=2),
}.items():
    started = time.perf_counter()
    network = VIKNetwork(n_patches=20_000, device=device.NAME, random_state=0).fit(stack)
    fit_seconds = time.perf_counter() - started
    one, rate = fastest(network.transform, stack[:1], tries=5), len(stack) / fastest(network.transform, stack, tries=1)
    print(
        f"{name}: fit {fit_seconds:.1f} s, one image {1000 * one:.0f} ms, {rate:.0f} images/s, "
        f"{rate * product_flops(network) / ceiling:.0%} of that product's rate"
    )
