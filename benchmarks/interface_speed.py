"""Each interface on small and large simulated input: `python benchmarks/interface_speed.py`."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import gr_fssei
from gr_fssei.learning.reception import receive
from gr_fssei.recordings.sigmf_writer import write_sigmf
from gr_fssei.signals.generic.synthesise import SensorFleet
from gr_fssei.signals.simulation import Fleet
from gr_fssei.signals.wifi.synthesise import WifiFleet
from simulated_fleets import SEED, enrol


def seconds(action: Callable[[], object], repeats: int) -> float:
    action()  # warms the caches
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return round(statistics.median(times), 3)


def python(*arguments: object) -> Callable[[], object]:
    return lambda: subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, capture_output=True
    )


def measure(
    fleet: Fleet, profile: str, period: int, bursts: int, repeats: int = 5
) -> dict[str, float]:
    rng = np.random.default_rng(SEED)
    radios = fleet.draw(10, rng)
    sent = [burst for radio in radios for burst in radio.transmit(bursts // 10, rng)]
    air = receive(sent, rng, gap=fleet.gap, period=period)
    with tempfile.TemporaryDirectory() as scratch:
        gallery = Path(scratch) / "gallery"
        enrol(gallery, fleet, profile, radios, rng)
        path = write_sigmf(
            Path(scratch) / "air", air.samples, fleet.sample_rate, fleet.carrier, "Simulated"
        )
        actions = {
            "fssei detect": python(
                "-m", "gr_fssei", "detect", path, "--profile", profile, "--json"
            ),
            "fssei identify": python("-m", "gr_fssei", "identify", gallery, path, "--json"),
            "fssei identify --replay": python(
                "-m", "gr_fssei", "identify", gallery, path, "--json", "--replay"
            ),
            "gr_fssei.identify": lambda: list(gr_fssei.identify(gallery, path)),
            "fssei gallery list": python("-m", "gr_fssei", "gallery", "list", gallery),
            "import torch": python("-c", "import torch"),
        }
        timed = {name: seconds(action, repeats) for name, action in actions.items()}
    return {"recording": round(air.samples.size / fleet.sample_rate, 3)} | timed


if __name__ == "__main__":
    for count in (10, 10_000):
        print(f"wifi, {count} bursts, seconds:", measure(WifiFleet(), "wifi", 10_000, count))
    for count in (10, 2000):
        print(
            f"generic, {count} bursts, seconds:",
            measure(SensorFleet("fsk"), "generic", 25_000, count),
        )
