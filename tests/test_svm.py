import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from vikrepro import L2SVM, L2SVMCV, kernels


def problem(n_examples, n_features, n_classes=3):
    options = {"n_informative": 8, "n_redundant": n_features // 3, "n_classes": n_classes, "flip_y": 0.05}
    features, target = make_classification(n_examples, n_features, random_state=0, **options)
    return scale(features) + 0.5, target


def objectives(model, features, target, alpha):
    signs = np.where(target[:, None] == model.classes_, 1, -1)[:, -len(model.coef_) :]
    hinge = np.maximum(0, 1 - signs * (features @ model.coef_.T + model.intercept_))
    return np.mean(hinge**2, axis=0) + alpha / 2 * np.sum(model.coef_**2, axis=1)


def liblinear(features, target, alpha):
    """LinearSVC penalises its bias, which a large `intercept_scaling` makes negligible."""
    options = {"intercept_scaling": 300, "dual": False, "tol": 1e-10, "max_iter": 100_000}
    return LinearSVC(C=1 / (alpha * len(target)), **options).fit(features, target)


@pytest.mark.parametrize("alpha", [1e-3, 1.0])
@pytest.mark.parametrize("shape", [(300, 20, 3), (60, 200, 2), (280, 400, 3), (500, 300, 2)])
def test_reaches_the_objective_of_linear_svc(device, shape, alpha):
    features, target = problem(*shape)
    ours, theirs = (
        L2SVM(alpha, device=device).fit(features.astype(np.float32), target),
        liblinear(features, target, alpha),
    )
    assert_allclose(objectives(ours, features, target, alpha), objectives(theirs, features, target, alpha), rtol=2e-4)


@pytest.mark.parametrize("seed", range(5))
def test_repeated_examples_with_conflicting_labels_converge_in_single_precision(seed):
    features, target = problem(150, 400)
    features, target = np.vstack([features, features[:100]]), np.r_[target, target[:90], target[:10]]
    rounded = (features + 1e-6 * np.random.default_rng(seed).normal(size=features.shape)).astype(np.float32)
    ours, exact = L2SVM(1e-3, device="cpu").fit(rounded, target), L2SVM(1e-3, device="cpu").fit(features, target)
    assert_allclose(objectives(ours, features, target, 1e-3), objectives(exact, features, target, 1e-3), rtol=2e-4)


@pytest.mark.parametrize("shape", [(300, 20), (60, 200)])
def test_reaches_the_weights_of_linear_svc(shape):
    features, target = problem(*shape)
    ours, theirs = L2SVM(0.1, tol=1e-12, device="cpu").fit(features, target), liblinear(features, target, 0.1)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)


@pytest.mark.parametrize("shape", [(200, 20, 3), (90, 200, 2)])
def test_cross_validation_matches_separate_fits(device, shape):
    features, target = problem(*shape)
    chosen = L2SVMCV((0.01, 1, 100), cv=3, tol=1e-10, device=device).fit(features, target)
    expected = {
        alpha: np.mean(cross_val_predict(L2SVM(alpha, tol=1e-10, device="cpu"), features, target, cv=3) == target)
        for alpha in (100, 1, 0.01)
    }
    assert chosen.cv_accuracies_ == pytest.approx(expected)
    assert chosen.alpha_ == max(expected, key=expected.get)
    assert_allclose(chosen.coef_, L2SVM(chosen.alpha_, tol=1e-10, device="cpu").fit(features, target).coef_, atol=1e-4)


def test_one_held_out_set_can_choose_the_penalty():
    features, target = problem(200, 20)
    fold = np.arange(150), np.arange(150, 200)
    chosen = L2SVMCV((0.001, 10), cv=[fold], tol=1e-8, device="cpu").fit(features, target)
    for alpha, accuracy in chosen.cv_accuracies_.items():
        assert accuracy == liblinear(features[:150], target[:150], alpha).score(features[150:], target[150:])
    assert_allclose(chosen.coef_, liblinear(features, target, chosen.alpha_).coef_, atol=1e-3)
    with pytest.raises(ValueError, match="held-out"):
        L2SVMCV(cv=[(fold[0], [])]).fit(features, target)


def test_loose_folds_leave_the_final_fit_tight():
    features, target = problem(200, 20)
    chosen = L2SVMCV((0.01, 1), cv_tol=0.1, tol=1e-10, device="cpu").fit(features, target)
    assert_allclose(chosen.coef_, liblinear(features, target, chosen.alpha_).coef_, atol=1e-4)


def test_a_sampled_preconditioner_solves_many_sorted_examples_quickly(device):
    features, target = problem(17_000, 260, 2)
    features, target = features[np.argsort(target)], np.sort(target)
    ours = L2SVM(0.01, device=device).fit(features.astype(np.float32), target)
    theirs = LinearSVC(C=1 / 170, intercept_scaling=30, dual=False).fit(features, target)
    assert objectives(ours, features, target, 0.01) < objectives(theirs, features, target, 0.01) * (1 + 2e-4)
    assert ours.n_iter_ < 30


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("n_vectors", [1, 3, 10, 21])
def test_a_large_product_matches_numpys(n_vectors, order):
    random = np.random.default_rng(0)
    vectors, matrix = (
        random.normal(size=(n_vectors, 4099)),
        random.standard_normal((4099, 1051), np.float32).copy(order),
    )
    assert_allclose(kernels.for_device("cpu").product(vectors, matrix), vectors @ matrix, atol=1e-3)


@pytest.mark.parametrize("shape", [(40, 5), (20, 50)])
def test_constant_features_predict_the_commonest_class(shape):
    target = np.array(["cat", "dog", "dog", "dog"] * (shape[0] // 4))
    assert_array_equal(L2SVM(device="cpu").fit(np.ones(shape), target).predict(np.ones(shape)), "dog")


def test_says_when_it_stops_short():
    with pytest.warns(ConvergenceWarning, match="1 iterations"):
        L2SVM(max_iter=1).fit(*problem(300, 20))


@pytest.mark.parametrize("model", [L2SVM(0), L2SVM("1e-3"), L2SVM(np.nan), L2SVMCV(()), L2SVMCV((1, -1))])
def test_refuses_a_bad_penalty(model):
    with pytest.raises(ValueError, match="alpha"):
        model.fit(*problem(60, 20))


@parametrize_with_checks([L2SVM(), L2SVMCV((0.01, 1), cv=2)])
def test_is_a_scikit_learn_classifier(estimator, check):
    check(estimator)
