"""Labelled bursts that went through the same stages as live ones."""

from dataclasses import dataclass, fields
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Indices
from gr_fssei.learning.reception import receive
from gr_fssei.pipeline.detection import find_bursts, reasons_unusable
from gr_fssei.recordings.recording import Hints
from gr_fssei.recordings.sources import open_recordings
from gr_fssei.signals.family import Analysis
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of
from gr_fssei.signals.simulation import Fleet


@dataclass(frozen=True, slots=True)
class Plan:
    """What to simulate."""

    fleet: Fleet
    makes: int
    units: int
    """Of each make."""
    sessions: int
    bursts: int
    """In each session."""
    snr_db: tuple[float, float] = (20, 30)


@dataclass(frozen=True, slots=True)
class Dataset:
    """A row a usable burst."""

    analysis: Analysis
    makes: Indices
    devices: Indices
    sessions: Indices
    """Counted within each device."""

    def __getitem__(self, rows: Indices | NDArray[np.bool_]) -> "Dataset":
        arrays = {name: getattr(self.analysis, name)[rows] for name in _ARRAYS}
        analysis = Analysis(**arrays, defects=[None] * len(arrays["values"]))
        return Dataset(analysis, self.makes[rows], self.devices[rows], self.sessions[rows])


_ARRAYS = [field.name for field in fields(Analysis) if field.name != "defects"]


def simulate(profile: Profile, plans: list[Plan], rng: np.random.Generator) -> Dataset:
    parts: list[Dataset] = []
    device = 0
    for make, plan in enumerate(chain.from_iterable([plan] * plan.makes for plan in plans)):
        parts.append(_simulate_make(profile, plan, make, device, rng))
        device += plan.units
    arrays = {
        name: np.concatenate([getattr(part.analysis, name) for part in parts]) for name in _ARRAYS
    }
    labels = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("makes", "devices", "sessions")
    )
    return Dataset(Analysis(**arrays, defects=[None] * len(arrays["values"])), *labels)


def _simulate_make(
    profile: Profile, plan: Plan, make: int, first_device: int, rng: np.random.Generator
) -> Dataset:
    fleet = plan.fleet
    sightings, sent = [], []
    for unit, radio in enumerate(fleet.draw(plan.units, rng)):
        bursts = [burst for _ in range(plan.sessions) for burst in radio.transmit(plan.bursts, rng)]
        air = receive(bursts, rng, gap=fleet.gap, snr_db=plan.snr_db)
        (recording,) = open_recordings(air.samples, Hints(fleet.sample_rate, fleet.carrier))
        for sighting in find_bursts(recording, profile):
            index = air.burst_at(sighting.start_offset, sighting.end_offset)
            if index is not None:
                sightings.append(sighting)
                sent.append((make, first_device + unit, index // plan.bursts))
    analysis = family_of(profile).analyse([sighting.burst for sighting in sightings])
    usable = np.array([reason is None for reason in reasons_unusable(sightings, analysis, profile)])
    return Dataset(analysis, *np.array(sent).T)[usable]
