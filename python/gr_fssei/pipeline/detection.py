"""Bursts from recordings, with no gallery."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gr_fssei.core.burst import Sighting
from gr_fssei.core.errors import ErrorHandler, RecordingError, UsageError, raise_error
from gr_fssei.core.records import Detection
from gr_fssei.recordings.labels import labeller
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.sources import Sources, open_recordings
from gr_fssei.signals.family import Analysis
from gr_fssei.signals.finder import BurstFinder
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of, load_profile

_BATCH_BURSTS = 128
_BATCH_SAMPLES = 1 << 20


def detect(
    sources: Sources,
    profile: str | os.PathLike[str],
    *,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    format: str | None = None,
    channel: int | None = None,
    carrier: float | None = None,
    claims: str | None = None,
    on_error: ErrorHandler = raise_error,
) -> Iterator[Detection]:
    """One record for each burst in files, folders or arrays."""
    loaded = load_profile(profile)
    hints = Hints(sample_rate, center_frequency, format, channel)
    recordings = open_recordings(sources, hints, on_error)
    return (
        Detection(*fields)
        for batch in in_batches(find_all(recordings, loaded, carrier, on_error, claims))
        for fields in detection_fields(batch, family_of(loaded).analyse([s.burst for s in batch]))
    )


def tuned_like(profile: Profile, recording: Recording, carrier: float | None) -> Profile:
    """The profile with its rate and carrier settled by a first recording."""
    first = recording.segments[0]
    rate, nominal = (
        profile.sample_rate or first.sample_rate,
        carrier or profile.carrier or first.center_frequency,
    )
    return profile.model_copy(update={"sample_rate": rate, "carrier": nominal and float(nominal)})


def find_bursts(
    recording: Recording,
    profile: Profile,
    carrier: float | None = None,
    on_error: ErrorHandler = raise_error,
    claims: str | None = None,
) -> Iterator[Sighting]:
    """`claims` names a decoder that reads the bursts' addresses."""
    if claims is not None:
        if claims != "rtl_433" or family_of(profile).address_digits:
            raise UsageError(
                "--claims takes rtl_433, for a profile that reads no addresses itself."
            )
        address_of = labeller(claims)(recording)
        for sighting in find_bursts(recording, profile, carrier, on_error):
            yield replace(
                sighting, claimed_id=address_of(sighting.start_offset, sighting.end_offset)
            )
        return
    finder = BurstFinder(profile, recording.name, carrier, on_error, recording.receiver)
    for segment, samples in recording.chunks():
        yield from finder.feed(segment, samples)
    yield from finder.finish()


def find_all(
    recordings: Iterable[Recording],
    profile: Profile,
    carrier: float | None,
    on_error: ErrorHandler,
    claims: str | None = None,
) -> Iterator[Sighting]:
    for recording in recordings:
        try:
            yield from find_bursts(recording, profile, carrier, on_error, claims)
        except RecordingError as error:
            on_error(error)


def in_batches(sightings: Iterable[Sighting]) -> Iterator[list[Sighting]]:
    batch, samples = [], 0
    try:
        for sighting in sightings:
            batch.append(sighting)
            samples += sighting.burst.samples.size
            if len(batch) == _BATCH_BURSTS or samples >= _BATCH_SAMPLES:
                yield batch
                batch, samples = [], 0
    except RecordingError:
        if batch:
            yield batch  # what came before a bad file is still good
        raise
    if batch:
        yield batch


def detection_fields(sightings: Sequence[Sighting], analysis: Analysis) -> list[tuple[Any, ...]]:
    """The fields of `Detection`, in order, for each burst."""
    rows = zip(
        sightings,
        np.round(analysis.snr_db, 1).tolist(),
        np.round(analysis.cfo_hz, 1).tolist(),
        strict=True,
    )
    return [
        (
            sighting.source,
            sighting.burst_id,
            sighting.start_offset,
            sighting.end_offset,
            sighting.segment.time_at(sighting.start_offset),
            sighting.segment.sample_rate,
            sighting.segment.center_frequency,
            snr_db if math.isfinite(snr_db) else None,
            cfo_hz if math.isfinite(cfo_hz) else None,
            sighting.claimed_id,
        )
        for sighting, snr_db, cfo_hz in rows
    ]


def reasons_unusable(
    sightings: Sequence[Sighting], analysis: Analysis, profile: Profile
) -> list[str | None]:
    strong = (analysis.snr_db >= profile.min_snr_db) & np.isfinite(analysis.cfo_hz)
    return [
        sighting.defect or defect or (None if usable else "too weak")
        for sighting, defect, usable in zip(
            sightings, analysis.defects, strong.tolist(), strict=True
        )
    ]
