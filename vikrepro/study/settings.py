"""The profiles of params.yaml, read into typed settings that refuse what they do not know."""

from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from vikrepro.features import INVARIANCES


class Settings(BaseModel):
    """What every notebook reads. A profile's `shared` section sets these, and a notebook's section may reset them."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    dataset: Literal["digits", "cifar10"]
    labels_per_class: PositiveInt
    folds: Annotated[int, Field(ge=2)]
    n_validation: PositiveInt
    lower_sizes: tuple[PositiveInt, PositiveInt]
    size: PositiveInt
    n_patches: PositiveInt
    n_components: tuple[PositiveInt | None, PositiveInt | None, PositiveInt | None]
    invariances: Annotated[tuple[str, ...], Field(min_length=1)]
    penalties: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]
    tolerance: PositiveFloat
    seed: NonNegativeInt
    device: Literal["auto", "cpu", "gpu"]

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


class TableSettings(Settings):
    """Adds the size of the large base system, to which the tables compare VIK."""

    base_size: PositiveInt


class Table3Settings(TableSettings):
    """Adds the number of dictionary seeds, and the converted fractions between 0 and 1."""

    n_seeds: PositiveInt
    fractions: tuple[Annotated[float, Field(gt=0, lt=1)], ...]


_MODELS: dict[str, type[Settings]] = {
    "tour": Settings,
    "screening": Settings,
    "table2": TableSettings,
    "table3": Table3Settings,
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
    if unknown := set(profiles[profile]) - {"shared", *_MODELS}:
        raise ValueError(f"The profile {profile!r} has sections for no notebook: {', '.join(sorted(unknown))}.")
    return profiles[profile]


def load_settings(notebook: str, profile: str, **overrides: Any) -> Settings:
    """Return a notebook's settings in a profile, with `overrides` on top."""
    sections = read_profile(profile)
    return _MODELS[notebook].model_validate(sections["shared"] | sections.get(notebook, {}) | overrides)
