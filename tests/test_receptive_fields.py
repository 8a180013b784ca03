"""Receptive-field learning, against candidates that are stored whole and SciPy's and scikit-learn's solvers."""

import itertools
import tracemalloc
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from tqdm import tqdm

from vikrepro import PatchFeatures, ReceptiveFieldClassifier, kernels
from vikrepro.classify import receptive_fields
from vikrepro.classify.candidates import Candidates, rectangles
from vikrepro.classify.solver import LOSSES
from vikrepro.classify.structured import shrink_columns
from vikrepro.study.data import enlarged_digits

GRID, ALPHA = 3, 0.01


def problem(n_images=150, n_codes=4, n_classes=3, grid=GRID):
    """Each class raises one code somewhere in one row of superpixels."""
    random = np.random.default_rng(0)
    cells, target = random.exponential(size=(n_images, grid, grid, n_codes)), np.arange(n_images) % n_classes
    cells[np.arange(n_images), target % grid, random.integers(grid, size=n_images), target] += 3
    return cells.reshape(n_images, -1).astype(np.float16).astype(np.float32), target


def pooled(features, fields):
    cells = features.reshape(len(features), GRID, GRID, -1).astype(float)
    return np.column_stack([cells[:, t:b, left:r, code].max(axis=(1, 2)) for code, t, b, left, r in fields])


