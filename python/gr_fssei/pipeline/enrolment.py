"""Teaching a gallery the devices in some recordings."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from gr_fssei.core.burst import Burst, Sighting
from gr_fssei.core.defaults import COMPUTE, Compute
from gr_fssei.core.errors import ErrorHandler, GalleryError, RecordingError, UsageError, raise_error
from gr_fssei.gallery import store
from gr_fssei.gallery.addresses import add_address
from gr_fssei.gallery.bursts import add_capture, apply_cap
from gr_fssei.gallery.receivers import offset_of
from gr_fssei.gallery.store import Gallery
from gr_fssei.pipeline.claims import CLAIMED, check_claimed, read_only, sighting_labeller
from gr_fssei.pipeline.detection import find_bursts, tuned_like
from gr_fssei.pipeline.galleries import Method, PathLike, Snapshot, snapshot_of, take_snapshot
from gr_fssei.pipeline.harvest import Enrolled, Harvest, Heard, gather
from gr_fssei.pipeline.sifting import shows_two, sift
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.sources import Sources, open_usable
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of
from gr_fssei.signals.tuner import plan_tuning

_LOOK_ALIKE = 0.01  # the expected confusion from which a neighbour is reported
_OVER_THE_CAP = "over the cap for one device"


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
    channel: int | None = None,
    on_error: ErrorHandler = raise_error,
    carrier: float | None = None,
    receiver: str | None = None,
    only: PathLike | None = None,
    claims: str | None = None,
    compute: Compute = COMPUTE,
) -> list[Enrolled]:
    """Add one device (`name`) or many (`labels`). The gallery takes all of it, or none.

    With the labels `claimed`, an address that cannot be enrolled is reported, and the rest are.
    """
    if (name is None) == (labels is None):
        raise UsageError("Give either --name for one device, or --labels for many.")
    if name is not None:
        store.check_name(name)
    method = enrolment_method(gallery, profile, model, compute)
    hints = Hints(sample_rate, center_frequency, format, channel)
    recordings = open_usable(sources, hints, on_error)
    check_claimed(labels, method.profile, claims)
    opened, wanted = Gallery(gallery), None if only is None else read_only(only, method.profile)
    owners = opened.addresses() if labels == CLAIMED and opened.exists() else None
    label = sighting_labeller(labels or "folder", recordings if labels else (), wanted, owners)
    if not opened.exists():
        method = replace(method, profile=tuned_like(method.profile, recordings[0], carrier))

    def heard() -> Iterator[Heard]:
        report = on_error if len(recordings) > 1 else raise_error
        for recording in recordings:
            try:
                label_of = label(recording) if name is None else lambda sighting: name
                plan_tuning(method.profile, recording.name, recording.segments[0], carrier)
            except RecordingError as error:
                report(error)
                continue
            sightings = find_bursts(recording, method.profile, carrier, report, claims)
            whole = None if labels == CLAIMED else label_of(_all_of(recording))
            yield Heard(recording.name, receiver or recording.receiver, sightings, label_of, whole)

    return enroll_heard(gallery, method, heard(), labels == CLAIMED)


def _all_of(recording: Recording) -> Sighting:
    nothing = Burst(np.empty(0, np.complex64), 0, 0, 0, 0j, None, 0)
    return Sighting(nothing, recording.name, recording.segments[0], 0, 0, recording.length, None)


def enrolment_method(
    gallery: PathLike, profile: PathLike | None, model: PathLike | None, compute: Compute
) -> Method:
    opened = Gallery(gallery)
    if opened.exists():
        return _method_of(opened, profile, model, compute)
    return Method.chosen(profile, model, compute)


def enroll_heard(
    gallery: PathLike, method: Method, sources: Iterable[Heard], by_claim: bool = False
) -> list[Enrolled]:
    """Add bursts that were found with `method`, whose rate and carrier are settled."""
    opened, compute = Gallery(gallery), method.compute
    new = not opened.exists()
    harvests = gather(sources, method.profile, by_claim)
    labelled = [harvest for harvest in harvests.values() if harvest.report.device is not None]
    if not labelled:
        which = "with a wanted, readable address" if by_claim else "with a label"
        raise RecordingError(f"The sources have no {method.profile.name} bursts {which}.")
    usable = [harvest for harvest in labelled if harvest.seen]
    for harvest in labelled:
        if not (harvest.seen or (by_claim and usable)):
            raise _nothing_to_enrol(harvest.report, method.profile)
    if method.profile.band is None:
        method = replace(method, profile=_with_band(method.profile, usable))
    before = None if new else take_snapshot(opened, compute)
    kinds = [(harvest, _sift(harvest, method, before)) for harvest in usable]
    kinds = [(harvest, kind) for harvest, kind in kinds if not harvest.report.refused]
    if not kinds:
        raise RecordingError(usable[0].report.refused)

    with opened.changing(create=new) as database:
        if new:
            store.write_setup(database, method.setup)
        elif Method.stored(opened, store.read_setup(database), compute).stamp != method.stamp:
            raise GalleryError(f"{opened.path} moved to another model meanwhile. Enrol again.")
        devices = [_store(database, harvest, kind, method.profile) for harvest, kind in kinds]
        method.refresh(database, frozenset(devices))
        after = snapshot_of(database, method)
    for report in (harvest.report for harvest, _ in kinds):
        name, confusion = after.neighbour(after.places[str(report.device)]) or (None, 0)
        if confusion >= _LOOK_ALIKE:
            report.looks_like, report.confusion = name, round(confusion, 3)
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


def _with_band(profile: Profile, harvests: list[Harvest]) -> Profile:
    edges = np.array([np.median(harvest.bands[harvest.modulation], axis=0) for harvest in harvests])
    limit = (profile.sample_rate or 0) // 2
    band = np.clip([np.floor(edges.min()), np.ceil(edges.max())], -limit, limit)
    return profile.model_copy(update={"band": tuple(band.tolist())})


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


def _sift(harvest: Harvest, method: Method, before: Snapshot | None) -> int:
    """Leaves out the bursts of other transmitters. Gives the device's modulation."""
    names, report = family_of(method.profile).modulations, harvest.report
    enrolled, modulation = None, harvest.modulation
    if before and report.device in before.places:
        enrolled = before.prototypes[before.owners == before.places[report.device]]
        modulation = int(enrolled.modulations[0])
    if modulation not in harvest.seen:
        raise GalleryError(
            f"{report.device} is enrolled as {names[modulation]}, and these bursts are "
            f"{names[harvest.modulation]}. Enrol them under another name."
        )
    captures = harvest.captures[modulation]
    for capture in captures:
        capture.offset_ppm = offset_of(before.receivers if before else {}, capture.receiver)
    owners = np.repeat(np.arange(len(captures)), [len(c.sightings) for c in captures])
    bursts = method.fingerprints(
        [sighting.burst for capture in captures for sighting in capture.sightings],
        np.array([capture.offset_ppm for capture in captures])[owners],
    )
    if harvest.addresses and shows_two(bursts, owners, method.calibration, enrolled):
        report.left_out["of an address that shows two radios"] = harvest.seen.total()
        report.refused = (
            f"{', '.join(sorted(harvest.addresses))} shows two radios, so it is not enrolled. "
            "Record the true one alone, enrol it with --name, and use `fssei gallery address add`."
        )
        return modulation
    sources = [capture.source for capture in captures]
    own, unlike = sift(bursts, owners, sources, method.calibration, enrolled)
    report.unlike_sources = [sources[index] for index in unlike]
    harvest.foreign = int(np.sum(~own))
    for index, capture in enumerate(captures):
        capture.sightings = list(compress(capture.sightings, own[owners == index]))
    return modulation


def _store(
    database: sqlite3.Connection, harvest: Harvest, modulation: int, profile: Profile
) -> int:
    family, report = family_of(profile), harvest.report
    device = store.add_device(database, str(report.device))
    for address in harvest.addresses:
        add_address(database, device, address)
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
