import argparse
import os

from benchmarks import speed

PARTS = ("patches", "network", "fit", "kmeans", "svm", "lasso", "graft", "scaling", "startup")

parser = argparse.ArgumentParser(description=speed.__doc__)
parser.add_argument("parts", nargs="*", metavar="part", help=f"any of {', '.join(PARTS)}; by default all")
parser.add_argument("--device", choices=("auto", "cpu", "gpu"), default="auto")
parser.add_argument("--images", type=int, help="in the large inputs to `transform`; by default 60,000, or 960 on a CPU")
parser.add_argument("--alone", action="store_true", help="leave the peers out")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
if options.device == "cpu":
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the yardstick takes any GPU that it sees

from benchmarks.speed import classifiers, encoding, learning, scaling  # noqa: E402
from benchmarks.speed.harness import Bench  # noqa: E402

bench = Bench(options.device, options.images, peers=not options.alone)
functions = {
    name: value for module in (classifiers, encoding, learning, scaling) for name, value in vars(module).items()
}
for part in options.parts or PARTS:
    functions[f"time_{part}"](bench)
