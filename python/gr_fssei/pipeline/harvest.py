"""Gathers each device's usable bursts from the sources of an enrolment."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from gr_fssei.core.burst import Sighting
from gr_fssei.gallery import store
from gr_fssei.gallery.bursts import Capture, quotas
from gr_fssei.pipeline.claims import SightingLabel
from gr_fssei.pipeline.detection import in_batches, reasons_unusable
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of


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
    refused: str | None = None
    """Why an address was not enrolled, although the others were."""


@dataclass(frozen=True, slots=True)
class Heard:
    """The bursts of one source."""

    name: str
    receiver: str | None
    sightings: Iterable[Sighting]
    label_of: SightingLabel
    device: str | None = None
    """Whose it is as a whole, if that is known without a burst."""


@dataclass(slots=True)
class Harvest:
    """One device's usable bursts so far, kept apart by modulation."""

    report: Enrolled
    captures: defaultdict[int, list[Capture]] = field(default_factory=lambda: defaultdict(list))
    seen: Counter[int] = field(default_factory=Counter)
    bands: defaultdict[int, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    foreign: int = 0
    addresses: set[str] = field(default_factory=set)
    """That its bursts claim, if it is labelled by them."""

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


def gather(sources: Iterable[Heard], profile: Profile, by_claim: bool) -> dict[str | None, Harvest]:
    family = family_of(profile)
    harvests: dict[str | None, Harvest] = {}

    def harvest_of(device: str | None) -> Harvest:
        if device not in harvests:
            if device is not None:
                store.check_name(device)
            harvests[device] = Harvest(Enrolled(device))
        return harvests[device]

    for recording in sources:
        label_of, empty = recording.label_of, True
        for batch in in_batches(recording.sightings):
            empty = False
            analysis = family.analyse([sighting.burst for sighting in batch])
            for row, reason in enumerate(reasons_unusable(batch, analysis, profile)):
                device = label_of(batch[row])
                if device is None or reason:
                    harvest_of(device).report.left_out[reason or "no label"] += 1
                else:
                    modulation, band = int(analysis.modulations[row]), analysis.band_hz[row]
                    harvest_of(device).add(
                        recording, batch[row], modulation, band, family.bursts_per_device
                    )
                    if by_claim:
                        harvest_of(device).addresses.add(str(batch[row].claimed_id))
        if empty:
            harvest_of(recording.device).report.empty_sources.append(recording.name)
    return harvests
