"""The SVM, and grafting."""

from functools import partial

import numpy as np
import torch
from sklearn.svm import LinearSVC

from benchmarks.speed.yardstick import fields_torch
from vikrepro import L2SVM, ReceptiveFieldClassifier
from vikrepro.classify.linear import one_against_all

LINEAR_SVC_VALUES = 2 * 10**8  # it copies the features at 16 bytes a value
N_TRAIN, N_GRAFTED = 40_000, 3200


def _compare_svms(bench, fitted, count, alpha):
    features, target = (
        fitted.transform(bench.device.to_device(bench.images(count=count))),
        bench.data.train_target[:count],
    )
    tensor, signs = bench.tensor(features), bench.tensor(one_against_all(target).T.astype(np.float32))
    fields_torch.standardise(tensor)
    name = f"`L2SVM({alpha})`, {count:,} × {features.shape[1]:,}"

    def objective(model):
        if not isinstance(model, torch.Tensor):
            model = bench.tensor(np.vstack([model.coef_.T, model.intercept_]).astype(np.float32))
        hinge = (1 - signs * (tensor @ model[:-1] + model[-1])).relu().double()
        return float(hinge.square().sum() / count + alpha / 2 * model[:-1].double().square().sum())

    def quality(model):
        return f"objective {objective(model):.5f}"

    svm = L2SVM(alpha, tol=1e-3, device=bench.device.NAME)
    svm.fit(features[:300], target[:300])
    # With more examples than features, each iteration reads them twice. Otherwise the Gram matrix is the work.
    work = (
        {"n_bytes": lambda svm: 2 * svm.n_iter_ * features.nbytes}
        if count > features.shape[1]
        else {"flops": count * features.size}
    )
    bench.row(name, "vikrepro", lambda: svm.fit(features, target), quality, **work)
    if bench.peers:
        goal = objective(svm) * (1 + 1e-4)  # the peer is told when to stop, which only helps it
        bench.row(
            name,
            "L-BFGS",
            partial(fields_torch.fit_linear, tensor, signs, alpha / 2, "hinge", iters=2000, goal=goal),
            quality,
        )
        if not bench.on_gpu and features.size <= LINEAR_SVC_VALUES:
            peer = LinearSVC(C=1 / (alpha * count), intercept_scaling=30, tol=0.1, dual=True)
            bench.row(name, "`LinearSVC`", lambda: peer.fit(features, target), quality)


def time_svm(bench):
    _compare_svms(bench, bench.network(), 4000, alpha=3)
    _compare_svms(bench, bench.patch_features(1600), 50_000, alpha=0.1)


def time_graft(bench):
    fitted = bench.patch_features(200, grid=4, pooling="max", normalisation="jia")
    features, target = fitted.transform(bench.device.to_device(bench.images())), bench.data.train_target
    name, held_out = f"grafting {N_GRAFTED:,} of 20,000, {N_TRAIN:,} images", slice(N_TRAIN, None)

    def quality(model):
        return f"{model.score(features[held_out], target[held_out]):.2%} held out"

    model = ReceptiveFieldClassifier(4, 20, verbose=False, **bench.options).fit(features[:500], target[:500])
    for by, schedule in {"vikrepro": "coarse", 'vikrepro, `schedule="fast"`': "fast"}.items():
        model.set_params(n_features=N_GRAFTED, schedule=schedule)
        bench.row(name, by, lambda: model.fit(features[:N_TRAIN], target[:N_TRAIN]), quality)
    if not bench.peers:
        return
    cells, boxes = bench.tensor(features).reshape(-1, 4, 4, 200), fields_torch.rectangles(4)
    signs = bench.tensor(one_against_all(target[:N_TRAIN]).T.astype(np.float32))

    def by_yardstick():
        candidates = fields_torch.pooled(cells[:N_TRAIN], boxes)
        return fields_torch.standardise(candidates), *fields_torch.graft(
            candidates, signs, N_GRAFTED, 100, model.alpha / 2
        )

    def peer_quality(result):
        (means, scales), chosen, weights = result
        scores = ((fields_torch.pooled(cells[held_out], boxes) - means) / scales)[:, chosen] @ weights[:-1] + weights[
            -1
        ]
        return f"{np.mean(scores.argmax(1).cpu().numpy() == target[held_out]):.2%} held out"

    bench.row(name, "eager", by_yardstick, peer_quality)
