"""Reads labelled recordings into a corpus."""

import hashlib
import json
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gr_fssei.core.burst import Sighting
from gr_fssei.core.errors import ErrorHandler, RecordingError, UsageError
from gr_fssei.core.progress import Progress
from gr_fssei.learning.corpus import NAMES_FILE, ROWS_FILE, SLICES_FILE, Corpus, groups_of, row_type
from gr_fssei.learning.impairments import another_day
from gr_fssei.learning.recipe import Impairments
from gr_fssei.pipeline.claims import check_claimed, sighting_labeller
from gr_fssei.pipeline.detection import find_bursts, reasons_unusable
from gr_fssei.pipeline.fingerprint import measured
from gr_fssei.recordings.label_table import SESSION_COLUMNS
from gr_fssei.recordings.labels import labeller
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.sources import Sources, open_usable
from gr_fssei.signals.analysis import analyse
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of

_DIGEST_SAMPLES = 1 << 14

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Reading:
    """How recordings become a corpus."""

    profile: Profile
    labels: str
    sessions: str | None
    """Left out, each capture of a device is a session of its own."""
    only_sessions: Sequence[str]
    cap: int
    impairments: Impairments | None
    carrier: float | None
    seed: int
    only: dict[str, str | None] | None = None
    """The addresses that are wanted, and their names."""


def leave_out(problem: RecordingError) -> None:
    _log.warning("%s It is left out.", problem)


def open_all(sources: Sources, hints: Hints, on_error: ErrorHandler = leave_out) -> list[Recording]:
    """Among many files a bad one is named and left out. If all are bad, that is the error."""
    return open_usable(sources, hints, on_error)


def _report(problems: list[RecordingError], fatal: bool) -> None:
    if fatal and problems:
        raise problems[0]
    for problem in problems:
        leave_out(problem)


def digest_of(recording: Recording) -> str:
    """Stays the same when a recording is moved or renamed."""
    digest, seen = hashlib.blake2b(str(recording.length).encode(), digest_size=12), 0
    for _, samples in recording.chunks():
        digest.update(samples[: _DIGEST_SAMPLES - seen].tobytes())
        seen += samples.size
        if seen >= _DIGEST_SAMPLES:
            break
    if len(recording.segments) == 1:
        middle = recording.length // 2
        digest.update(
            recording.read(middle, min(_DIGEST_SAMPLES, recording.length - middle)).tobytes()
        )
    return digest.hexdigest()


def build_corpus(
    recordings: list[Recording], reading: Reading, folder: Path, progress: Progress
) -> Corpus:
    problems = []
    with (folder / SLICES_FILE).open("wb") as file:
        builder = _Builder(reading, recordings, file)
        for done, recording in enumerate(recordings):
            progress("Reading", done, len(recordings))
            try:
                builder.add(recording)
            except RecordingError as error:
                problems.append(error)
    progress("Reading", len(recordings), len(recordings))
    if unknown := set(reading.only_sessions) - builder.sessions_seen:
        known = ", ".join(sorted(builder.sessions_seen)) or "none"
        raise UsageError(
            f"No burst is in the session {', '.join(sorted(unknown))}. The sessions are: {known}."
        )
    _report(problems, fatal=not builder.parts)
    if builder.left_out:
        _log.warning(
            "Bursts left out: %s.", ", ".join(f"{n} {why}" for why, n in builder.left_out.items())
        )
    if not builder.parts:
        raise RecordingError("No burst in these recordings is both labelled and usable.")
    np.save(folder / ROWS_FILE, _capped(np.concatenate(builder.parts), reading.cap, builder.rng))
    (folder / NAMES_FILE).write_text(
        json.dumps({kind: list(names) for kind, names in builder.names.items()})
    )
    return Corpus.load(folder, reading.profile)


def _capped(rows: np.ndarray, cap: int, rng: np.random.Generator) -> np.ndarray:
    """The cap again, for sessions that are spread over several recordings."""
    kept = [
        rng.permutation(group)[:cap]
        for group in groups_of(rows["device"], rows["session"], rows["take"])
    ]
    return rows[np.sort(np.concatenate(kept))]


