"""How the settings that Jia leaves open move Table 1's baselines, on CIFAR-10's validation images.

Each row changes the replication's settings at K=200. The first 40,000 training images train, and the last 10,000 score.
"""

from vikrepro import L2SVM, PatchFeatures
from vikrepro.datasets import load_cifar10
from vikrepro.study.scoring import standardise

TRAIN, VALIDATION = slice(40_000), slice(40_000, None)
PENALTIES = {(2, "average"): 0.001, (2, "max"): 0.08, (4, "max"): 0.1}
CHANGES = [
    {},
    {"random_state": 1},
    {"n_iterations": 100},
    {"normalisation": "coates"},
    {"normalisation": "coates", "random_state": 1},
]

data = load_cifar10()
images, target = data.train_images, data.train_target
for change in CHANGES:
    extractor = PatchFeatures(200, normalisation="jia", random_state=0).set_params(**change).fit(images[TRAIN])
    print(change or "no change")
    for pooling, features in zip(PENALTIES, extractor.transform_each(images, list(PENALTIES)), strict=True):
        standardise(features, TRAIN)
        svm = L2SVM(PENALTIES[pooling], tol=1e-3).fit(features[TRAIN], target[TRAIN])
        print(f"  {pooling}: {100 * svm.score(features[VALIDATION], target[VALIDATION]):.2f}", flush=True)
