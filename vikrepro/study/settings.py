"""The profiles of params.yaml, read into typed settings that refuse what they do not know."""

from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from vikrepro.features import INVARIANCES


class Settings(BaseModel):
    """What every notebook reads. The section of the notebook's paper sets these, and its own may reset them."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    dataset: Literal["digits", "mixed_digits", "cifar10", "mnist", "caltech101", "stl10"]
    n_patches: PositiveInt
    n_validation: PositiveInt
    penalties: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]
    tolerance: PositiveFloat
    seed: NonNegativeInt
    device: Literal["auto", "cpu", "gpu"]

    @property
    def tuning_tolerance(self) -> float:
        """The tolerance of a fit that only ranks the penalties."""
        return 30 * self.tolerance


class HuiSettings(Settings):
    """Adds the network and the folds."""

    dataset: Literal["digits", "cifar10", "mnist", "stl10"]
    labels_per_class: PositiveInt
    folds: Annotated[int, Field(ge=2)]
    lower_sizes: tuple[PositiveInt, PositiveInt]
    size: PositiveInt
    n_components: tuple[PositiveInt | None, PositiveInt | None, PositiveInt | None]
    invariances: Annotated[tuple[str, ...], Field(min_length=1)]
    variance_floor: NonNegativeFloat = 0

    @field_validator("invariances", mode="before")
    @classmethod
    def _known_invariances(cls, value: Any) -> list[str]:
        names = [name.strip() for name in value.split(",")] if isinstance(value, str) else list(value)
        if not set(names) <= set(INVARIANCES) or len(set(names)) < len(names):
            raise ValueError(f"choose among {', '.join(INVARIANCES)}, each at most once")
        return names

    @property
    def network(self) -> dict[str, Any]:
        """The `VIKNetwork` arguments that these settings give."""
        return {
            "dictionary_sizes": (*self.lower_sizes, self.size),
            "n_patches": self.n_patches,
            "n_components": self.n_components,
            "invariances": self.invariances,
            "device": self.device,
            "random_state": self.seed,
        }


class TableSettings(HuiSettings):
    """Adds the size of the large base system, to which the tables compare VIK."""

    base_size: PositiveInt


class Table3Settings(TableSettings):
    """Adds the number of dictionary seeds, and the converted fractions between 0 and 1."""

    n_seeds: PositiveInt
    fractions: tuple[Annotated[float, Field(gt=0, lt=1)], ...]


class Table4Settings(TableSettings):
    """Adds the side to which images are reduced, the images that the dictionaries learn from, and the lasso."""

    image_side: Annotated[int, Field(ge=16)]
    learn_from: Literal["unlabelled", "training"]
    lasso_penalty: PositiveFloat


class WholeSettings(HuiSettings):
    """Adds how many training images a run with every label has: None for all."""

    n_train: PositiveInt | None


class Table5Settings(WholeSettings, TableSettings):
    """Every label, and the large base system."""


class LabelsSettings(WholeSettings):
    """Adds the smaller numbers of labels a class that are tried."""

    label_counts: Annotated[tuple[Annotated[int, Field(ge=5)], ...], Field(min_length=1)]


class SelectionSettings(WholeSettings):
    """Adds how many features grafting selects."""

    n_features: PositiveInt


class SteadySettings(HuiSettings):
    """Adds the preset, and how many images and directions its suppression uses."""

    preset: Literal["photos", "writing"]
    n_viewed: PositiveInt
    n_suppressed: PositiveInt

    @property
    def steady(self) -> dict[str, Any]:
        """The `preset` arguments that these settings give."""
        network = {name: value for name, value in self.network.items() if name != "invariances"}
        return {"name": self.preset, "n_images": self.n_viewed, "n_suppressed": self.n_suppressed, **network}


class AblationSettings(SteadySettings):
    """Adds the other sizes of the top dictionary that are tried."""

    other_sizes: tuple[PositiveInt, ...]


class BestSettings(SteadySettings, WholeSettings):
    """Adds the scoreboard ids of the runs on folds and on every label, and the anchors of a layer over whole images."""

    folds_id: str | None = None
    whole_id: str | None = None
    n_anchors: NonNegativeInt = 0
    image_side: Annotated[int, Field(ge=16)] | None = None


class JiaSettings(Settings):
    """Adds the dictionary's size, the patches' normalisation, and how many training images to use: None for all."""

    n_codes: PositiveInt
    n_train: PositiveInt | None
    normalisation: Literal["coates", "jia"]

    @property
    def features(self) -> dict[str, Any]:
        """The `PatchFeatures` arguments that these settings give."""
        return {
            "n_codes": self.n_codes,
            "n_patches": self.n_patches,
            "normalisation": self.normalisation,
            "device": self.device,
            "random_state": self.seed,
        }

    @property
    def classifier(self) -> dict[str, Any]:
        """The `ReceptiveFieldClassifier` arguments that these settings give."""
        return {"tol": self.tolerance, "verbose": False, "device": self.device, "random_state": self.seed}


class GraftingSettings(JiaSettings):
    """Adds the sizes of the smaller problems on which the active set and the L1,∞ norm are tried."""

    active_sizes: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]
    small_train: PositiveInt
    small_codes: PositiveInt
    sparsities: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]


class CodebookSettings(JiaSettings):
    """Adds the most features that "optimum-dim" may select. `n_codes` is the smallest dictionary."""

    max_features: PositiveInt


class CaltechSettings(JiaSettings):
    """Adds the splits, and the most test images of a class: None for all."""

    dataset: Literal["mixed_digits", "caltech101"]
    labels_per_class: PositiveInt
    tests_per_class: PositiveInt | None
    folds: Annotated[int, Field(ge=2)]


# In reading order: each notebook's shared section and its settings.
NOTEBOOKS: dict[str, tuple[str, type[Settings]]] = {
    "tour": ("shared", HuiSettings),
    "screening": ("shared", HuiSettings),
    "table2": ("shared", TableSettings),
    "table3": ("shared", Table3Settings),
    "jia_table1": ("jia", JiaSettings),
    "jia_grafting": ("jia", GraftingSettings),
    "jia_figure5": ("jia", CodebookSettings),
    "jia_table2": ("jia", JiaSettings),
    "jia_mnist": ("jia", JiaSettings),
    "jia_caltech": ("jia", CaltechSettings),
    "table4": ("shared", Table4Settings),
    "table5": ("shared", Table5Settings),
    "labels": ("shared", LabelsSettings),
    "mnist_control": ("shared", WholeSettings),
    "pooling": ("shared", WholeSettings),
    "sensitivity": ("shared", HuiSettings),
    "vik_fields": ("shared", SelectionSettings),
    "choice": ("shared", SelectionSettings),
    "choice_mnist": ("shared", SelectionSettings),
    "ablation": ("shared", AblationSettings),
    "best_cifar10": ("shared", BestSettings),
    "best_stl10": ("shared", BestSettings),
    "best_mnist": ("shared", BestSettings),
}


def project_root() -> Path:
    """Return the nearest folder with a params.yaml: Jupyter starts in notebooks/, and papermill where it is called."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "params.yaml").is_file():
            return folder
    raise FileNotFoundError("No params.yaml here or above. Run this from the vikrepro checkout.")


def read_profile(profile: str) -> dict[str, dict[str, Any]]:
    """Return a profile's sections."""
    profiles = yaml.safe_load((project_root() / "params.yaml").read_text(encoding="utf-8"))["profiles"]
    if profile not in profiles:
        raise ValueError(f"params.yaml has no profile {profile!r}. It has {', '.join(profiles)}.")
    if unknown := set(profiles[profile]) - {"shared", "jia", *NOTEBOOKS}:
        raise ValueError(f"The profile {profile!r} has sections for no notebook: {', '.join(sorted(unknown))}.")
    return profiles[profile]


def load_settings(notebook: str, profile: str, **overrides: Any) -> Settings:
    """Return a notebook's settings in a profile, with `overrides` on top."""
    if notebook not in NOTEBOOKS:
        raise ValueError(f"There are no settings for {notebook!r}, only for {', '.join(NOTEBOOKS)}.")
    sections, (shared, model) = read_profile(profile), NOTEBOOKS[notebook]
    return model.model_validate(sections.get(shared, {}) | sections.get(notebook, {}) | overrides)
