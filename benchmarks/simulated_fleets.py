"""Accuracy on simulated fleets that training never saw. `accuracy.py` runs these."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import gr_fssei
from gr_fssei import Identification
from gr_fssei.core.burst import Floats, Samples
from gr_fssei.learning.dataset import Plan, simulate
from gr_fssei.learning.evaluation.methods import NearestMean, Scored
from gr_fssei.learning.evaluation.open_set import calibration_error, reliability
from gr_fssei.learning.reception import Receiver, receive
from gr_fssei.model.bundle import load_model
from gr_fssei.pipeline.fingerprint import Fingerprinter
from gr_fssei.signals.simulation import Fleet, Radio, complex_normal
from gr_fssei.signals.wifi.quirks import Distortion, Quirk
from gr_fssei.signals.wifi.synthesise import WifiFleet, WifiRadio

SHOTS = 10
SEED = 20270104  # training and calibration use 0 and 1

Alteration = Callable[[Radio, np.random.Generator], Radio]


def tuning(fleet: Fleet) -> dict[str, float]:
    return {"sample_rate": fleet.sample_rate, "center_frequency": fleet.carrier}


def enrol(
    gallery: Path, fleet: Fleet, profile: str, radios: list[Radio], rng: np.random.Generator
) -> None:
    for index, radio in enumerate(radios):
        air = receive(radio.transmit(SHOTS, rng), rng, gap=fleet.gap)
        gr_fssei.enroll(gallery, air.samples, name=str(index), profile=profile, **tuning(fleet))


class Galleries:
    """Each is enrolled from one session, and has as many strangers of the same make."""

    def __init__(self, fleet: Fleet, profile: str, devices: int, count: int) -> None:
        self._fleet, self._devices = fleet, devices
        self._scratch, rng = tempfile.TemporaryDirectory(), np.random.default_rng(SEED)
        self._radios = {
            Path(self._scratch.name, str(n)): fleet.draw(2 * devices, rng) for n in range(count)
        }
        for gallery, radios in self._radios.items():
            enrol(gallery, fleet, profile, radios[:devices], rng)

    def another_session(
        self,
        queries: int,
        snr_db: tuple[float, float] = (20, 30),
        receiver: str = "same",
        altered: Alteration = lambda radio, _: radio,
        **options: object,
    ) -> dict[str, float]:
        """`receiver` is `same`, `another`, or `calibrated` (another, after `gallery calibrate`)."""
        rng, tally, confidences = np.random.default_rng(SEED + 1), Counter(), []
        for gallery in self._radios:
            radios = [altered(radio, rng) for radio in self._radios[gallery]]
            for record in self._records(gallery, radios, queries, snr_db, receiver, rng, options):
                truth = record.source.removeprefix("array ")
                confidences.append((record.confidence or 0, record.nearest == truth))
                if int(truth) < self._devices:
                    tally["nearest right"] += record.nearest == truth
                    tally["named"] += record.device == truth
                    tally["wrong name"] += record.device not in (None, truth)
                else:
                    tally["strangers named"] += record.device is not None
        sent = len(self._radios) * self._devices * queries  # a burst not found counts against
        return {key: round(count / sent, 5) for key, count in sorted(tally.items())} | {
            "calibration error": round(calibration_error(reliability(*np.array(confidences).T)), 3),
            "bursts": sent,
        }

    def _records(
        self,
        original: Path,
        radios: list[Radio],
        queries: int,
        snr_db: tuple[float, float],
        receiver: str,
        rng: np.random.Generator,
        options: dict[str, object],
    ) -> Iterator[Identification]:
        fleet = self._fleet
        other = None if receiver == "same" else Receiver.draw(fleet, rng)

        def session(radio: Radio) -> Samples:
            bursts = radio.transmit(queries, rng)
            return receive(bursts, rng, gap=fleet.gap, snr_db=snr_db, receiver=other).samples

        gallery = shutil.copy(original, original.with_name("copy"))
        if receiver == "calibrated":
            gr_fssei.calibrate(gallery, session(radios[0]), name="0", **tuning(fleet))
        return gr_fssei.identify(gallery, map(session, radios), **tuning(fleet), **options)


@dataclass(frozen=True)
class _Replay:
    victim: Radio
    image: complex
    leak: complex

    def transmit(self, count: int, rng: np.random.Generator) -> list[Samples]:
        recorded = (
            b + 0.018 * complex_normal(b.size, rng) for b in self.victim.transmit(count, rng)
        )
        return [(b + self.image * b.conj() + self.leak).astype(np.complex64) for b in recorded]


def replayed(flaws_db: float) -> Alteration:
    """Recorded at 35 dB and sent again by one SDR, whose oscillator's error thus cancels."""
    return lambda radio, rng: _Replay(
        radio, *10 ** (flaws_db / 20) * np.exp(2j * np.pi * rng.random(2))
    )


