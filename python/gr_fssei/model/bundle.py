"""A model on disk: `model.safetensors` and `model.json`. Neither can hold code."""

import hashlib
import json
import os
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, Field, ValidationError, model_validator

from gr_fssei.core.calibration import Calibration
from gr_fssei.core.errors import ModelError, first_problem
from gr_fssei.core.strict import Strict
from gr_fssei.signals.analysis import window_of
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of, parse_profile

FORMAT_VERSION = 1
WEIGHTS_FILE = "model.safetensors"
CARD_FILE = "model.json"
PROJECTION = "projection"
"""The tensor that takes `z_spec` to the dimensions that are scored."""
SHIPPED = Path(__file__).parent / "shipped"
MAX_FILE_BYTES = 64 << 20
STRIDE = 6
_MAX_TOKENS = 32

_Width = Annotated[int, Field(gt=0, le=1024)]


class Architecture(Strict):
    window: Annotated[int, Field(gt=0, le=1 << 16)]
    stem: _Width = 32
    branch: _Width = 96
    pool: _Width = 4
    width: _Width = 64
    embedding: _Width = 32

    @classmethod
    def for_window(cls, window: int) -> Self:
        """With few enough tokens to stay small."""
        steps = window // STRIDE
        pools = [
            pool
            for pool in range(4, steps + 1)
            if steps % pool == 0 and steps // pool <= _MAX_TOKENS
        ]
        return cls(window=window, pool=min(pools, default=1))

    @model_validator(mode="after")
    def _whole_tokens(self) -> Self:
        if self.window % (STRIDE * self.pool):
            raise ValueError(f"window must be a multiple of {STRIDE * self.pool}")
        return self


class Provenance(Strict):
    """What training and calibration saw, so that an evaluation cannot call it unseen."""

    devices: list[str] = Field(default_factory=list)
    captures: dict[str, list[tuple[int, int]]] = Field(default_factory=dict)
    """Stretches of samples, by a digest of their recording."""


class Checkup(BaseModel):
    """One point of the training curves."""

    step: int
    training_loss: float | None
    training_accuracy: float | None
    validation_loss: float | None
    validation_accuracy: float | None


class ModelCard(Strict):
    """The contents of `model.json`."""

    format_version: int = FORMAT_VERSION
    conditioning: int
    architecture: Architecture
    profile: dict[str, Any]
    recipe: dict[str, Any]
    trained_on: str
    calibration: Calibration
    provenance: Provenance = Provenance()
    history: list[Checkup] = Field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    """A shipped model's name, or where a user's own came from."""
    shipped: bool
    files: dict[str, bytes]
    card: ModelCard
    profile: Profile
    tensors: dict[str, np.ndarray]
    digest: str


def load_model(name_or_folder: str | os.PathLike[str]) -> Model:
    """A shipped model by its name, or a user's own by its folder."""
    name = str(name_or_folder)
    return _shipped(name) if name in shipped_models() else _read(name, Path(name), shipped=False)


@cache
def _shipped(name: str) -> Model:
    return _read(name, SHIPPED / name, shipped=True)


def _read(name: str, folder: Path, shipped: bool) -> Model:
    files = {}
    for file in (CARD_FILE, WEIGHTS_FILE):
        path = folder / file
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise ModelError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB, so it is no model.")
            files[file] = path.read_bytes()
        except OSError as error:
            raise ModelError(
                f"{name} is not a model: {file} cannot be read ({error.strerror}). "
                f"Use {' or '.join(shipped_models())}, or a model's folder."
            ) from error
    return model_from_files(name, files, shipped)


def shipped_models() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{CARD_FILE}"))


def model_from_files(name: str, files: dict[str, bytes], shipped: bool = False) -> Model:
    card = _parse_card(name, files[CARD_FILE])
    profile = parse_profile(card.profile, f"The profile of the model {name}")
    family = family_of(profile)
    if card.conditioning != family.conditioning or card.architecture.window != window_of(profile):
        raise ModelError(
            f"The model {name} expects conditioning version {card.conditioning} of "
            f"{card.architecture.window} samples, and this gr-fssei has version "
            f"{family.conditioning} of {window_of(profile)}. Upgrade gr-fssei, or train the model "
            "again."
        )
    try:
        tensors = safetensors.numpy.load(files[WEIGHTS_FILE])
    except (safetensors.SafetensorError, KeyError) as error:
        raise ModelError(f"The weights of the model {name} are damaged: {error}.") from error
    projection = (card.architecture.embedding, card.calibration.dimensions - len(family.flaws))
    if (
        np.shape(tensors.get(PROJECTION, 0)) != projection
        or card.calibration.measured != len(family.flaws)
        or len(card.calibration.spreads) != len(family.modulations)
        or not all(np.isfinite(tensor).all() for tensor in tensors.values())
    ):
        raise ModelError(f"The weights of the model {name} do not go with its {CARD_FILE}.")
    digest = hashlib.sha256(files[CARD_FILE] + files[WEIGHTS_FILE]).hexdigest()
    return Model(name, shipped, files, card, profile, tensors, digest)


def _parse_card(name: str, text: bytes) -> ModelCard:
    try:
        fields = json.loads(text)
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ModelError(f"The model {name} has format {version}. Upgrade gr-fssei to read it.")
        return ModelCard.model_validate(fields)
    except ValidationError as error:
        raise ModelError(
            f"The {CARD_FILE} of {name} is invalid: {first_problem(error)}."
        ) from error
    except (ValueError, RecursionError) as error:
        raise ModelError(f"The {CARD_FILE} of {name} is not valid JSON: {error}.") from error


def check_destination(folder: Path, overwrite: bool) -> None:
    """Only a model is ever replaced, and only when that is asked for."""
    if folder.exists() and not folder.is_dir():
        raise ModelError(f"{folder} is a file. A model is a folder: choose another --out.")
    held = {path.name for path in folder.iterdir()} if folder.exists() else set()
    if not held <= {CARD_FILE, WEIGHTS_FILE}:
        raise ModelError(f"{folder} holds other files than a model's. Choose another --out.")
    if held and not overwrite:
        raise ModelError(f"{folder} already holds a model. Choose another --out, or add --force.")


def save_model(
    folder: Path, card: ModelCard, tensors: dict[str, np.ndarray], overwrite: bool = False
) -> None:
    """The folder appears whole or not at all."""
    folder = folder.resolve()
    check_destination(folder, overwrite)
    folder.parent.mkdir(parents=True, exist_ok=True)
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    files = {
        WEIGHTS_FILE: safetensors.numpy.save(contiguous),
        CARD_FILE: f"{card.model_dump_json(indent=1)}\n".encode(),
    }
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
        new = Path(scratch, "new")
        new.mkdir()
        for name, data in files.items():
            with (new / name).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        new.rename(folder)
