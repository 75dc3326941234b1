"""The demo's recordings: a few simulated radios today, and with a stranger tomorrow."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gr_fssei.core.burst import Samples
from gr_fssei.learning.reception import Air, receive
from gr_fssei.recordings.recording import Annotation
from gr_fssei.recordings.sigmf_writer import write_sigmf
from gr_fssei.signals.wifi.synthesise import WifiFleet

NAMES = ("camera", "laptop", "printer", "router", "tablet")
STRANGER = "stranger"
SHOTS = 10
_QUERIES = 3


@dataclass(frozen=True, slots=True)
class DemoRecordings:
    today: Path
    """A folder for each device."""
    tomorrow: Path
    air: Air
    senders: list[str]
    """Of each of tomorrow's bursts."""


def record_demo(folder: Path, seed: int) -> DemoRecordings:
    rng, fleet = np.random.default_rng(seed), WifiFleet()
    radios = dict(zip((*NAMES, STRANGER), fleet.draw(len(NAMES) + 1, rng), strict=True))

    def record(stem: Path, sent: list[tuple[str, Samples]]) -> tuple[Path, Air]:
        air = receive([burst for _, burst in sent], rng, gap=4 * fleet.gap)
        spans = zip(air.starts.tolist(), air.ends.tolist(), sent, strict=True)
        notes = [Annotation(start, end, name) for start, end, (name, _) in spans]
        stem.parent.mkdir(parents=True, exist_ok=True)
        return write_sigmf(
            stem, air.samples, fleet.sample_rate, fleet.carrier, "Simulated 802.11a", notes
        ), air

    for name in NAMES:
        record(
            folder / "today" / name / "capture",
            [(name, burst) for burst in radios[name].transmit(SHOTS, rng)],
        )
    sent = [
        (name, burst) for name, radio in radios.items() for burst in radio.transmit(_QUERIES, rng)
    ]
    sent = [sent[index] for index in rng.permutation(len(sent))]
    return DemoRecordings(
        folder / "today", *record(folder / "tomorrow", sent), [name for name, _ in sent]
    )
