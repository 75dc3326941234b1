"""Naming the device behind each burst."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gr_fssei.core.burst import Segment, Sighting
from gr_fssei.core.defaults import COMPUTE, FALSE_ACCEPT, Compute
from gr_fssei.core.errors import ErrorHandler, GalleryError, UsageError, raise_error
from gr_fssei.core.records import Identification
from gr_fssei.gallery import store
from gr_fssei.gallery.prototypes import Fingerprints
from gr_fssei.gallery.receivers import as_stored, enrolled_on, offset_of
from gr_fssei.gallery.schema import PATIENCE_S, GalleryBusyError, transaction
from gr_fssei.gallery.store import Gallery
from gr_fssei.pipeline.alarms import AlarmHandler, AlarmWatch
from gr_fssei.pipeline.detection import detection_fields, find_all, in_batches, reasons_unusable
from gr_fssei.pipeline.fingerprint import name_flaws
from gr_fssei.pipeline.galleries import Method, PathLike, take_snapshot
from gr_fssei.pipeline.matching import NO_MATCH, Matcher
from gr_fssei.recordings.recording import Hints
from gr_fssei.recordings.sources import Sources, open_recordings
from gr_fssei.signals.analysis import analyse
from gr_fssei.signals.family import Analysis
from gr_fssei.signals.finder import BurstFinder
from gr_fssei.signals.profile import Profile

FIXED_WHILE_RUNNING = ("family", "sample_rate", "raw_window")
"""Of a profile. They decide how bursts are cut."""
_POLL_S = 0.25
_SAVE_S = 5.0

_log = logging.getLogger(__name__)


class Identifier:
    """Turns bursts into records. It follows changes to its gallery while it runs."""

    def __init__(
        self,
        gallery: PathLike,
        false_accept: float = FALSE_ACCEPT,
        compute: Compute = COMPUTE,
        *,
        pool: bool = False,
        adapt: bool = False,
        receiver: str | None = None,
        on_alarm: AlarmHandler | None = None,
    ) -> None:
        if not 0 < false_accept < 1:
            raise UsageError(
                f"--false-accept is a share between 0 and 1, such as 0.01, not {false_accept}."
            )
        self._gallery = Gallery(gallery)
        self._false_accept = false_accept
        self._compute: Compute = compute
        self._pool, self._adapt, self._receiver = pool, adapt, receiver
        self._alarms = AlarmWatch(on_alarm) if on_alarm else None
        self._complaint = ""
        self.reload()
        self._check_options()

    @property
    def method(self) -> Method:
        return self._snapshot.method

    @property
    def profile(self) -> Profile:
        return self._snapshot.method.profile

    def identify(self, sightings: Sequence[Sighting]) -> list[Identification]:
        self.follow_gallery()
        analysis = analyse(self.profile, [sighting.burst for sighting in sightings])
        fingerprints = self._fingerprinter.fingerprints(
            analysis, self._snapshot.scorer.uses_encoder
        )
        return self.judge(sightings, analysis, fingerprints)

    def judge(
        self, sightings: Sequence[Sighting], analysis: Analysis, fingerprints: Fingerprints
    ) -> list[Identification]:
        """The last stage alone. It reads neither the bursts' samples nor their slices."""
        family = self._fingerprinter.family
        reasons = reasons_unusable(sightings, analysis, self.profile)
        if receivers := self._snapshot.receivers:
            offsets = [offset_of(receivers, self._receiver or s.receiver) for s in sightings]
            fingerprints = fingerprints.less_offsets(np.array(offsets))
        usable = np.array([reason is None for reason in reasons])
        rows = zip(
            sightings,
            detection_fields(sightings, analysis),
            self._matcher.match(fingerprints, sightings, usable),
            analysis.values.tolist(),
            reasons,
            strict=True,
        )
        records = []
        for sighting, fields, match, values, reason in rows:
            measurements = name_flaws(family, values, sighting.burst.carrier is not None)
            verdict, candidates, confidence, shortfall = match if measurements else NO_MATCH
            verdict = "unusable" if reason else verdict
            nearest, score = (
                (candidates[0]["device"], candidates[0]["score"]) if candidates else (None, None)
            )
            device = nearest if verdict == "known" else None
            judged: tuple[Any, ...] = (
                verdict,
                device,
                nearest,
                score,
                confidence,
                None,
                list(candidates),
                measurements,
                reason,
            )
            records.append(Identification(*fields, *judged))
            if self._alarms:
                owner = self._snapshot.addresses.get(sighting.claimed_id or "")
                self._alarms.hear(records[-1], owner, shortfall)
        return records

    def warm_up(self) -> None:
        """Load and run every stage once, so that the first real burst does not wait for them."""
        rate = self.profile.sample_rate or 0
        tone = np.exp(0.1j * np.arange(2048)).astype(np.complex64)
        finder = BurstFinder(self.profile, "warm-up")
        if sightings := finder.feed(Segment(0, rate, ready_cut=True), tone) + finder.finish():
            self.identify(sightings)

    def finish(self) -> None:
        """Call it at the end of a run: it ends the alarms, and saves what has adapted."""
        if self._alarms:
            self._alarms.finish()
        self._save(PATIENCE_S)

    def reload(self) -> None:
        snapshot = take_snapshot(self._gallery, self._compute)
        self._fingerprinter = snapshot.method.fingerprinter
        self._matcher = Matcher(snapshot, self._false_accept, self._adapt, self._pool)
        self._snapshot, self._revision = snapshot, snapshot.revision
        self._next_poll, self._next_save = time.monotonic() + _POLL_S, time.monotonic() + _SAVE_S

    def _check_options(self) -> None:
        if self._adapt:
            with transaction(self._gallery.path, write=True) as database:
                store.write_setting(database, "stamp", store.read_setting(database, "stamp"))
        if self._receiver and as_stored(self._receiver) not in self._snapshot.receivers:
            with transaction(self._gallery.path) as database:
                if as_stored(self._receiver) not in enrolled_on(database):
                    raise UsageError(
                        f"{self._gallery.path} knows no receiver named {self._receiver}. Add it "
                        "with `fssei gallery calibrate`, or leave out --receiver."
                    )

    def _save(self, patience_s: float) -> None:
        self._next_save = time.monotonic() + _SAVE_S
        if moved := self._matcher.unsaved():
            with transaction(self._gallery.path, write=True, patience_s=patience_s) as database:
                if store.read_setting(database, "revision") != self._revision:
                    return  # the change may be an undoing, and must not be written over
                store.write_adaptations(database, moved)
                revision = store.revise(database)
            self._matcher.saved()
            self._revision = revision

    def follow_gallery(self) -> None:
        if time.monotonic() < self._next_poll:
            return
        self._next_poll = time.monotonic() + _POLL_S
        try:
            if self._gallery.revision(patience_s=0) != self._revision:
                stored = self._gallery.setup().profile
                if any(
                    stored.get(key) != getattr(self.profile, key) for key in FIXED_WHILE_RUNNING
                ):
                    raise GalleryError(f"{self._gallery.path} now holds another kind of signal.")
                self.reload()
            elif time.monotonic() >= self._next_save:
                self._save(patience_s=0)
        except GalleryBusyError:
            pass  # a change is being written, and the next poll will see it
        except GalleryError as error:
            if str(error) != self._complaint:
                _log.warning("%s Going on with the devices that it had.", error)
            self._complaint = str(error)


def identify(
    gallery: PathLike,
    sources: Sources,
    *,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    format: str | None = None,
    channel: int | None = None,
    carrier: float | None = None,
    false_accept: float = FALSE_ACCEPT,
    pool: bool = False,
    adapt: bool = False,
    receiver: str | None = None,
    claims: str | None = None,
    on_alarm: AlarmHandler | None = None,
    compute: Compute = COMPUTE,
    on_error: ErrorHandler = raise_error,
) -> Iterator[Identification]:
    """One record for each burst in files, folders or arrays, as the bursts are found."""
    hints = Hints(sample_rate, center_frequency, format, channel)
    recordings = open_recordings(sources, hints, on_error)
    identifier = Identifier(
        gallery, false_accept, compute, pool=pool, adapt=adapt, receiver=receiver, on_alarm=on_alarm
    )
    sightings = find_all(recordings, identifier.profile, carrier, on_error, claims)

    def records() -> Iterator[Identification]:
        try:
            for batch in in_batches(sightings):
                yield from identifier.identify(batch)
        finally:
            identifier.finish()

    return records()
