"""A gallery together with its model: keeping the prototypes current, and changing the model."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gr_fssei.core.burst import Burst, Floats, Indices
from gr_fssei.core.calibration import Calibration
from gr_fssei.core.defaults import COMPUTE, Compute
from gr_fssei.core.errors import GalleryError, UsageError
from gr_fssei.core.units import format_hertz
from gr_fssei.gallery import prototypes, store
from gr_fssei.gallery.addresses import read_addresses
from gr_fssei.gallery.bursts import read_bursts
from gr_fssei.gallery.prototypes import Fingerprints, Prototypes, make_prototypes
from gr_fssei.gallery.receivers import Receiver, read_receivers
from gr_fssei.gallery.schema import GalleryReadOnlyError, transaction
from gr_fssei.gallery.scoring import Scorer
from gr_fssei.gallery.store import Gallery, Setup
from gr_fssei.model.bundle import Model, load_model, model_from_files
from gr_fssei.pipeline.fingerprint import Fingerprinter
from gr_fssei.signals.analysis import analyse
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import (
    SHIPPED_PROFILES,
    family_of,
    is_profile_file,
    load_profile,
    parse_profile,
)

PathLike = str | os.PathLike[str]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Method:
    """How a gallery's bursts are found and fingerprinted."""

    profile: Profile
    model: Model
    compute: Compute

    @classmethod
    def chosen(cls, profile: PathLike | None, model: PathLike | None, compute: Compute) -> "Method":
        """From `--profile` or `--model`."""
        if model is not None and profile is None:
            if is_profile_file(model):
                return cls.chosen(model, None, compute)
            loaded = load_model(model)
            return cls(loaded.profile, loaded, compute)
        if profile is None or model is not None:
            raise UsageError(
                f"Give either --profile ({' or '.join(SHIPPED_PROFILES)}) or --model, to say what "
                "kind of signal the gallery holds."
            )
        chosen = load_profile(profile)
        if chosen.raw_window is not None:
            raise UsageError(
                f"{profile} has a raw_window, so it needs a model trained for it. Give that with "
                "--model."
            )
        if str(profile) not in SHIPPED_PROFILES:
            _log.warning(
                "%s has no model of its own, so it takes the %s one.", profile, chosen.family
            )
        return cls(chosen, load_model(chosen.family), compute)

    @classmethod
    def stored(cls, gallery: Gallery, setup: Setup, compute: Compute) -> "Method":
        profile = parse_profile(setup.profile, f"The profile in {gallery.path}")
        if setup.model_files:
            return cls(profile, model_from_files(setup.model, setup.model_files), compute)
        return cls(profile, load_model(setup.model), compute)

    @property
    def setup(self) -> Setup:
        files = {} if self.model.shipped else self.model.files
        return Setup(self.profile.model_dump(mode="json"), self.model.name, files)

    @property
    def stamp(self) -> str:
        """Of all that a prototype depends on."""
        conditioning = family_of(self.profile).conditioning
        parts = (
            self.model.digest,
            self.profile.model_dump_json(),
            conditioning,
            prototypes.VERSION,
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    @cached_property
    def fingerprinter(self) -> Fingerprinter:
        return Fingerprinter(self.model, self.compute)

    @property
    def calibration(self) -> Calibration:
        return self.model.card.calibration

    def fingerprints(self, bursts: Sequence[Burst], offsets_ppm: Floats) -> Fingerprints:
        analysis = analyse(self.profile, bursts)
        return self.fingerprinter.fingerprints(analysis).less_offsets(offsets_ppm)

    def prototype(self, database: sqlite3.Connection, device: int) -> Prototypes:
        bursts, captures, offsets = read_bursts(database, device)
        return make_prototypes(self.fingerprints(bursts, offsets), captures, self.calibration)

    def refresh(self, database: sqlite3.Connection, changed: frozenset[int] = frozenset()) -> None:
        """Make the prototypes of changed devices again, and all of them if the stamp is stale."""
        stale = store.read_setting(database, "stamp") != self.stamp
        for device in [row[0] for row in store.list_devices(database)] if stale else changed:
            store.write_prototype(database, device, self.prototype(database, device).to_bytes())
        store.write_setting(database, "stamp", self.stamp)


@dataclass(frozen=True)
class Snapshot:
    """A gallery at one moment."""

    revision: str
    method: Method
    ids: list[int]
    names: list[str]
    prototypes: Prototypes
    owners: Indices
    """Each look's device, as a place in `names`."""
    shifts: Floats
    """How far each look's measurements have adapted, or NaN."""
    receivers: dict[str, Receiver]
    addresses: dict[str, str]

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.prototypes, self.method.calibration)

    def neighbour(self, device: int) -> tuple[str, float] | None:
        """The closest device, and the share of this one's bursts expected to be nearer to it."""
        others = self.owners != device
        pairs = [self.scorer.neighbour(look, others) for look in np.flatnonzero(~others)]
        closest = max(filter(None, pairs), key=lambda pair: pair[1], default=None)
        return closest and (self.names[self.owners[closest[0]]], closest[1])