def all_candidates(features):
    fields = [(code, *box) for box in rectangles(GRID).tolist() for code in range(features.shape[1] // GRID**2)]
    values = pooled(features, fields)
    return fields, (values - values.mean(axis=0)) / values.std(axis=0)


def loss_and_gradients(values, target, weights, biases):
    signs = np.where(target[:, None] == np.unique(target), 1, -1)
    slack = 1 - signs * (values @ weights + biases)
    residuals = -signs * expit(slack) / len(target)
    objective = np.logaddexp(0, slack).sum() / len(target) + ALPHA / 2 * np.sum(weights**2)
    return objective, values.T @ residuals + ALPHA * weights, residuals.sum(axis=0)


def slow_fit(values, target):
    def objective(flat):
        parameters = flat.reshape(-1, 3)
        value, *gradients = loss_and_gradients(values, target, parameters[:-1], parameters[-1])
        return value, np.vstack(gradients).ravel()

    best = minimize(objective, np.zeros(3 * values.shape[1] + 3), jac=True, method="L-BFGS-B", tol=1e-14)
    return best.fun, best.x.reshape(-1, 3)[:-1], best.x[-3:]


@pytest.mark.parametrize(("grid", "count"), [(1, 1), (4, 100), (6, 441)])
def test_the_rectangles_are_all_there_once(grid, count):
    spans = list(itertools.combinations(range(grid + 1), 2))
    assert len(rectangles(grid)) == count
    assert set(map(tuple, rectangles(grid).tolist())) == {(*rows, *columns) for rows in spans for columns in spans}


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_candidates_on_demand_equal_stored_ones(device, dtype, monkeypatch):
    on_device, (features, _) = kernels.for_device(device), problem(70, n_codes=9)
    monkeypatch.setattr(on_device, "batch_values", lambda: 2**10)
    candidates = Candidates(on_device.to_device(features.reshape(70, GRID**2, 9), dtype), GRID, variance_floor=0)
    amounts, chosen = np.random.default_rng(0).normal(size=(3, 70)), np.array([300, 0, 323, 17])
    _, expected = all_candidates(features)
    assert_allclose(on_device.to_host(candidates.take(chosen)), expected[:, chosen].T, atol=1e-4)
    assert_allclose(on_device.to_host(candidates.combine(on_device.to_device(amounts))), amounts @ expected, atol=1e-3)


def test_the_logistic_loss_and_its_derivatives_are_exact_at_any_score(device):
    on_device, scores = kernels.for_device(device), np.r_[-1e6, np.linspace(-50, 50, 201), 1e6][:, None]
    ones = on_device.xp.ones(scores.shape)
    terms = on_device.loss_terms(LOSSES["logistic"], ones, ones, on_device.to_device(scores))
    expected = np.logaddexp(0, -scores), expit(scores) * expit(-scores), -expit(-scores)
    assert_allclose([on_device.to_host(term) for term in terms], expected, rtol=0, atol=2e-9)


def test_eq_6_on_all_candidates_is_logistic_regression(device):
    features, target = problem(n_classes=2)
    model = ReceptiveFieldClassifier(GRID, selection="all", loss="logistic", variance_floor=0, tol=1e-9, device=device)
    _, values = all_candidates(features)
    expected = LogisticRegression(alpha=ALPHA * len(target), tol=1e-10, max_iter=2000).fit(values, target)
    assert_allclose(
        model.fit(features, target).decision_function(features), expected.decision_function(values), atol=2e-3
    )


def test_the_papers_schedule_is_the_papers_algorithm(device):
    features, target = problem()
    (fields, values), chosen = all_candidates(features), []
    weights, biases = np.zeros((values.shape[1], 3)), np.zeros(3)
    for _ in range(8):
        scores = np.sum(loss_and_gradients(values, target, weights, biases)[1] ** 2, axis=1)
        scores[chosen] = -1
        chosen.append(scores.argmax())
        objective, weights[chosen], biases = slow_fit(values[:, chosen], target)
    model = ReceptiveFieldClassifier(GRID, 8, schedule="paper", variance_floor=0, tol=1e-8, device=device)
    assert list(model.fit(features, target).fields_.itertuples(index=False)) == [fields[index] for index in chosen]
    assert_allclose(model.objective_, objective, rtol=1e-5)
    assert_allclose(model.decision_function(features), values @ weights + biases, atol=5e-3)


def test_the_fast_schedule_is_close_to_the_papers_and_far_from_random(device):
    features, target = problem(300, n_codes=6)
    model = ReceptiveFieldClassifier(GRID, 50, random_state=0, device=device)
    fast, random = (clone(model).set_params(selection=how).fit(features, target) for how in ("graft", "random"))
    paper = model.set_params(schedule="paper", device="cpu").fit(features, target)
    assert not fast.fields_.duplicated().any()
    assert fast.objective_ < 1.03 * paper.objective_ < 0.9 * random.objective_


def test_an_empty_active_set_leaves_earlier_weights_alone():
    model = ReceptiveFieldClassifier(GRID, 6, schedule="paper", active_size=0, refit=False, checkpoints=[3])
    early, late = model.fit(*problem()).stages_
    assert_array_equal(late.coef[:, :3], early.coef)
    assert late.objective < early.objective


def test_predictions_come_from_the_selected_fields_alone():
    features, target = problem()
    names = np.array(["ant", "bee", "cat"])[target]
    model = ReceptiveFieldClassifier(GRID, 10, checkpoints=[4]).fit(features[:100], names[:100])
    values = pooled(features, model.fields_.to_numpy())
    assert_array_equal(model.selected_features(features), values)
    for stage, predicted in zip(model.stages_, model.staged_predict(features), strict=True):
        scores = values[:, : stage.n_features] @ stage.coef.T + stage.intercept
        assert_array_equal(predicted, model.classes_[scores.argmax(axis=1)])
        assert stage.training_accuracy == np.mean(predicted[:100] == names[:100])
    assert model.score(features[100:], names[100:]) > 0.8


def test_the_proximal_step_minimises_its_objective():
    columns = np.random.default_rng(0).normal(size=(5, 20)) * np.linspace(0.01, 1, 20)
    ceilings = np.linspace(0, 3, 30_001)[:, None, None]
    costs = np.sum(np.maximum(np.abs(columns) - ceilings, 0) ** 2, axis=1) / 2 + 0.7 * ceilings[:, 0]
    best = ceilings.ravel()[costs.argmin(axis=0)]
    assert_allclose(shrink_columns(columns, 0.7), np.clip(columns, -best, best), atol=1e-4)


def test_the_structured_solution_is_optimal_and_grafting_is_near_it(device):
    features, target = problem()
    model = ReceptiveFieldClassifier(GRID, selection="l1inf", sparsity=0.08, variance_floor=0, tol=1e-9, device=device)
    (fields, values), raw = all_candidates(features), model.fit(features, target).selected_features(features)
    used = [fields.index(field) for field in model.fields_.itertuples(index=False)]
    weights = np.zeros((len(fields), 3))
    weights[used] = (model.coef_ * raw.std(axis=0)).T
    _, gradient, bias_gradient = loss_and_gradients(values, target, weights, model.decision_function(features).mean(0))
    # The negative gradient is a subgradient of the norm: its dual norm is small enough, and it attains the norm.
    assert 3 <= len(used) < 40
    assert np.abs(gradient).sum(axis=1).max() < 0.08 + 1e-4
    assert_allclose(-(gradient * weights).sum(axis=1), 0.08 * np.abs(weights).max(axis=1), atol=1e-4)
    assert_allclose(bias_gradient, 0, atol=1e-4)
    grafted = ReceptiveFieldClassifier(GRID, len(used), variance_floor=0).fit(features, target)
    assert grafted.objective_ < 1.05 * slow_fit(values[:, used], target)[0]


def test_half_precision_superpixels_on_disk_are_never_copied(tmp_path):
    features, target = problem(2000, n_codes=1500, grid=4)
    np.save(tmp_path / "cells.npy", features.astype(np.float16))
    mapped, model = np.load(tmp_path / "cells.npy", mmap_mode="r"), ReceptiveFieldClassifier(4, 3, device="cpu")
    model.fit(mapped[:9], target[:9])  # compiles the kernels
    tracemalloc.start()
    model.fit(mapped, target).predict(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 2
    assert sorted(model.fields_["code"]) == [0, 1, 2]


def test_constant_features_leave_the_commonest_class():
    model = ReceptiveFieldClassifier(2, 5).fit(np.ones((9, 8)), [0, 1, 2, 1, 1, 1, 0, 2, 1])
    assert_array_equal(model.predict(np.ones((2, 8))), 1)


def test_a_pipeline_classifies_digits_and_shows_progress(capsys, monkeypatch):
    monkeypatch.setattr(receptive_fields, "tqdm", lambda **options: partial(tqdm, **options)(delay=0))
    digits = enlarged_digits()
    features = PatchFeatures(20, grid=4, pooling="max", n_patches=5000, random_state=0)
    model = make_pipeline(features, ReceptiveFieldClassifier(4, 150)).fit(digits.train_images, digits.train_target)
    assert model.score(digits.test_images, digits.test_target) > 0.96
    assert "150/150" in capsys.readouterr().err


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_missing_values_are_refused(dtype, value):
    features, target = problem()
    model = ReceptiveFieldClassifier(GRID, 2).fit(features, target)
    features[77, 5] = value
    for method in (model.predict, partial(model.fit, y=target)):
        with pytest.raises(ValueError, match="NaN or infinity"):
            method(features.astype(dtype))


@pytest.mark.parametrize(
    "bad", [{"grid": 4}, {"grid": 13}, {"n_features": 145}, {"loss": "hinge"}, {"checkpoints": [11]}, {"alpha": 0}]
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        ReceptiveFieldClassifier(GRID, 10).set_params(**bad).fit(*problem())
