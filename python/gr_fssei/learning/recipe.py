"""Recipes: YAML files that say how a model is trained."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from gr_fssei.core.errors import UsageError, first_problem
from gr_fssei.core.strict import Strict
from gr_fssei.core.yaml_files import read_yaml

SHIPPED_RECIPES = {path.stem: path for path in sorted(Path(__file__).parent.glob("recipes/*.yml"))}

_Values = Annotated[list[float], Field(min_length=1, max_length=16)]


class Schedule(Strict):
    """The episodes and the optimiser."""

    steps: PositiveInt
    episodes: PositiveInt
    ways: Annotated[int, Field(ge=2)]
    shots: PositiveInt
    queries: PositiveInt
    temperature: PositiveFloat
    orthogonality: NonNegativeFloat
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    validate_every: PositiveInt
    patience: PositiveInt
    seed: NonNegativeInt


class Impairments(Strict):
    copies: Annotated[int, Field(ge=1, le=32)]
    multipath_s: PositiveFloat
    drift_ppm: NonNegativeFloat
    image_drift: NonNegativeFloat
    leak_drift: NonNegativeFloat
    receiver_image: NonNegativeFloat
    level_db: NonNegativeFloat
    extra_noise_db: NonNegativeFloat


class Grid(Strict):
    cfo_hz: _Values
    snr_db: _Values
    iq_gain_percent: _Values
    iq_phase_deg: _Values


class Recipe(Schedule):
    base: str
    raw_window: Annotated[int, Field(ge=96, le=60_000, multiple_of=24)] | None
    from_scratch: bool
    split_by: Literal["device", "time"]
    cap: PositiveInt
    across_sessions: bool
    blend: Annotated[float, Field(ge=0, le=1)]
    impairments: Impairments | None
    grid: Grid | None

    @model_validator(mode="after")
    def _fits_the_input(self) -> Self:
        if self.raw_window and (self.impairments or self.blend or not self.from_scratch):
            raise ValueError("a raw_window needs from_scratch, and neither impairments nor blend")
        if self.grid and not self.raw_window:
            raise ValueError("a grid needs a raw_window")
        return self


def load_recipe(name_or_path: str | os.PathLike[str], **changes: Any) -> Recipe:
    """A shipped recipe by its name, or a user's own by its path. Changes of None are ignored."""
    path = SHIPPED_RECIPES.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise UsageError(
            f"{name_or_path} is not a recipe. Use {' or '.join(SHIPPED_RECIPES)}, or the path of a "
            "YAML file."
        )
    own = read_yaml(path, UsageError)
    if not isinstance(own, dict) or str(own.get("base", "default")) not in SHIPPED_RECIPES:
        raise UsageError(
            f"{path} must be keys and values, with a base of {' or '.join(SHIPPED_RECIPES)}."
        )
    fields = read_yaml(SHIPPED_RECIPES[own.get("base", "default")], UsageError)
    for key, value in (
        own | {key: value for key, value in changes.items() if value is not None}
    ).items():
        nested = isinstance(value, dict) and isinstance(fields.get(key), dict)
        fields[key] = fields[key] | value if nested else value
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        raise UsageError(
            f"The recipe {name_or_path} is not valid: {first_problem(error)}."
        ) from error
