"""Teaching a gallery the devices in some recordings."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from gr_fssei.core.burst import Sighting
from gr_fssei.core.defaults import COMPUTE, Compute
from gr_fssei.core.errors import GalleryError, RecordingError, UsageError
from gr_fssei.gallery import store
from gr_fssei.gallery.bursts import Capture, add_capture, apply_cap, quotas
from gr_fssei.gallery.prototypes import Prototypes
from gr_fssei.gallery.receivers import offset_of, read_receivers
from gr_fssei.gallery.store import Gallery
from gr_fssei.pipeline.detection import find_bursts, in_batches, reasons_unusable, tuned_like
from gr_fssei.pipeline.galleries import Method, PathLike, snapshot_of
from gr_fssei.pipeline.sifting import sift
from gr_fssei.recordings.labels import fixed_label, labeller
from gr_fssei.recordings.recording import Hints
from gr_fssei.recordings.sources import Sources, open_recordings
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of

_LOOK_ALIKE = 0.01  # the expected confusion from which a neighbour is reported
_OVER_THE_CAP = "over the cap for one device"


@dataclass
class Enrolled:
    """What one call did for one device. `device` is None for bursts that had no label."""

    device: str | None
    taken: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    """How many bursts, by reason."""
    bursts: int = 0
    """How many the gallery now keeps."""
    empty_sources: list[str] = field(default_factory=list)
    """Recordings of the device in which no burst was found."""
    unlike_sources: list[str] = field(default_factory=list)
    """Recordings that were taken, although they do not resemble the device's others."""
    looks_like: str | None = None
    """Another device of the gallery that it may be confused with."""
    confusion: float | None = None
    """The share of its bursts that are expected to be nearer to that one."""


@dataclass(frozen=True, slots=True)
class Heard:
    """The bursts of one source."""

    name: str
    receiver: str | None
    sightings: Iterable[Sighting]
    label_of: Callable[[int, int], str | None]
    """The device that sent between two offsets."""
    length: int = 0


