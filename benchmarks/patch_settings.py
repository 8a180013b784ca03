"""How the settings that Jia leaves open move two of Table 1's baselines, on CIFAR-10's validation images.

Each row changes the defaults at K=200. The first 40,000 training images train, and the last 10,000 score.
"""

from vikrepro import L2SVM, PatchFeatures
from vikrepro.datasets import load_cifar10
from vikrepro.study.baseline import standardise

TRAIN, VALIDATION = slice(40_000), slice(40_000, None)
PENALTIES = {(2, "average"): (0.0002, 0.0008), (4, "max"): (0.1,)}
CHANGES = [
    {},
    {"random_state": 1},
    {"random_state": 2},
    {"n_iterations": 100},
    {"zca_epsilon": 0.01},
    {"zca_epsilon": 0.5},
    {"dictionary": "omp", "n_codes": 100, "split_polarity": True},
]

data = load_cifar10()
images, target = data.train_images, data.train_target
for change in CHANGES:
    extractor = PatchFeatures(200, random_state=0).set_params(**change).fit(images[TRAIN])
    print(change or "defaults")
    for pooling, features in zip(PENALTIES, extractor.transform_each(images, list(PENALTIES)), strict=True):
        standardise(features, TRAIN)
        for alpha in PENALTIES[pooling]:
            svm = L2SVM(alpha, tol=1e-3).fit(features[TRAIN], target[TRAIN])
            print(
                f"  {pooling} at {alpha}: {100 * svm.score(features[VALIDATION], target[VALIDATION]):.2f}", flush=True
            )
