"""What mix-VIK loses by keeping only the leading principal components, on CIFAR-10's validation images.

The networks have the default sizes and 100,000 patches. Ten folds of 400 labels a class come from the first 20,000
training images, and are scored on the last 10,000 with the penalty fixed at 3.
"""

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from vikrepro import L2SVM, VIKNetwork
from vikrepro.datasets import load_cifar10
from vikrepro.study.splits import draw_folds
from vikrepro.study.statistics import paired_gain

POOL, VALIDATION = 20_000, 10_000

data = load_cifar10()
images, target = (np.concatenate([each[:POOL], each[-VALIDATION:]]) for each in (data.train_images, data.train_target))
folds, model = draw_folds(target[:POOL], 10, 400, 10), make_pipeline(StandardScaler(), L2SVM(3, tol=1e-3))


def accuracies(**changes):
    network = VIKNetwork(n_patches=100_000, random_state=0, **changes).fit(data.train_images[:-VALIDATION])
    features = network.transform(images)
    scores = [model.fit(features[rows], target[rows]).score(features[POOL:], target[POOL:]) for rows in folds]
    return 100 * pd.Series(scores, pd.MultiIndex.from_product([[0], range(len(folds))]))


reduced, whole = accuracies(), accuracies(n_components=None)
print(f"every dimension {whole.mean():.2f}, reduced {reduced.mean():.2f}")
print("loss {:+.2f} ({:+.2f} to {:+.2f})".format(*paired_gain(whole, reduced)))
