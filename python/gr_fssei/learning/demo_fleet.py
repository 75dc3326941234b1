"""The demo's recordings: a few simulated radios today, and with a stranger tomorrow."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gr_fssei.learning.reception import Air
from gr_fssei.learning.simulated_sigmf import record, write_fleet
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
    rng, fleet = np.random.default_rng(seed), WifiFleet(gap=2400)
    radios = dict(zip((*NAMES, STRANGER), fleet.draw(len(NAMES) + 1, rng), strict=True))

    write_fleet(folder / "today", fleet, {name: radios[name] for name in NAMES}, 1, SHOTS, rng)
    sent = [
        (name, burst) for name, radio in radios.items() for burst in radio.transmit(_QUERIES, rng)
    ]
    sent = [sent[index] for index in rng.permutation(len(sent))]
    return DemoRecordings(
        folder / "today", *record(folder / "tomorrow", sent, fleet, rng), [name for name, _ in sent]
    )