class _Builder:
    def __init__(self, reading: Reading, recordings: list[Recording], slices: BinaryIO) -> None:
        self.rng = np.random.default_rng(reading.seed)
        self.parts: list[np.ndarray] = []
        self.names: dict[str, dict[str, int]] = {"devices": {}, "sessions": {}, "captures": {}}
        self.left_out: Counter[str] = Counter()
        self.sessions_seen: set[str] = set()
        self._reading = reading
        self._slices = slices
        self._written = 0
        check_claimed(reading.labels, reading.profile)
        self._device_of = sighting_labeller(reading.labels, recordings, reading.only)
        self._session_of = (
            labeller(reading.sessions, SESSION_COLUMNS, recordings) if reading.sessions else None
        )
        self._captures_of: Counter[str] = Counter()
        self._sources: dict[str, str] = {}

    def add(self, recording: Recording) -> None:
        digest = digest_of(recording)
        if digest in self._sources:  # or one burst could be both support and query
            raise RecordingError(
                f"{recording.name} has the same samples as {self._sources[digest]}."
            )
        drawn = self._draw(recording)
        self._sources[digest] = recording.name
        for (device, session), sightings in drawn.items():
            sightings.sort(key=lambda sighting: sighting.start_offset)
            self._add_capture(digest, device, session, sightings)

    def _draw(self, recording: Recording) -> dict[tuple[str, str], list[Sighting]]:
        """Up to the cap for each device and session, with every burst as likely as any other."""
        reading = self._reading
        device_of, session_of = (
            self._device_of(recording),
            self._session_of and self._session_of(recording),
        )
        drawn: defaultdict[tuple[str, str], list[Sighting]] = defaultdict(list)
        seen: Counter[tuple[str, str]] = Counter()
        found = unlabelled = 0
        for sighting in find_bursts(recording, reading.profile, reading.carrier):
            found += 1
            device = device_of(sighting)
            session = session_of(sighting.start_offset, sighting.end_offset) if session_of else ""
            if device is None or session is None:
                unlabelled += 1
                continue
            self.sessions_seen.add(session)
            if reading.only_sessions and session not in reading.only_sessions:
                continue
            seen[device, session] += 1
            if seen[device, session] <= reading.cap:
                drawn[device, session].append(sighting)
            elif (place := self.rng.integers(seen[device, session])) < reading.cap:
                drawn[device, session][place] = sighting
        if found == unlabelled:
            raise RecordingError(
                f"{recording.name} has no {'labelled' if found else reading.profile.name} bursts."
            )
        self.left_out += Counter({"with no label": unlabelled})
        return drawn

    def _add_capture(
        self, digest: str, device: str, session: str, sightings: list[Sighting]
    ) -> None:
        profile, impairments = self._reading.profile, self._reading.impairments
        bursts = [sighting.burst for sighting in sightings]
        recorded = analyse(profile, bursts)
        reasons = reasons_unusable(sightings, recorded, profile)
        self.left_out.update(reason for reason in reasons if reason)
        if any(reasons):
            usable = [
                sighting for sighting, reason in zip(sightings, reasons, strict=True) if not reason
            ]
            if usable:
                self._add_capture(digest, device, session, usable)
            return
        self._captures_of[device] += 1
        named = {
            "devices": device,
            "sessions": session or f"capture {self._captures_of[device]}",
            "captures": digest,
        }
        for take in range(1 + (impairments.copies if impairments else 0)):
            analysis = recorded
            if take and impairments:
                changed = another_day(bursts, recorded.cfo_hz, impairments, self.rng)
                analysis = analyse(profile, changed)
            flaws = measured(family_of(profile), analysis)
            part = np.zeros(len(bursts), row_type(flaws.values.shape[1]))
            for kind, name in named.items():
                part[kind.removesuffix("s")] = self.names[kind].setdefault(
                    name, len(self.names[kind])
                )
            part["take"], part["modulation"], part["values"], part["variances"] = (
                take,
                flaws.modulations,
                flaws.values,
                flaws.variances,
            )
            part["start"], part["end"] = np.array(
                [_footprint(sighting, profile) for sighting in sightings]
            ).T
            part["slice_noise"], part["snr_db"] = analysis.slice_noise, analysis.snr_db
            part["level_db"] = analysis.snr_db + 10 * np.log10(
                [burst.noise_power + 1e-300 for burst in bursts]
            )
            if payload := family_of(profile).payload:
                part["bits"] = [np.packbits(payload(burst)) for burst in bursts]
            good = np.isfinite(analysis.cfo_hz)
            part["slice"] = self._written + np.cumsum(good) - 1
            self._slices.write(analysis.slices[good].tobytes())
            self._written += int(good.sum())
            self.parts.append(part[good])


def _footprint(sighting: Sighting, profile: Profile) -> tuple[int, int]:
    ratio = sighting.segment.sample_rate / sighting.burst.sample_rate
    before, after = (round(count * ratio) for count in profile.context)
    return sighting.start_offset - before, max(sighting.end_offset, sighting.start_offset + after)
