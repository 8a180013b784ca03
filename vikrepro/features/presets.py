"""The most accurate systems that we have found, by name."""

from typing import Any

from vikrepro.features.jitter import Jitter
from vikrepro.features.network import VIKNetwork
from vikrepro.features.steady import SteadyFeatures

# For each name: the arguments of its network, and of its `SteadyFeatures`.
PRESETS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "photos": (
        {
            "dictionary_sizes": (200, 400, 8192),
            "n_components": (None, 96, 384),
            "sides": (5, 9, 17),
            "padding": 4,
            "saturation": 0.25,
            "zca_epsilons": (0.03, 3.0, 3.0),
            "threshold": 0.7,
        },
        {"mirror": True, "jitter": Jitter()},
    ),
    "writing": (
        {
            "dictionary_sizes": (100, 300, 6144),
            "n_components": (None, 64, 256),
            "sides": (7, 11, 19),
            "padding": 3,
            "zca_epsilons": (0.3, 1.0, 1.0),
            "threshold": 0.7,
        },
        {
            "mirror": False,
            "straighten": True,
            "jitter": Jitter(0.2, 0.2, shift=0.06, rotation=12, shear=0.2, lighting=0, hue=0, grey=0),
        },
    ),
}


def preset(name: str, *, n_images: int = 5000, n_suppressed: int = 1024, **changes: Any) -> SteadyFeatures:
    """Return an unfitted transformer, to be followed by a linear classifier.

    Parameters
    ----------
    name : "photos" or "writing"
        "photos" suits classes that survive a mirror, a close crop and a change of colour. "writing" uses none of these,
        and suits one mark on plain paper.
    n_images, n_suppressed : int
        The `n_images` and `n_components` of `SteadyFeatures`.
    **changes
        Arguments of its `VIKNetwork`, such as `dictionary_sizes`, `n_patches`, `device` and `random_state`.
    """
    if name not in PRESETS:
        raise ValueError(f"The presets are {' and '.join(PRESETS)}; not {name!r}.")
    arguments, views = PRESETS[name]
    network = VIKNetwork(invariances=(), soft_pooling=True, n_patches=200_000).set_params(**arguments | changes)
    seed = network.random_state
    return SteadyFeatures(network, **views, n_images=n_images, n_components=n_suppressed, random_state=seed)
