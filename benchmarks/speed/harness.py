"""The clock, the memory gauge, the machine's ceilings and the table."""

import ctypes
import gc
import platform
import threading
import time
from contextlib import contextmanager
from functools import cache

import numpy as np
import psutil
import torch

from vikrepro import PatchFeatures, VIKNetwork, kernels
from vikrepro.datasets import load_cifar10
from vikrepro.kernels.cpu import panels

COLUMNS = ("operation", "by", "seconds", "× ours", "peak GiB", "of ceiling", "quality")
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_TRIES, _ENOUGH_SECONDS, _SECOND_TRY_SECONDS = 5, 3, 15


class Bench:
    """Inputs start on the device and outputs stay there, for us and for the peers, unless a row says otherwise."""

    def __init__(self, device, n_images, peers):
        self.device, self.peers, self.data = kernels.for_device(device), peers, load_cifar10()
        self.on_gpu, self.xp = self.device.NAME == "gpu", self.device.xp
        self.options = {"device": self.device.NAME, "random_state": 0}
        self.n_images = n_images or (60_000 if self.on_gpu else 960)
        self.n_patches = 400_000 if self.on_gpu else 40_000
        self._fitted = cache(lambda fit, *arguments, **changes: fit(*arguments, **changes))
        self.flop_rate, self.byte_rate = self._measure_ceilings()
        name = torch.cuda.get_device_name() if self.on_gpu else "CPU"
        print(f"{name}, {torch.get_num_threads()} threads, PyTorch {torch.__version__}.", end=" ")
        print(
            f"Matrix product: {self.flop_rate / 1e9:,.0f} GFLOP/s. Reading memory: {self.byte_rate / 1e9:,.0f} GB/s.\n"
        )
        print("|", " | ".join(COLUMNS), "|\n|" + "---|" * len(COLUMNS), flush=True)

    def _measure_ceilings(self):
        """Return the best of the libraries' rates and our own, for a large product and for a large read."""
        size, depth = (8192, 8192) if self.on_gpu else (4096, 4096)
        random, dtype = self.xp.random.default_rng(0), self.device.working_dtype
        rows, matrix = (random.standard_normal(shape).astype(dtype) for shape in ((size, depth), (depth, size)))
        tall = self.xp.ones((2**16, 4096), np.float32)

        def fastest(left, right):
            pairs = ((left, right), (self.tensor(left), self.tensor(right)))
            return min(self.time(lambda pair=pair: pair[0] @ pair[1])[0] for pair in pairs)

        flop_rate = 2 * size**2 * depth / fastest(rows, matrix)
        return max(flop_rate, 0 if self.on_gpu else self._tile_rate()), tall.nbytes / fastest(tall, tall[0])

    def _tile_rate(self):
        """Return the rate of our own bare product, on operands that stay in the cache."""
        rows, atoms = np.split(np.random.default_rng(0).random((panels.BLOCK_ROWS + 4096, 256), np.float32), [-4096])
        packed, n_batches, repeats = panels.pack(atoms), 8 * torch.get_num_threads(), 100

        def multiply(_):
            out = panels.block_buffer(packed)
            for _ in range(repeats):
                panels.multiply(rows, packed, out)

        seconds, *_ = self.time(lambda: self.device.for_each_batch(multiply, n_batches, 1))
        return 2 * n_batches * repeats * len(rows) * atoms.size / seconds

    def images(self, kind="32 colour", count=None):
        """Return CIFAR-10's images on the host, or crops or enlargements of them, repeated as far as `count` needs."""
        images = self.data.train_images
        images = images if count is None else images[np.arange(count) % len(images)]
        if kind == "96 colour":
            return images.repeat(3, axis=1).repeat(3, axis=2)
        return np.ascontiguousarray(images[:, 2:30, 2:30, 1:2] if kind == "28 grey" else images)

    def network(self, kind="32 colour", **changes):
        return self._fitted(self._fit_network, kind, **changes)

    def patch_features(self, n_codes, kind="32 colour", **changes):
        return self._fitted(self._fit_patch_features, n_codes, kind, **changes)

    def _fit_network(self, kind, **changes):
        return VIKNetwork(n_patches=40_000, **self.options, **changes).fit(self.images(kind, 5000))

    def _fit_patch_features(self, n_codes, kind, **changes):
        features = PatchFeatures(n_codes, n_patches=100_000, n_iterations=10, **self.options, **changes)
        return features.fit(self.images(kind, 5000))

    def tensor(self, array):
        return torch.from_dlpack(self.device.to_device(array))

    def channels_first(self, images):
        return self.tensor(images).permute(0, 3, 1, 2).contiguous()

    def _wait(self):
        if self.on_gpu:
            torch.cuda.synchronize()

    @contextmanager
    def _memory_readings(self):
        """On a GPU, both libraries' pools keep what they have once held. The host's memory is sampled."""
        gc.collect()
        if platform.libc_ver()[0] == "glibc":
            # Return freed memory now, so that its reuse shows. Keep it from then on: otherwise PyTorch's temporaries
            # are paged in afresh, which can double its time.
            libc = ctypes.CDLL(None)
            libc.malloc_trim(0)
            libc.mallopt(_M_MMAP_MAX, 0)
            libc.mallopt(_M_TRIM_THRESHOLD, -1)
        if self.on_gpu:
            self.xp.get_default_memory_pool().free_all_blocks()
            torch.cuda.empty_cache()
        process, finished = psutil.Process(), threading.Event()
        read = (lambda: -torch.cuda.mem_get_info()[0]) if self.on_gpu else (lambda: process.memory_info().rss)
        readings = [read()]

        def sample():
            while not (self.on_gpu or finished.wait(0.02)):
                readings.append(read())

        threading.Thread(target=sample, daemon=True).start()
        yield readings
        finished.set()
        readings.append(read())

    def time(self, work):
        """Return the best of two to five tries, or of one if it is long; the GiB that they add; and the result."""
        times = []
        with self._memory_readings() as readings:
            while len(times) < _TRIES and sum(times) < (_ENOUGH_SECONDS if len(times) > 1 else _SECOND_TRY_SECONDS):
                result = None
                self._wait()
                started = time.perf_counter()
                result = work()
                self._wait()
                times.append(time.perf_counter() - started)
        return min(times), (max(readings) - readings[0]) / 2**30, result

    def row(self, operation, by, work, quality=None, flops=None, n_bytes=None):
        """Time `work`, print its row and return its result. A row by "vikrepro" is the base of the ratios below it.

        `flops` and `n_bytes` count the work that cannot be avoided. Either may be a function of the result.
        """
        seconds, gib, result = self.time(work)
        if by == "vikrepro":
            self._ours = seconds
        flops, n_bytes = (amount(result) if callable(amount) else amount or 0 for amount in (flops, n_bytes))
        share = max(flops / self.flop_rate, n_bytes / self.byte_rate) / seconds
        cells = (f"{seconds:.3g}", f"{seconds / self._ours:.2f}", f"{gib:.1f}", f"{share:.0%}" if share else "")
        print("|", " | ".join((operation, by, *cells, quality(result) if quality else "")), "|", flush=True)
        return result
