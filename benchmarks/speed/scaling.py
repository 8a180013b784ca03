"""How time and memory grow with the number of images, and how long a new process takes to give features."""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.speed.encoding import product_flops

FIRST_TRANSFORM = (
    "import pickle, sys, vikrepro; model, images = pickle.load(open(sys.argv[1], 'rb')); model.transform(images)"
)


def time_scaling(bench):
    """NumPy in and out. A row's memory includes its output."""
    cases = [("`PatchFeatures(32)`", bench.patch_features(32, "28 grey"), "28 grey", (5000, 50_000, 500_000))]
    cases.append(("`VIKNetwork`", bench.network(), "32 colour", (5000, 50_000)))
    for name, fitted, kind, counts in cases:
        for count in counts:
            images = bench.images(kind, count)
            bench.row(
                f"{name}, {count:,} × {kind}, NumPy in and out",
                "vikrepro",
                lambda fitted=fitted, images=images: fitted.transform(images).nbytes,
                lambda n_bytes: f"output {n_bytes / 2**30:.1f} GiB",
                product_flops(getattr(fitted, "layers_", None) or [fitted.layer_], images),
            )


def time_startup(bench):
    fitted, images = bench.network(), bench.images(count=10)
    fitted.transform(images)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        path.write_bytes(pickle.dumps((fitted, images)))
        command = [sys.executable, "-c", FIRST_TRANSFORM, path]
        bench.row("a new process: import, load, 10 images", "vikrepro", lambda: subprocess.run(command, check=True))