def profile_of(gallery: Gallery) -> Profile:
    return parse_profile(gallery.setup().profile, f"The profile in {gallery.path}")


def take_snapshot(gallery: Gallery, compute: Compute) -> Snapshot:
    with transaction(gallery.path) as database:
        method = Method.stored(gallery, store.read_setup(database), compute)
        if store.read_setting(database, "stamp") == method.stamp:
            return snapshot_of(database, method)
    _log.warning(
        "The model has changed, so the prototypes in %s are being made again.", gallery.path
    )
    try:
        with gallery.changing() as database:
            method = Method.stored(gallery, store.read_setup(database), compute)
            method.refresh(database)
            return snapshot_of(database, method)
    except GalleryReadOnlyError:
        with transaction(gallery.path) as database:
            return snapshot_of(database, method, cached=False)


def snapshot_of(database: sqlite3.Connection, method: Method, cached: bool = True) -> Snapshot:
    devices, calibration = store.list_devices(database), method.calibration
    stored = [
        data if cached else method.prototype(database, key).to_bytes()
        for key, _, data, _ in devices
    ]
    prototypes = Prototypes.from_bytes(b"".join(stored), calibration.dimensions)
    looks = np.array([len(data) for data in stored], np.int64) // prototypes.rows.strides[0]
    shifts = np.full((len(prototypes), calibration.measured), np.nan)
    for (*_, adapted), end, count in zip(devices, looks.cumsum(), looks, strict=True):
        if adapted and cached:
            shifts[end - count : end] = np.frombuffer(adapted, "<f8").reshape(count, -1)
    return Snapshot(
        store.read_setting(database, "revision"),
        method,
        [row[0] for row in devices],
        [row[1] for row in devices],
        prototypes,
        np.repeat(np.arange(len(devices)), looks),
        shifts,
        read_receivers(database),
        read_addresses(database),
    )


def migrate(
    gallery: PathLike,
    *,
    model: PathLike | None = None,
    profile: PathLike | None = None,
    compute: Compute = COMPUTE,
) -> None:
    """Move a gallery to another model, making its prototypes again from the bursts it keeps."""
    target = Method.chosen(profile, model, compute)
    opened = Gallery(gallery)
    with opened.changing() as database:
        old = parse_profile(store.read_setup(database).profile, f"The profile in {opened.path}")
        if target.profile.family != old.family:
            raise GalleryError(
                f"{opened.path} holds {old.family} bursts, and the model {target.model.name} "
                f"is for {target.profile.family}. Choose a {old.family} model."
            )
        if target.profile.sample_rate not in (None, old.sample_rate):
            raise GalleryError(
                f"{opened.path} holds bursts at {format_hertz(old.sample_rate or 0, 'S/s')}, "
                f"and the new profile works at "
                f"{format_hertz(target.profile.sample_rate or 0, 'S/s')}. "
                "Enrol the recordings into a new gallery."
            )
        if target.profile.raw_window not in (None, old.raw_window):
            raise GalleryError(
                f"{opened.path} did not keep the {target.profile.raw_window} samples around each "
                "burst that this model is fed. Enrol the recordings into a new gallery."
            )
        kept = {"sample_rate": old.sample_rate, "carrier": old.carrier, "band": old.band}
        method = Method(target.profile.model_copy(update=kept), target.model, compute)
        store.write_setup(database, method.setup)
        method.refresh(database)