@dataclass(slots=True)
class _Harvest:
    """One device's usable bursts so far, kept apart by modulation."""

    report: Enrolled
    captures: defaultdict[int, list[Capture]] = field(default_factory=lambda: defaultdict(list))
    seen: Counter[int] = field(default_factory=Counter)
    bands: defaultdict[int, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    foreign: int = 0

    def add(
        self, recording: Heard, sighting: Sighting, modulation: int, band: np.ndarray, cap: int
    ) -> None:
        captures = self.captures[modulation]
        if not captures or captures[-1].source != recording.name:
            # Thinning as it goes keeps memory at two caps a device, however many recordings come.
            for capture, count in zip(
                captures, quotas([len(c.sightings) for c in captures], cap), strict=True
            ):
                del capture.sightings[count:]
            captures[:] = [capture for capture in captures if capture.sightings]
            captures.append(Capture(recording.name, recording.receiver, 0.0, []))
        self.seen[modulation] += 1
        if len(captures[-1].sightings) < cap:
            captures[-1].sightings.append(sighting)
            self.bands[modulation].append(band)

    @property
    def modulation(self) -> int:
        return self.seen.most_common(1)[0][0]


def enroll(
    gallery: PathLike,
    sources: Sources,
    *,
    name: str | None = None,
    labels: str | None = None,
    profile: PathLike | None = None,
    model: PathLike | None = None,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    format: str | None = None,
    carrier: float | None = None,
    receiver: str | None = None,
    compute: Compute = COMPUTE,
) -> list[Enrolled]:
    """Add one device (`name`) or many (`labels`). The gallery takes all of it, or none."""
    if (name is None) == (labels is None):
        raise UsageError("Give either --name for one device, or --labels for many.")
    if name is not None:
        store.check_name(name)
    method = enrolment_method(gallery, profile, model, compute)
    recordings = list(open_recordings(sources, Hints(sample_rate, center_frequency, format)))
    if not recordings:
        raise UsageError("Give at least one recording to enrol.")
    label = fixed_label(str(name)) if labels is None else labeller(labels, among=recordings)
    if not Gallery(gallery).exists():
        method = replace(method, profile=tuned_like(method.profile, recordings[0], carrier))
    heard = (
        Heard(
            r.name,
            receiver or r.receiver,
            find_bursts(r, method.profile, carrier),
            label(r),
            r.length,
        )
        for r in recordings
    )
    return enroll_heard(gallery, method, heard)


def enrolment_method(
    gallery: PathLike, profile: PathLike | None, model: PathLike | None, compute: Compute
) -> Method:
    opened = Gallery(gallery)
    if opened.exists():
        return _method_of(opened, profile, model, compute)
    return Method.chosen(profile, model, compute)


def enroll_heard(gallery: PathLike, method: Method, sources: Iterable[Heard]) -> list[Enrolled]:
    """Add bursts that were found with `method`, whose rate and carrier are settled."""
    opened, compute = Gallery(gallery), method.compute
    new = not opened.exists()
    harvests = _harvest(sources, method.profile)
    usable = [harvest for harvest in harvests.values() if harvest.report.device is not None]
    if not usable:
        raise RecordingError(f"The sources have no labelled {method.profile.name} bursts to enrol.")
    for harvest in usable:
        if not harvest.seen:
            raise _nothing_to_enrol(harvest.report, method.profile)
    if method.profile.band is None:
        method = replace(method, profile=_with_band(method.profile, usable))
    method.fingerprinter  # noqa: B018  A missing card or a bad model must fail before a file is made.

    if new:  # a capture that is refused must leave no file behind
        for harvest in usable:
            _sift(harvest, harvest.modulation, method, None)

    with opened.changing(create=new) as database:
        if new:
            store.write_setup(database, method.setup)
        elif Method.stored(opened, store.read_setup(database), compute).stamp != method.stamp:
            raise GalleryError(f"{opened.path} moved to another model meanwhile. Enrol again.")
        method.refresh(database)
        devices = [_store(database, harvest, method, sifted=new) for harvest in usable]
        method.refresh(database, frozenset(devices))
        snapshot = snapshot_of(database, method)
    places = {device: place for place, device in enumerate(snapshot.ids)}
    for harvest, device in zip(usable, devices, strict=True):
        neighbour = snapshot.neighbour(places[device])
        if neighbour and neighbour[1] >= _LOOK_ALIKE:
            harvest.report.looks_like, harvest.report.confusion = (
                neighbour[0],
                round(neighbour[1], 3),
            )
    return [harvest.report for harvest in harvests.values()]


def _method_of(
    gallery: Gallery, profile: PathLike | None, model: PathLike | None, compute: Compute
) -> Method:
    """An existing gallery's method. Naming it again is harmless, and naming another is refused."""
    method = Method.stored(gallery, gallery.setup(), compute)
    if profile is not None or model is not None:
        asked = Method.chosen(profile, model, compute)
        resolved = {"sample_rate", "carrier", "band"}
        stated = asked.profile.model_dump(
            exclude={key for key in resolved if getattr(asked.profile, key) is None}
        )
        same_model = model is None or asked.model.digest == method.model.digest
        if not (same_model and stated.items() <= method.profile.model_dump().items()):
            raise GalleryError(
                f"{gallery.path} uses the profile {method.profile.name} and the model "
                f"{method.model.name}. Leave out --profile and --model, "
                "or use `fssei gallery migrate`."
            )
    return method


def _with_band(profile: Profile, harvests: list[_Harvest]) -> Profile:
    edges = np.array([np.median(harvest.bands[harvest.modulation], axis=0) for harvest in harvests])
    limit = (profile.sample_rate or 0) // 2
    band = np.clip([np.floor(edges.min()), np.ceil(edges.max())], -limit, limit)
    return profile.model_copy(update={"band": tuple(band.tolist())})


def _harvest(sources: Iterable[Heard], profile: Profile) -> dict[str | None, _Harvest]:
    family = family_of(profile)
    harvests: dict[str | None, _Harvest] = {}

    def harvest_of(device: str | None) -> _Harvest:
        if device not in harvests:
            if device is not None:
                store.check_name(device)
            harvests[device] = _Harvest(Enrolled(device))
        return harvests[device]

    for recording in sources:
        label_of, empty = recording.label_of, True
        for batch in in_batches(recording.sightings):
            empty = False
            analysis = family.analyse([sighting.burst for sighting in batch])
            for row, reason in enumerate(reasons_unusable(batch, analysis, profile)):
                device = label_of(batch[row].start_offset, batch[row].end_offset)
                if device is None or reason:
                    harvest_of(device).report.left_out[reason or "no label"] += 1
                else:
                    modulation, band = int(analysis.modulations[row]), analysis.band_hz[row]
                    harvest_of(device).add(
                        recording, batch[row], modulation, band, family.bursts_per_device
                    )
        if empty:
            harvest_of(label_of(0, recording.length)).report.empty_sources.append(recording.name)
    return harvests


def _nothing_to_enrol(report: Enrolled, profile: Profile) -> RecordingError:
    if report.left_out:
        why = ", ".join(f"{count} {reason}" for reason, count in report.left_out.items())
        return RecordingError(
            f"No burst of {report.device} is fit to enrol ({why}). Record it again."
        )
    return RecordingError(
        f"{report.empty_sources[0]} has no {profile.name} bursts to enrol. Check the profile, "
        "the rate and the tuning with `fssei detect`."
    )


def _sift(harvest: _Harvest, modulation: int, method: Method, enrolled: Prototypes | None) -> None:
    """Leaves out the bursts of other transmitters."""
    captures = harvest.captures[modulation]
    owners = np.repeat(np.arange(len(captures)), [len(c.sightings) for c in captures])
    bursts = method.fingerprints(
        [sighting.burst for capture in captures for sighting in capture.sightings],
        np.array([capture.offset_ppm for capture in captures])[owners],
    )
    sources = [capture.source for capture in captures]
    own, unlike = sift(bursts, owners, sources, method.calibration, enrolled)
    harvest.report.unlike_sources = [sources[index] for index in unlike]
    harvest.foreign = int(np.sum(~own))
    for index, capture in enumerate(captures):
        capture.sightings = list(compress(capture.sightings, own[owners == index]))


def _store(database: sqlite3.Connection, harvest: _Harvest, method: Method, sifted: bool) -> int:
    family, report = family_of(method.profile), harvest.report
    device = store.add_device(database, str(report.device))
    before = store.read_prototype(database, device)
    enrolled = Prototypes.from_bytes(before, method.calibration.dimensions) if before else None
    modulation = int(enrolled.modulations[0]) if enrolled else harvest.modulation
    if modulation not in harvest.seen:
        raise GalleryError(
            f"{report.device} is enrolled as {family.modulations[modulation]}, "
            f"and these bursts are {family.modulations[harvest.modulation]}. "
            "Enrol them under another name."
        )
    receivers = read_receivers(database)
    for capture in harvest.captures[modulation]:
        capture.offset_ppm = offset_of(receivers, capture.receiver)
    if not sifted:
        _sift(harvest, modulation, method, enrolled)
    added, repeats = [], 0
    for capture in harvest.captures[modulation]:
        capture_id, owners = add_capture(database, device, capture)
        if others := set(owners) - {device}:
            owner = next(name for key, name, *_ in store.list_devices(database) if key in others)
            raise GalleryError(
                f"{capture.source} is already enrolled as {owner}, so it cannot also be "
                f"{report.device}. Rename or remove {owner} first."
            )
        added.append(capture_id)
        repeats += len(owners)
    kept = apply_cap(database, device, family.bursts_per_device)
    report.taken, report.bursts = sum(kept[capture] for capture in added), sum(kept.values())
    report.left_out += Counter(
        {
            "of another modulation": harvest.seen.total() - harvest.seen[modulation],
            "of another transmitter": harvest.foreign,
            "already enrolled": repeats,
            _OVER_THE_CAP: harvest.seen[modulation] - harvest.foreign - repeats - report.taken,
        }
    )
    return device
