"""Labelled SigMF recordings of a simulated fleet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gr_fssei.core.burst import Samples
from gr_fssei.core.errors import UsageError
from gr_fssei.core.progress import Progress, no_progress
from gr_fssei.learning.reception import Air, receive
from gr_fssei.recordings.recording import Annotation
from gr_fssei.recordings.sigmf_writer import write_sigmf
from gr_fssei.signals.adsb.synthesise import AdsbFleet
from gr_fssei.signals.generic.measure import MODULATIONS
from gr_fssei.signals.generic.synthesise import SensorFleet
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.simulation import Fleet, Radio
from gr_fssei.signals.wifi.synthesise import WifiFleet

_RAW_WINDOW_GAP = 4200  # so that a window of 4,800 samples holds one frame and no other


def fleet_for(profile: Profile, modulation: str) -> Fleet:
    if modulation not in MODULATIONS:
        raise UsageError(f"{modulation} is not a modulation. Use one of {', '.join(MODULATIONS)}.")
    if profile.family == "wifi":
        return WifiFleet(sample_rate=profile.sample_rate or 0, gap=_RAW_WINDOW_GAP)
    if profile.family == "adsb":
        return AdsbFleet(sample_rate=profile.sample_rate or AdsbFleet().sample_rate)
    return SensorFleet(modulation, shape_spread=0.5)


def check_empty(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty. Name a new folder.")


def record(
    stem: Path,
    sent: Sequence[tuple[str, Samples]],
    fleet: Fleet,
    rng: np.random.Generator,
    snr_db: tuple[float, float] = (20, 30),
) -> tuple[Path, Air]:
    """One recording of named bursts, with an annotation for each."""
    air = receive([burst for _, burst in sent], rng, gap=fleet.gap, snr_db=snr_db)
    spans = zip(air.starts.tolist(), air.ends.tolist(), sent, strict=True)
    notes = [Annotation(start, end, name) for start, end, (name, _) in spans]
    stem.parent.mkdir(parents=True, exist_ok=True)
    return write_sigmf(
        stem, air.samples, fleet.sample_rate, fleet.carrier, "Simulated by gr-fssei", notes
    ), air


def write_fleet(
    folder: Path,
    fleet: Fleet,
    radios: dict[str, Radio],
    sessions: int,
    bursts: int,
    rng: np.random.Generator,
    snr_db: tuple[float, float] = (20, 30),
    progress: Progress = no_progress,
) -> None:
    """Writes `NAME/sessionN` for each radio and session."""
    check_empty(folder)
    for done, (name, radio) in enumerate(radios.items(), 1):
        for session in range(1, sessions + 1):
            sent = [(name, burst) for burst in radio.transmit(bursts, rng)]
            record(folder / name / f"session{session}", sent, fleet, rng, snr_db)
        progress("Simulating", done, len(radios))


def named_radios(fleet: Fleet, count: int, seed: int, rng: np.random.Generator) -> dict[str, Radio]:
    """The seed is in each name, so that another fleet's radios are not taken for these."""
    return {
        f"radio-{seed}-{index:0{len(str(count))}}": radio
        for index, radio in enumerate(fleet.draw(count, rng), 1)
    }
