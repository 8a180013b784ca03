"""Why do learned fields lose to the pyramid on Caltech-101? Some selections, scored on held-out training images.

Of the first split's 30 training images a class, 20 train and 10 score.
"""

import numpy as np
from sklearn.preprocessing import normalize

from vikrepro import L2SVM, ReceptiveFieldClassifier, SiftFeatures
from vikrepro.study.data import load_dataset
from vikrepro.study.settings import load_settings
from vikrepro.study.splits import class_splits

CHANGES = [{}, {"alpha": 1}, {"selection": "random"}, {"selection": "all"}]

split = class_splits(load_dataset("caltech101"), load_settings("jia_caltech", "paper"))
rows = split.folds[0][0]
pyramid = normalize(SiftFeatures(random_state=0).fit_transform([split.images[row] for row in rows]))
target, train = split.target[rows], np.arange(len(rows)) % 30 < 20


def accuracy(model, features):
    return f"{100 * model.fit(features[train], target[train]).score(features[~train], target[~train]):.2f}"


print("pyramid:", accuracy(L2SVM(1e-4, tol=1e-3), pyramid))
for change in CHANGES:
    model = ReceptiveFieldClassifier(4, pyramid.shape[1], variance_floor=1, verbose=False, random_state=0, **change)
    print(f"{change or 'grafting'}:", accuracy(model, pyramid[:, -16 * 1024 :]), flush=True)
    if model.selection == "graft":
        print(
            "  the SVM on its features:",
            accuracy(L2SVM(1e-4, tol=1e-3), normalize(model.selected_features(pyramid[:, -16 * 1024 :]))),
        )