def warmed(ppm: float, ageing: float = 0) -> Alteration:
    """The crystal moves, and the amplifier, ramp and start-up by a share of their range."""

    def alter(radio: WifiRadio, rng: np.random.Generator) -> Radio:
        carrier_ppm = radio.carrier_ppm + ppm * rng.choice([-1, 1])
        return replace(radio, carrier_ppm=carrier_ppm, fleet=replace(radio.fleet, ageing=ageing))

    return alter


def _nearest_errors(fleet: Fleet, galleries: int, devices: int = 16) -> dict[str, int]:
    model = load_model("wifi")
    plan, fingerprinter = Plan(fleet, galleries, devices, 2, SHOTS), Fingerprinter(model, "cpu")
    data = simulate(model.profile, [plan], np.random.default_rng(SEED))
    methods = {
        name: Scored(
            fingerprinter.fingerprints(data.analysis, encoded),
            data.sessions,
            model.card.calibration,
        )
        for name, encoded in (("measurements alone", False), ("with the encoder", True))
    } | {"encoder alone": NearestMean(fingerprinter.embed(data.analysis.slices))}
    errors = Counter(bursts=galleries * devices * SHOTS)
    for first in range(0, galleries * devices, devices):
        enrolled = [
            np.flatnonzero((data.devices == first + n) & (data.sessions == 0))
            for n in range(devices)
        ]
        queries = np.flatnonzero((data.makes == first // devices) & (data.sessions == 1))
        for name, method in methods.items():
            nearest = first + method.gallery(enrolled, queries).argmax(axis=1)
            errors[name] += devices * SHOTS - int(np.sum(nearest == data.devices[queries]))
    return dict(errors)


def encoder_alone(galleries: int) -> float:
    """The nearest mean of `z_spec` by Euclidean distance, with no measurement and no whitening."""
    errors = _nearest_errors(WifiFleet(), galleries)
    return 1 - errors["encoder alone"] / errors["bursts"]


def twins(quirk: Quirk, galleries: int) -> dict[str, int]:
    """Errors in the nearest of 16 radios that share their named flaws and differ in one other."""
    return _nearest_errors(replace(WifiFleet(), twins=True, quirks=(quirk,)), galleries)


# These kinds of flaw are kept out of training. Each has an error near -30 dB.


def supply_ripple(rng: np.random.Generator, size: float) -> Distortion:
    """A switching supply, started by the frame, modulates the gain at 1, 2 and 3 MHz."""
    depths = 0.026 * size * complex_normal(3, rng)

    def distort(sent: Samples, seconds: Floats, _: object) -> np.ndarray:
        return sent * (np.exp(2j * np.pi * np.outer(seconds, [1e6, 2e6, 3e6])) @ depths).real

    return distort


def even_order(rng: np.random.Generator, size: float) -> Distortion:
    """Each converter has a square term."""
    of_i, of_q = 0.032 * size * rng.standard_normal(2)
    return lambda sent, *_: of_i * (sent.real**2 - 0.5) + 1j * of_q * (sent.imag**2 - 0.5)


def clock_spur(rng: np.random.Generator, size: float) -> Distortion:
    """A clock leaks into the baseband, at a frequency of each radio's own."""
    hertz, level = rng.uniform(-8e6, 8e6), 0.032 * size * np.exp(2j * np.pi * rng.random())
    return lambda _, seconds, __: level * np.exp(2j * np.pi * hertz * seconds)


UNSEEN_QUIRKS = (supply_ripple, even_order, clock_spur)
