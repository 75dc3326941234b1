"""Naming the device behind each burst."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gr_fssei.core.burst import Segment, Sighting
from gr_fssei.core.defaults import COMPUTE, FALSE_ACCEPT, Compute
from gr_fssei.core.errors import ErrorHandler, GalleryError, UsageError, raise_error
from gr_fssei.core.records import Candidate, Identification, Verdict
from gr_fssei.gallery.prototypes import Fingerprints
from gr_fssei.gallery.schema import GalleryBusyError
from gr_fssei.gallery.scoring import Scorer
from gr_fssei.gallery.store import Gallery
from gr_fssei.gallery.verdicts import Judge
from gr_fssei.pipeline.detection import detection_fields, find_all, in_batches, reasons_unusable
from gr_fssei.pipeline.fingerprint import name_flaws
from gr_fssei.pipeline.galleries import Method, PathLike, take_snapshot
from gr_fssei.recordings.recording import Hints
from gr_fssei.recordings.sources import Sources, open_recordings
from gr_fssei.signals.analysis import analyse
from gr_fssei.signals.family import Analysis
from gr_fssei.signals.finder import BurstFinder
from gr_fssei.signals.profile import Profile

_POLL_S = 0.25
_MAX_SCORES = 1 << 20  # held at once, however large the gallery

_log = logging.getLogger(__name__)

_Match = tuple[Verdict, list[Candidate], float | None]
_NO_MATCH: _Match = ("unknown", [], None)


class Identifier:
    """Turns bursts into records. It follows changes to its gallery while it runs."""

    def __init__(
        self, gallery: PathLike, false_accept: float = FALSE_ACCEPT, compute: Compute = COMPUTE
    ) -> None:
        if not 0 < false_accept < 1:
            raise UsageError(
                f"--false-accept is a share between 0 and 1, such as 0.01, not {false_accept}."
            )
        self._gallery = Gallery(gallery)
        self._false_accept = false_accept
        self._compute: Compute = compute
        self._complaint = ""
        self.reload()

    @property
    def method(self) -> Method:
        return self._snapshot.method

    @property
    def profile(self) -> Profile:
        return self._snapshot.method.profile

    def identify(self, sightings: Sequence[Sighting]) -> list[Identification]:
        self.follow_gallery()
        analysis = analyse(self.profile, [sighting.burst for sighting in sightings])
        return self.judge(sightings, analysis, self._fingerprinter.fingerprints(analysis))

    def judge(
        self, sightings: Sequence[Sighting], analysis: Analysis, fingerprints: Fingerprints
    ) -> list[Identification]:
        """The last stage alone. It reads neither the bursts' samples nor their slices."""
        family = self._fingerprinter.family
        rows = zip(
            sightings,
            detection_fields(sightings, analysis),
            self._match(fingerprints),
            analysis.values.tolist(),
            reasons_unusable(sightings, analysis, self.profile),
            strict=True,
        )
        records = []
        for sighting, fields, match, values, reason in rows:
            measurements = name_flaws(family, values, sighting.burst.carrier is not None)
            verdict, candidates, confidence = match if measurements else _NO_MATCH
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
                candidates,
                measurements,
                reason,
            )
            records.append(Identification(*fields, *judged))
        return records

    def warm_up(self) -> None:
        """Load and run every stage once, so that the first real burst does not wait for them."""
        rate = self.profile.sample_rate or 0
        tone = np.exp(0.1j * np.arange(2048)).astype(np.complex64)
        finder = BurstFinder(self.profile, "warm-up")
        if sightings := finder.feed(Segment(0, rate, ready_cut=True), tone) + finder.finish():
            self.identify(sightings)

    def _match(self, fingerprints: Fingerprints) -> list[_Match]:
        names, count = self._snapshot.names, len(fingerprints.values)
        if not names:
            return [("unknown", [], None) for _ in range(count)]
        matches: list[_Match] = []
        for rows in np.array_split(
            np.arange(count), min(count * len(names) // _MAX_SCORES + 1, count)
        ):
            part = fingerprints[rows]
            decided = self._judge.decide(self._scorer.score(part), part.modulations)
            for devices, scores, confidence, known, ambiguous in zip(
                decided.candidates.tolist(),
                decided.scores.round(2).tolist(),
                decided.confidence.round(4).tolist(),
                decided.known.tolist(),
                decided.ambiguous.tolist(),
                strict=True,
            ):
                candidates = [
                    Candidate(device=names[d], score=s)
                    for d, s in zip(devices, scores, strict=True)
                ]
                matches.append(
                    (
                        "known" if known else "ambiguous" if ambiguous else "unknown",
                        candidates,
                        confidence,
                    )
                )
        return matches

    def reload(self) -> None:
        snapshot = take_snapshot(self._gallery, self._compute)
        calibration = snapshot.method.model.card.calibration
        self._fingerprinter = snapshot.method.fingerprinter
        self._snapshot = snapshot
        self._scorer = Scorer(snapshot.prototypes, calibration)
        self._judge = Judge(calibration, self._false_accept, max(len(snapshot.names), 1))
        self._next_poll = time.monotonic() + _POLL_S

    def follow_gallery(self) -> None:
        if time.monotonic() < self._next_poll:
            return
        self._next_poll = time.monotonic() + _POLL_S
        try:
            if self._gallery.revision(patience_s=0) != self._snapshot.revision:
                stored = self._gallery.setup().profile
                if any(
                    stored.get(key) != getattr(self.profile, key)
                    for key in ("family", "raw_window")
                ):
                    raise GalleryError(f"{self._gallery.path} now holds another kind of signal.")
                self.reload()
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
    carrier: float | None = None,
    false_accept: float = FALSE_ACCEPT,
    compute: Compute = COMPUTE,
    on_error: ErrorHandler = raise_error,
) -> Iterator[Identification]:
    """One record for each burst in files, folders or arrays, as the bursts are found."""
    recordings = open_recordings(sources, Hints(sample_rate, center_frequency, format), on_error)
    identifier = Identifier(gallery, false_accept, compute)
    sightings = find_all(recordings, identifier.profile, carrier, on_error)
    return (record for batch in in_batches(sightings) for record in identifier.identify(batch))
