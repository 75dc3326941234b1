"""Clones that claim enrolled addresses, and honest radios that must raise no alarm.

`accuracy.py` runs these, but for the long one: `python benchmarks/spoofing.py [BURSTS]`.
"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import gr_fssei
from gr_fssei.core.burst import Samples
from gr_fssei.learning.reception import receive
from gr_fssei.signals.adsb.synthesise import AdsbFleet
from gr_fssei.signals.simulation import Fleet, Radio
from gr_fssei.signals.wifi.synthesise import WifiFleet
from simulated_fleets import SEED, SHOTS, tuning

FLEETS = {"wifi": WifiFleet(), "adsb": AdsbFleet()}


def session(
    fleet: Fleet, radio: Radio, count: int, rng: np.random.Generator, **air: object
) -> Samples:
    return receive(radio.transmit(count, rng), rng, gap=fleet.gap, **air).samples


def enrol_by_claim(
    gallery: Path, profile: str, devices: int, rng: np.random.Generator
) -> list[Radio]:
    fleet = FLEETS[profile]
    radios = fleet.draw(devices, rng)
    sessions = [session(fleet, radio, SHOTS, rng) for radio in radios]
    gr_fssei.enroll(gallery, sessions, labels="claimed", profile=profile, **tuning(fleet))
    return radios


def clones(profile: str, galleries: int, devices: int = 16) -> dict[str, float]:
    """Each device has a clone of the same make, and both send ten bursts in another session."""
    fleet, rng, tally = FLEETS[profile], np.random.default_rng(SEED), Counter()
    for _ in range(galleries):
        with tempfile.TemporaryDirectory() as scratch:
            gallery = Path(scratch, "gallery")
            radios = enrol_by_claim(gallery, profile, devices, rng)
            copies = [
                replace(other, address=radio.address)
                for radio, other in zip(radios, fleet.draw(devices, rng), strict=True)
            ]
            for kind, senders in (("true devices", radios), ("clones", copies)):
                alarms = []
                sessions = (session(fleet, radio, 10, rng) for radio in senders)
                for record in gr_fssei.identify(
                    gallery, sessions, on_alarm=alarms.append, **tuning(fleet)
                ):
                    tally[f"bursts of {kind} spoofed"] += (record.verdict == "spoofed") / 10
                tally[f"{kind} with an alarm"] += sum(alarm.event == "start" for alarm in alarms)
    return {key: round(count / (galleries * devices), 4) for key, count in tally.items()}


def honest_alarms(
    profile: str, bursts: int, devices: int = 40, sessions: int = 25
) -> dict[str, int]:
    fleet, rng, alarms = FLEETS[profile], np.random.default_rng(SEED), []
    with tempfile.TemporaryDirectory() as scratch:
        gallery = Path(scratch, "gallery")
        radios = enrol_by_claim(gallery, profile, devices, rng)
        count = bursts // (devices * sessions)
        air = (session(fleet, radio, count, rng) for _ in range(sessions) for radio in radios)
        records = gr_fssei.identify(gallery, air, on_alarm=alarms.append, **tuning(fleet))
        verdicts = Counter(record.verdict for record in records)
    starts = sum(alarm.event == "start" for alarm in alarms)
    return {"bursts": verdicts.total(), "spoofed": verdicts["spoofed"], "alarms": starts}


if __name__ == "__main__":
    for name in FLEETS:
        print(
            name, honest_alarms(name, int(sys.argv[1]) if sys.argv[1:] else 1_000_000), flush=True
        )
