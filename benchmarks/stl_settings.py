"""How the settings that Hui leaves open move mix-VIK on STL-10's validation images, under both codes.

Each row changes the defaults at 32 x 32 pixels, M=1600 and 50,000 patches. Five folds of 100 labels a class come from
the first 3,000 training images, from which the dictionaries learn, and are scored on the last 2,000.
"""

import numpy as np

from vikrepro import VIKNetwork
from vikrepro.datasets import load_cifar10
from vikrepro.study.data import load_dataset
from vikrepro.study.scoring import score_fold
from vikrepro.study.settings import load_settings
from vikrepro.study.splits import reduced_split

FLOORS, PENALTIES = (0, 0.3, 1), (1e-4, 2e-4, 4e-4, 8e-4, 1.6e-3)
data = load_dataset("stl10")


def try_out(name, side=32, unlabelled=None, **changes):
    """Print each code's mean accuracy at each variance floor."""
    settings = load_settings(
        "table4", "paper", size=1600, n_patches=50_000, folds=5, image_side=side, penalties=PENALTIES
    )
    split = reduced_split(data, settings, "validation")
    network = VIKNetwork(**settings.network | changes).fit(split.unlabelled if unlabelled is None else unlabelled)
    for code in ("triangle", "lasso"):
        features = network.set_params(code=code).transform(split.images)
        floored = (settings.model_copy(update={"variance_floor": floor}) for floor in FLOORS)
        scores = [[score_fold(each, split, features, rows)[0] for rows in split.folds] for each in floored]
        print(f"{name}, {code}:", (100 * np.mean(scores, axis=1)).round(2), flush=True)


print("variance floors:", FLOORS)
try_out("defaults")
try_out("48 x 48 pixels", side=48)
try_out("dictionaries from CIFAR-10's 50,000 images", unlabelled=load_cifar10().train_images)
try_out("a lasso penalty of 2", lasso_penalty=2)
try_out("top stride 2", strides=(1, 2, 2))
