"""How the settings that Hui leaves open move the base system and mix-VIK, on CIFAR-10's validation images.

Each row changes the defaults at M=6400 and 100,000 patches. Three folds of 400 labels a class come
from the first 6,000 training images, and are scored on the last 10,000 with the penalty fixed at 3.
"""

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from vikrepro import L2SVM, VIKNetwork
from vikrepro.datasets import load_cifar10

POOL, VALIDATION = 6000, 10_000
CHANGES = [
    {},
    {"zca_epsilons": (0.1, 1.0, 0.3)},
    {"zca_epsilons": (0.1, 1.0, 3.0)},
    {"zca_epsilons": (0.1, 0.3, 1.0)},
    {"zca_epsilons": (0.1, 3.0, 1.0)},
    {"zca_epsilons": (0.02, 1.0, 1.0)},
    {"n_iterations": 15},
    {"n_components": (None, 256, 1024)},
    {"zca_epsilons": (0.1, 3.0, 3.0), "n_iterations": 10},
    {"random_state": 1},
]

data = load_cifar10()
images, target = (np.concatenate([each[:POOL], each[-VALIDATION:]]) for each in (data.train_images, data.train_target))
random = np.random.RandomState(0)
classes = [np.flatnonzero(target[:POOL] == label) for label in range(10)]
folds = [np.concatenate([random.choice(members, 400, replace=False) for members in classes]) for _ in range(3)]


def accuracy(features, alpha=3.0):
    """Return the mean over folds, in percent."""
    model = make_pipeline(StandardScaler(), L2SVM(alpha, tol=1e-3))
    return 100 * np.mean([model.fit(features[f], target[f]).score(features[POOL:], target[POOL:]) for f in folds])


for change in CHANGES:
    network = VIKNetwork(n_patches=100_000, append_base=True, random_state=0).set_params(**change)
    features = network.fit(data.train_images[:-VALIDATION]).transform(images)
    columns = network.columns_
    is_base, is_mix = columns["dictionary"] == "base", columns["dictionary"] == "mix"
    mix = features.compress(is_mix | (columns["layer"] < 3), axis=1)
    print(f"{change or 'defaults'}: base {accuracy(features.compress(is_base, axis=1)):.2f}, mix {accuracy(mix):.2f}")
    if not change:
        for alpha in (0.75, 1.5, 6, 12):
            print(f"  penalty {alpha}: mix {accuracy(mix, alpha):.2f}")
        for name in network.invariances:
            plain = (columns["layer"] == 3) & columns["atom"].isin(columns["atom"][columns["invariance"] == name])
            chosen = np.where(plain | (columns["layer"] < 3), is_base, is_mix)
            print(
                f"  the atoms that drew {name} left unconverted: mix {accuracy(features.compress(chosen, axis=1)):.2f}"
            )
