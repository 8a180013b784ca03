from pathlib import Path

import numpy as np
import pandas as pd
import papermill
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Bunch

from vikrepro import L2SVMCV, VIKNetwork
from vikrepro.study import cache, papers
from vikrepro.study.data import CIFAR10, TINTED_DIGITS
from vikrepro.study.run import Run
from vikrepro.study.scores import Cost, Scores
from vikrepro.study.scoring import score_fold, standardise
from vikrepro.study.settings import NOTEBOOKS, load_settings
from vikrepro.study.splits import class_splits, make_split, shuffled, whole_split
from vikrepro.study.statistics import Gain, bootstrap_gain, excess, paired_gain, verdict

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("VIKREPRO_RESULTS", str(tmp_path))
    return tmp_path


def runs(accuracies):
    return pd.DataFrame(np.atleast_2d(accuracies)).rename_axis(index="seed", columns="fold").stack()


def test_one_seed_gives_the_paired_t_interval():
    better, baseline = np.random.default_rng(0).normal(70, 1, (2, 10))
    expected = stats.ttest_rel(better, baseline).confidence_interval()
    other_seed = np.zeros(10)
    assert_allclose(paired_gain(runs([better, other_seed]), runs(baseline)), [np.mean(better - baseline), *expected])


@pytest.mark.parametrize("seed_spread", [0, 1])
def test_the_interval_over_seeds_and_folds_covers_the_truth(seed_spread):
    random, covered = np.random.default_rng(0), []
    for _ in range(300):
        differences = (
            1 + random.normal(0, seed_spread, (3, 1)) + random.normal(size=10) + random.normal(0, 0.5, (3, 10))
        )
        gain = paired_gain(runs(differences), runs(np.zeros((3, 10))))
        covered.append(gain.low < 1 < gain.high)
    assert 0.9 < np.mean(covered) < 0.99


@pytest.mark.parametrize(
    ("gain", "claimed", "expected"),
    [
        (Gain(2, 1.5, 2.5), 2.3, "holds"),
        (Gain(1, 0.5, 1.5), 2.3, "holds but smaller"),
        (Gain(1, 0.5, 1.5), None, "holds"),
        (Gain(2, -0.1, 4.1), 2.3, "does not hold"),
        (Gain(-2, -3, -1), 2.3, "does not hold"),
    ],
)
def test_verdicts(gain, claimed, expected):
    assert verdict(gain, claimed) == papers.judge("", gain, claimed, CIFAR10)["verdict"] == expected
    assert papers.judge("", gain, claimed, TINTED_DIGITS)["verdict"] == "not judged on tinted digits"


def test_a_claim_of_little_loss_is_judged_by_its_margin():
    assert verdict(Gain(-0.2, -0.9, 0.5), None, margin=1) == "holds"
    assert verdict(Gain(-0.2, -1.1, 0.7), None, margin=1) == "does not hold"


def test_the_bootstrap_matches_scipys():
    better, baseline = np.random.default_rng(0).random((2, 2000)) < [[0.8], [0.75]]
    differences = 100.0 * better - 100.0 * baseline
    expected = stats.bootstrap([differences], np.mean, method="percentile", random_state=0).confidence_interval
    assert_allclose(bootstrap_gain(better, baseline), [differences.mean(), *expected], atol=0.11)


def test_an_interaction_matches_scipys_bootstrap():
    hits, scores = np.random.default_rng(0).random((4, 4000)) < [[0.85], [0.8], [0.8], [0.78]], Scores()
    for name, row in zip("abcd", hits, strict=True):
        scores.add_single(name, Cost(0), row, 1)
    differences = np.array([100.0, -100, -100, 100]) @ hits
    expected = stats.bootstrap([differences], np.mean, method="percentile", random_state=0).confidence_interval
    assert_allclose(scores.interaction(("a", "b"), ("c", "d")), [differences.mean(), *expected], atol=0.11)


def test_the_excess_of_one_gain_over_another_is_near_welchs_interval():
    first, second = np.random.default_rng(0).normal([[2], [1]], [[1], [3]], (2, 200))
    ours = excess(*(paired_gain(runs(each), runs(np.zeros(200))) for each in (first, second)))
    assert_allclose(ours[1:], stats.ttest_ind(first, second, equal_var=False).confidence_interval(), atol=1e-3)


def test_a_fold_is_scored_as_by_a_scaler_and_an_svm():
    run = Run("table2", "demo", penalties=[1e-4, 1e-2])
    split = run.split("test")
    features, rows = split.images[:, ::4, ::4].reshape(len(split.images), -1).astype(np.float32), split.folds[0]
    features[:, 0] = 7
    before = features.copy()
    model = make_pipeline(StandardScaler(), L2SVMCV([192e-4, 192e-2], tol=1e-8)).fit(features[rows], split.target[rows])
    expected = model.score(features[split.held_out], split.target[split.held_out]), model[-1].alpha_
    assert_allclose(score_fold(run.settings, split, features, rows), expected)
    assert_array_equal(features, before)


def test_standardising_uses_the_training_rows_alone():
    features = np.random.default_rng(0).normal(5, [0, 1, 3], (50, 3)).astype(np.float32)
    variances = features[:30].var(axis=0)
    expected = (features - features[:30].mean(axis=0)) / np.sqrt(variances + 0.01 * variances.mean())
    standardise(features, slice(30))
    assert_allclose(features, expected, atol=1e-4)


@pytest.mark.parametrize("profile", ["demo", "quick", "paper"])
@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_every_profile_is_valid(notebook, profile):
    assert load_settings(notebook, profile).dataset.endswith("digits") == (profile == "demo")


