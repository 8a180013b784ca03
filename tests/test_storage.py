"""`save` and `load`. `fixtures/` holds files that a release wrote, which every later one must read."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import LinearSVC

from vikrepro import L2SVM, L2SVMCV, PatchFeatures, ReceptiveFieldClassifier, SiftFeatures, VIKNetwork, load, save
from vikrepro.features import Invariance
from vikrepro.features.invariances import rotation

FIXTURES, LABELS = Path(__file__).parent / "fixtures", np.array(["ant", "猫", "bee"] * 4)


def darker(patches):
    return patches**2


def pipelines():
    invariances = ["mirror", darker, Invariance("tilt", [rotation(10), lambda patches: patches / 2])]
    network = VIKNetwork((6, 8, 9), n_patches=200, invariances=invariances, random_state=0)
    patches = PatchFeatures(5, patch_size=3, pooling="max", n_patches=200, dtype=np.float16, random_state=0)
    sift = SiftFeatures(4, grid=1, n_descriptors=50, random_state=np.random.RandomState(0))
    return {
        "network": make_pipeline(network, StandardScaler(), L2SVMCV((0.1, 1), cv=KFold(2))),
        "fields": make_pipeline(patches, ReceptiveFieldClassifier(2, 6, checkpoints=[3])),
        "sift": make_pipeline(sift, Normalizer(), "passthrough", L2SVM()),
        "logistic": make_pipeline(clone(patches).set_params(code="threshold", dtype="auto"), LogisticRegression()),
        "liblinear": make_pipeline(clone(network).set_params(code="lasso"), LinearSVC()),
    }


@pytest.mark.parametrize("labels", [LABELS, pd.Series(LABELS), np.arange(12) % 2 == 0], ids=["str", "pandas", "bool"])
@pytest.mark.parametrize("name", pipelines())
def test_a_loaded_pipeline_is_the_saved_one(images, tmp_path, name, labels):
    model = pipelines()[name].fit(images, labels)
    save(model, tmp_path / "model")
    save(load(tmp_path / "model"), tmp_path / "model")
    loaded = load(str(tmp_path / "model"))
    assert_array_equal(loaded.decision_function(images), model.decision_function(images))
    assert_array_equal(loaded.predict(images), model.predict(images))
    for ours, theirs in zip(loaded, model, strict=True):
        assert ours == "passthrough" or vars(ours).keys() == vars(theirs).keys()
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize("name", pipelines())
def test_version_1_files_still_open(images, name):
    with np.load(FIXTURES / "version1-scores.npz") as expected:
        model = load(FIXTURES / f"version1-{name}.npz")
        model.set_params(**{key: "cpu" for key in model.get_params() if key.endswith("__device")})
        assert_allclose(model.decision_function(expected["images"]), expected[name], atol=5e-3)
    assert model.classes_.tolist() == ["ant", "bee", "猫"]


def test_tables_survive_and_a_missing_transform_is_named_on_refitting(images, tmp_path):
    model = pipelines()["network"].fit(images, LABELS)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded[0].columns_, model[0].columns_)
    assert loaded[-1].cv_accuracies_ == model[-1].cv_accuracies_
    with pytest.raises(ValueError, match="darker is code"):
        clone(loaded[0]).fit(images)
    with pytest.raises(ValueError, match="KFold is code"):
        loaded[-1].fit(np.eye(12), LABELS)


@pytest.mark.parametrize("device", ["gpu", "emulated gpu"], indirect=True)
def test_a_model_saved_on_a_gpu_loads_on_a_cpu(device, images, tmp_path, monkeypatch):
    fitted = PatchFeatures(8, n_patches=100, n_iterations=2, device=device).fit(images)
    save(fitted, tmp_path / "model")
    expected = fitted.transform(images[:2])
    monkeypatch.setattr("vikrepro.kernels._why_no_gpu", lambda: "there is none")
    assert_allclose(load(tmp_path / "model").transform(images[:2]), expected, atol=2e-2)


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    path, model = tmp_path / "model", L2SVM().fit(np.eye(12), LABELS)
    path.write_bytes(b"earlier")
    path.chmod(0o600)
    with pytest.raises(NotFittedError):
        save(L2SVM(), path)
    with pytest.raises(TypeError, match="best_estimator_"):
        save(GridSearchCV(L2SVM(), {"alpha": [1]}, cv=2).fit(np.eye(12), LABELS), path)
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            save(model, path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]
    save(model, path)
    assert path.stat().st_mode & 0o777 == 0o600


def rewritten(path, edit):
    with np.load(FIXTURES / "version1-network.npz") as stored:
        arrays = dict(stored)
    manifest = edit(arrays.pop("manifest").tobytes().decode(), arrays)
    np.savez(path, manifest=np.frombuffer(manifest.encode(), np.uint8), **arrays)
    return path


def spoil_runs(manifest, arrays):
    next(array for array in arrays.values() if array.dtype == np.int32)[0, 1] = 10**6
    return manifest


def add_pickle(manifest, arrays):
    arrays["array0"] = np.array([print], object)
    return manifest


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest, _: json.dumps(json.loads(manifest) | {"version": 2}), "Upgrade vikrepro"),
        (lambda manifest, _: manifest.replace('"StandardScaler"', '"FunctionTransformer"'), "FunctionTransformer"),
        (lambda manifest, _: manifest.replace('"alpha_"', '"__class__"'), "__class__"),
        (spoil_runs, "do not fit"),
        (add_pickle, "allow_pickle"),
    ],
)
def test_an_altered_file_is_refused(tmp_path, edit, message):
    with pytest.raises(ValueError, match=message):
        load(rewritten(tmp_path / "model.npz", edit))


def test_a_damaged_file_is_refused_by_name(tmp_path):
    whole = (FIXTURES / "version1-network.npz").read_bytes()
    flipped = whole[:3000] + bytes([whole[3000] ^ 1]) + whole[3001:]
    for content in (b"", whole[:-100], flipped, pickle.dumps(L2SVM())):
        (tmp_path / "broken").write_bytes(content)
        with pytest.raises(ValueError, match="broken is not a whole vikrepro model"):
            load(tmp_path / "broken")
