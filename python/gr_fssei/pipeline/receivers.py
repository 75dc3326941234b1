"""Correcting a gallery for another receiver's oscillator."""

from dataclasses import replace

import numpy as np

from gr_fssei.core.defaults import COMPUTE, Compute
from gr_fssei.core.errors import ErrorHandler, GalleryError, RecordingError, UsageError, raise_error
from gr_fssei.gallery import receivers
from gr_fssei.gallery.kinship import KIN_SCORE
from gr_fssei.gallery.prototypes import Fingerprints, robust_mean
from gr_fssei.gallery.receivers import UNNAMED, Receiver
from gr_fssei.gallery.store import Gallery, find_device
from gr_fssei.pipeline.detection import find_bursts, in_batches, reasons_unusable
from gr_fssei.pipeline.galleries import PathLike, Snapshot, take_snapshot
from gr_fssei.pipeline.sifting import sift
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.sources import Sources, open_usable
from gr_fssei.signals.analysis import analyse

_ENOUGH_BURSTS = 200


def calibrate(
    gallery: PathLike,
    sources: Sources,
    *,
    name: str,
    receiver: str | None = None,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    format: str | None = None,
    channel: int | None = None,
    on_error: ErrorHandler = raise_error,
    carrier: float | None = None,
    compute: Compute = COMPUTE,
) -> Receiver:
    """Learn a new receiver's offset from a few bursts of the enrolled device `name`."""
    opened = Gallery(gallery)
    opened.captures(name)
    snapshot = take_snapshot(opened, compute)
    if snapshot.method.profile.raw_window is not None:
        raise GalleryError(f"The model of {opened.path} scores no carrier that could be corrected.")
    hints = Hints(sample_rate, center_frequency, format, channel)
    recordings = open_usable(sources, hints, on_error)
    named = {receiver or recording.receiver or UNNAMED for recording in recordings}
    if len(named) != 1:
        raise UsageError("Give recordings from one receiver, and at least one.")
    found = Receiver(named.pop(), _offset_ppm(snapshot, name, recordings, carrier), name)
    with opened.changing() as database:
        receivers.write_receiver(database, found)
        # Captures of the reference under this name show that the name was another unit's before.
        affected = receivers.enrolled_on(database).get(found.name, set())
        if find_device(database, name) not in affected:
            receivers.correct_captures(database, found)
            snapshot.method.refresh(database, frozenset(affected))
    return found


def _offset_ppm(
    snapshot: Snapshot, name: str, recordings: list[Recording], carrier: float | None
) -> float:
    method, scorer, device = snapshot.method, snapshot.scorer, snapshot.names.index(name)
    own, parts, captures = snapshot.owners == device, [], []
    sightings = (s for r in recordings for s in find_bursts(r, method.profile, carrier))
    for batch in in_batches(sightings):
        analysis = analyse(method.profile, [sighting.burst for sighting in batch])
        bursts = method.fingerprinter.fingerprints(analysis, scorer.uses_encoder)
        uncarried = replace(bursts, values=bursts.values.copy())
        uncarried.values[:, 0] = np.nan
        scores = scorer.score(uncarried)
        usable = [reason is None for reason in reasons_unusable(batch, analysis, method.profile)]
        fits = scores[:, own].max(axis=1)
        rows = np.flatnonzero(usable & (fits > KIN_SCORE) & (fits > scores.max(axis=1) - 3))
        parts.append(bursts[rows])
        captures += [batch[row].source for row in rows]
        if len(captures) >= _ENOUGH_BURSTS:
            break
    if not captures:
        raise RecordingError(
            f"{recordings[0].name} has no usable burst with the flaws of {name}. Record {name} on "
            "the new receiver, or name the device that it holds."
        )
    sources, indices = np.unique(captures, return_inverse=True)
    bursts = Fingerprints.joined(parts)
    kept = sift(bursts, indices, sources.tolist(), scorer.calibration).own
    spread = scorer.calibration.spreads[bursts.modulations[0]]
    # Several looks may be several receivers. The first is the one that the gallery began with.
    gaps = bursts.values[kept, :1] - snapshot.prototypes[own].fields.mean[0, 0]
    noise = bursts.variances[kept, :1] * spread.noise_scale[0]
    return round(float(robust_mean(gaps, noise, np.array(spread.rough_session[:1])).value[0]), 3)