@pytest.mark.parametrize("profile", ["demo", "quick", "paper"])
def test_every_stage_finds_its_parameters(profile):
    pipeline, parameters = (yaml.safe_load((ROOT / name).read_bytes()) for name in ("dvc.yaml", "params.yaml"))
    for stage in pipeline["stages"].values():
        for path in stage["do"].get("params", []):
            section = parameters
            for key in path.replace("${item}", profile).split("."):
                assert key in section, path
                section = section[key]


def test_overrides_may_come_as_papermills_strings():
    settings = load_settings("table2", "paper", folds="3", invariances="mirror, invert", penalties=["1e-3"])
    assert (settings.folds, settings.invariances, settings.penalties) == (3, ("mirror", "invert"), (0.001,))


@pytest.mark.parametrize(
    "override", [{"fold": 3}, {"folds": 1}, {"invariances": "flip"}, {"device": "cuda"}, {"size": 1.5}]
)
def test_bad_overrides_are_named(override):
    with pytest.raises(ValueError, match=next(iter(override))):
        load_settings("table2", "demo", **override)


def test_an_unknown_profile_is_refused(results):
    with pytest.raises(ValueError, match="demo, quick, paper"):
        Run("table2", "../papers")
    assert not list(results.iterdir())


def test_a_misspelt_papermill_parameter_stops_the_notebook():
    with pytest.raises(papermill.PapermillExecutionError, match="Unknown parameters: fold"):
        papermill.execute_notebook(ROOT / "notebooks/03_table2.ipynb", None, {"fold": 2}, progress_bar=False)


def test_overrides_never_write_over_a_profiles_results():
    folders = {Run("table2", "demo", folds=folds).folder for folds in (None, 2, 4)}
    assert len(folders) == 3
    assert Run("table2", "demo", folds=None).folder.name == "demo"


@pytest.mark.parametrize("score_on", ["test", "validation"])
def test_folds_are_balanced_and_never_meet_the_held_out_images(score_on):
    ids = np.arange(1100)
    data = Bunch(name="", target_names=range(10), train_images=ids[:1000], test_images=ids[1000:])
    data.update(train_target=ids[:1000] % 10, test_target=ids[1000:] % 10)
    split = make_split(data, load_settings("table2", "demo"), score_on)
    assert_array_equal(split.target, split.images % 10)
    assert_array_equal(split.images[split.held_out], ids[1000:] if score_on == "test" else ids[700:1000])
    assert_array_equal(split.unlabelled, ids[: split.images[split.held_out][0]])
    assert len({frozenset(fold) for fold in split.folds}) == 3
    for fold in split.folds:
        assert_array_equal(np.bincount(split.target[np.unique(fold)]), 10)
        assert np.isin(split.images[fold], split.unlabelled).all()


def test_the_whole_split_learns_from_no_test_image():
    ids = np.arange(1100)
    data = Bunch(
        name="", train_images=ids[:1000], test_images=ids[1000:], train_target=-ids[:1000], test_target=-ids[1000:]
    )
    split = whole_split(data, load_settings("table5", "demo"))
    assert_array_equal(split.target, -split.images)
    assert_array_equal([split.unlabelled, split.images[split.folds[0]]], [ids[:600]] * 2)
    assert_array_equal(split.images[split.held_out], ids[1000:])
    split = whole_split(data, load_settings("vik_fields", "demo", n_train=None), "validation")
    assert_array_equal(split.unlabelled, ids[:700])
    assert_array_equal(split.images[split.held_out], ids[700:1000])


def test_jias_splits_keep_training_and_test_images_apart():
    ids = np.arange(1100)
    data = Bunch(name="", target_names=range(10), train_images=ids[:1000], test_images=ids[1000:])
    data.update(train_target=ids[:1000] % 10, test_target=ids[1000:] % 10, images=ids, target=ids % 10)
    split = shuffled(data, load_settings("jia_table1", "demo"))
    assert_array_equal(split.target, split.images % 10)
    assert_array_equal(split.images[split.test], ids[1000:])
    assert_array_equal(np.r_[split.images[split.fit], split.images[split.validation]], split.images[split.train])
    assert len(set(split.images[split.train]) & set(ids[:1000])) == 400

    split = class_splits(data, load_settings("jia_caltech", "demo"))
    assert_array_equal(split.target, np.array(split.images) % 10)
    assert len({frozenset(train) for train, _ in split.folds}) == 3
    for train, test in split.folds:
        assert_array_equal(np.sort(np.r_[train, test]), range(400))
        assert_array_equal(np.bincount(split.target[train]), 10)


def test_the_cache_returns_the_networks_features_and_keeps_nothing_unfinished(results, monkeypatch):
    split, folder = Run("table2", "demo").split("test"), results / "cache"
    network = VIKNetwork((8, 8, 8), n_patches=200, device="cpu", random_state=0)
    monkeypatch.setattr(cache, "_CHUNK_IMAGES", 100)
    encoded = cache.encode(network, split, folder)
    expected = network.fit(split.unlabelled).transform(split.images)
    assert_allclose(encoded.select("layer == 2"), expected[:, 32:64], rtol=1e-3, atol=1e-5)
    assert_array_equal(encoded.select("layer == 2", slice(150, 320)), encoded.select("layer == 2")[150:320])

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(VIKNetwork, "transform", interrupt)
    assert cache.encode(network, split, folder).folder == encoded.folder
    with pytest.raises(KeyboardInterrupt):
        cache.encode(network.set_params(random_state=1), split, folder)
    assert list(folder.iterdir()) == [encoded.folder]
