"""Why is Caltech-101 short of the paper? Some features and selections, scored on held-out training images.

Of the first split's 30 training images a class, 20 train and 10 score: three ways round for the pyramid, and one for
the selections. Run with `features` or `selections`.
"""

import sys

import numpy as np
from sklearn.preprocessing import normalize

from vikrepro import L2SVM, L2SVMCV, ReceptiveFieldClassifier, SiftFeatures
from vikrepro.study.data import load_dataset
from vikrepro.study.settings import load_settings
from vikrepro.study.splits import class_splits

FEATURES = [{}, {"random_state": 1}, {"n_epochs": 8}, {"penalty": 0.3}, {"max_side": 200}]
SELECTIONS = [{}, {"selection": "random"}, {"selection": "all"}, {"variance_floor": 0}, {"alpha": 1e-4}]

split = class_splits(load_dataset("caltech101"), load_settings("jia_caltech", "paper"))
rows = split.folds[0][0]
target, train = split.target[rows], np.arange(len(rows)) % 30 < 20


def make_pyramid(**change):
    extractor = SiftFeatures(random_state=0).set_params(**change)
    return normalize(extractor.fit_transform([split.images[row] for row in rows]))


def accuracy(model, features):
    return f"{100 * model.fit(features[train], target[train]).score(features[~train], target[~train]):.2f}"


def try_features():
    for change in FEATURES:
        scores = L2SVMCV((3e-6, 3e-5, 3e-4), cv=3, tol=1e-2).fit(make_pyramid(**change), target).cv_accuracies_
        print(change or "defaults", {alpha: round(100 * score, 2) for alpha, score in scores.items()}, flush=True)


def try_selections():
    pyramid = make_pyramid()
    superpixels = pyramid[:, -16 * 1024 :]
    print("pyramid:", accuracy(L2SVM(1e-4, tol=1e-3), pyramid))
    for floor in (0, 1):
        model = ReceptiveFieldClassifier(1, selection="all", variance_floor=floor, verbose=False)
        print(f"pyramid, logistic loss, variance_floor={floor}:", accuracy(model, pyramid), flush=True)
    for change in SELECTIONS:
        model = ReceptiveFieldClassifier(4, pyramid.shape[1], variance_floor=1, verbose=False, random_state=0)
        print(f"{change or 'grafting'}:", accuracy(model.set_params(**change), superpixels), flush=True)
        if model.selection == "graft":
            svm = accuracy(L2SVM(1e-4, tol=1e-3), normalize(model.selected_features(superpixels)))
            print("  the SVM on its features:", svm, flush=True)


{"features": try_features, "selections": try_selections}[sys.argv[1]]()
