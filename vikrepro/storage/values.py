"""Estimators as JSON and arrays. Anything but a plain JSON value is {kind: content}, and only these kinds are built.

The kinds, and the names of parameters, attributes and fields, are the stored format: renaming one needs a migration.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from vikrepro.classify.receptive_fields import Stage
from vikrepro.features.invariances import Invariance, Transform, name_of
from vikrepro.features.jitter import Jitter
from vikrepro.features.layer import Field, Layer
from vikrepro.features.pooling import Pooling
from vikrepro.kernels import Floor

_ESTIMATOR_MODULES = {
    **dict.fromkeys(("VIKNetwork", "PatchFeatures", "SiftFeatures", "SteadyFeatures"), "vikrepro.features"),
    **dict.fromkeys(("L2SVM", "L2SVMCV", "ReceptiveFieldClassifier"), "vikrepro.classify"),
    **dict.fromkeys(("StandardScaler", "Normalizer"), "sklearn.preprocessing"),
    "Nystroem": "sklearn.kernel_approximation",
    "Pipeline": "sklearn.pipeline",
    "LogisticRegression": "sklearn.linear_model",
    "LinearSVC": "sklearn.svm",
}
_FIT_ONLY = ("invariances", "cv")  # parameters that may hold code, which a fitted model does without


@dataclass(frozen=True)
class NotStored:
    """Stands in a loaded model for a transform or a splitter of your own."""

    name: str

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(f"{self.name} is code, which `save` does not store. Give it to `set_params` to fit again.")

    split = get_n_splits = __call__


_RECORDS: dict[str, Any] = {
    kind.__name__: kind for kind in (Field, Floor, Invariance, Jitter, Layer, NotStored, Pooling, Stage, Transform)
}


def _estimator_class(name: str) -> Any:
    return getattr(import_module(_ESTIMATOR_MODULES[name]), name)


def _encode_estimator(model: BaseEstimator, arrays: dict[str, Any]) -> dict[str, Any]:
    name = type(model).__name__
    if name not in _ESTIMATOR_MODULES or type(model) is not _estimator_class(name):
        advice = "Of a search, save its `best_estimator_`."
        raise TypeError(f"`save` stores {', '.join(_ESTIMATOR_MODULES)}; not this {name}. {advice}")
    parameters = model.get_params(deep=False)
    fitted = {key: encode(value, arrays) for key, value in vars(model).items() if key not in parameters}
    parameters.pop("memory", None)  # a pipeline's cache of pickles
    if parameters.get("device") == "gpu":
        parameters["device"] = "auto"
    stored = {key: encode(value, arrays, fit_only=key in _FIT_ONLY) for key, value in parameters.items()}
    return {"class": name, "parameters": stored, "fitted": fitted}


def encode(value: Any, arrays: dict[str, Any], fit_only: bool = False) -> Any:
    """Return `value` as JSON, and add its numeric arrays to `arrays`."""

    def each(values: Any) -> list[Any]:
        return [encode(item, arrays, fit_only) for item in values]

    kind = type(value).__name__
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if _RECORDS.get(kind) is type(value):
        fields = value._asdict() if hasattr(value, "_asdict") else vars(value)
        return {kind: dict(zip(fields, each(fields.values()), strict=True))}
    if isinstance(value, np.ndarray | pd.Index | pd.Series):
        if np.asarray(value).dtype == object:
            return {"objects": each(value)}
        arrays[name := f"array{len(arrays)}"] = np.asarray(value)
        return {"array": name}
    if isinstance(value, list | tuple | range):
        return {"list" if isinstance(value, list) else "tuple": each(value)}
    if isinstance(value, dict):
        return {"dict": each(value.items())}
    if isinstance(value, pd.DataFrame):
        return {"table": each((name, value[name]) for name in value)}
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value).name
    if isinstance(value, np.random.RandomState):
        return {"random": each(value.get_state())}
    if fit_only:
        return encode(NotStored(name_of(value)), arrays)
    if isinstance(value, BaseEstimator):
        return {"estimator": _encode_estimator(value, arrays)}
    raise TypeError(f"`save` cannot store a {kind}.")


def _decode_estimator(content: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> BaseEstimator:
    kind = _estimator_class(content["class"])
    # A parameter that scikit-learn has since dropped no longer has an effect.
    known = set(kind._get_param_names()) - {"memory"}
    model = kind(**{key: decode(value, arrays) for key, value in content["parameters"].items() if key in known})
    for key, value in content["fitted"].items():
        if key.startswith("__") or not (key.startswith("_") or key.endswith("_")):
            raise ValueError(f"{key!r} is not a fitted attribute")
        vars(model)[key] = decode(value, arrays)
    return model


def decode(stored: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """Return the value that `encode` was given."""
    if not isinstance(stored, dict):
        return stored
    ((kind, content),) = stored.items()
    if kind == "array":
        return arrays[content]
    if kind == "estimator":
        return _decode_estimator(content, arrays)
    if kind in _RECORDS:
        return _RECORDS[kind](**{name: decode(value, arrays) for name, value in content.items()})
    items = [decode(item, arrays) for item in content]
    if kind == "random":
        random = np.random.RandomState()
        random.set_state(tuple(items))
        return random
    builders: dict[str, Any] = {
        "list": list,
        "tuple": tuple,
        "dict": dict,
        "objects": lambda values: np.array(values, object),
        "table": lambda columns: pd.DataFrame(dict(columns)),
    }
    return builders[kind](items)
