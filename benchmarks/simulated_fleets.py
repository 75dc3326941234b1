"""Accuracy on simulated fleets that training never saw: `python benchmarks/simulated_fleets.py`."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import gr_fssei
from gr_fssei.learning.dataset import Plan, simulate
from gr_fssei.learning.evaluation.methods import NearestMean
from gr_fssei.learning.evaluation.open_set import calibration_error, reliability
from gr_fssei.learning.reception import receive
from gr_fssei.model.bundle import load_model
from gr_fssei.pipeline.fingerprint import Fingerprinter
from gr_fssei.signals.generic.synthesise import SensorFleet
from gr_fssei.signals.simulation import Fleet, Radio
from gr_fssei.signals.wifi.synthesise import WifiFleet

SHOTS = 10
SEED = 20270104  # training and calibration use 0 and 1


def enrol(
    gallery: Path, fleet: Fleet, profile: str, radios: list[Radio], rng: np.random.Generator
) -> None:
    tuning = {"sample_rate": fleet.sample_rate, "center_frequency": fleet.carrier}
    for index, radio in enumerate(radios):
        air = receive(radio.transmit(SHOTS, rng), rng, gap=fleet.gap)
        gr_fssei.enroll(gallery, air.samples, name=str(index), profile=profile, **tuning)


def another_session(
    fleet: Fleet,
    profile: str,
    devices: int,
    galleries: int,
    queries: int,
    snr_db: tuple[float, float] = (20, 30),
) -> dict[str, float]:
    """Enrol from one session and query another, with as many strangers of the same make."""
    rng, tally, confidences = np.random.default_rng(SEED), Counter(), []
    for _ in range(galleries):
        radios = fleet.draw(2 * devices, rng)
        with tempfile.TemporaryDirectory() as scratch:
            gallery = Path(scratch) / "gallery"
            enrol(gallery, fleet, profile, radios[:devices], rng)
            sessions = (
                receive(r.transmit(queries, rng), rng, gap=fleet.gap, snr_db=snr_db).samples
                for r in radios
            )
            tuning = {"sample_rate": fleet.sample_rate, "center_frequency": fleet.carrier}
            for record in gr_fssei.identify(gallery, sessions, **tuning):
                truth = record.source.removeprefix("array ")
                confidences.append((record.confidence or 0, record.nearest == truth))
                if int(truth) < devices:
                    tally["nearest right"] += record.nearest == truth
                    tally["named"] += record.device == truth
                    tally["wrong name"] += record.device not in (None, truth)
                else:
                    tally["strangers named"] += record.device is not None
    sent = galleries * devices * queries  # a burst that was not found counts against
    return {key: round(count / sent, 4) for key, count in sorted(tally.items())} | {
        "calibration error": round(calibration_error(reliability(*np.array(confidences).T)), 3),
        "bursts": sent,
    }


def encoder_alone(galleries: int, devices: int = 16) -> float:
    """The nearest mean of `z_spec` by Euclidean distance, with no measurement and no whitening."""
    model = load_model("wifi")
    data = simulate(
        model.profile,
        [Plan(WifiFleet(), galleries, devices, 2, SHOTS)],
        np.random.default_rng(SEED),
    )
    head, right = NearestMean(Fingerprinter(model, "cpu").embed(data.analysis.slices)), 0
    for first in range(0, galleries * devices, devices):
        enrolled = [
            np.flatnonzero((data.devices == first + n) & (data.sessions == 0))
            for n in range(devices)
        ]
        queries = (data.makes == first // devices) & (data.sessions == 1)
        nearest = head.gallery(enrolled, np.flatnonzero(queries)).argmax(axis=1)
        right += np.sum(first + nearest == data.devices[queries])
    return right / (galleries * devices * SHOTS)


def main() -> None:
    wifi = WifiFleet()
    print("wifi, 16 devices", another_session(wifi, "wifi", 16, 60, 10))
    print("wifi, 16 devices, encoder alone: nearest right", round(encoder_alone(60), 4))
    print("wifi, 16 devices, 10 to 15 dB", another_session(wifi, "wifi", 16, 60, 10, (10, 15)))
    print("wifi, 1 device", another_session(wifi, "wifi", 1, 1000, 3))
    print("wifi, 1,000 devices", another_session(wifi, "wifi", 1000, 1, 10))
    for modulation in ("ook", "fsk", "psk"):
        print(
            f"{modulation}, 4 devices",
            another_session(SensorFleet(modulation), "generic", 4, 100, 3),
        )


if __name__ == "__main__":
    main()
