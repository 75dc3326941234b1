"""Simulated OOK, FSK and PSK sensors."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from gr_fssei.core.burst import Floats, Samples
from gr_fssei.signals.simulation import Radio

_MARGIN = 48
_DRIFT_FREEDOM = 3  # drift has Student's tails: small on most days, with rare large jumps


@dataclass(frozen=True, slots=True)
class SensorFleet:
    """Each `draw` invents a make. OOK makes run on a resonator, and the others on a crystal."""

    modulation: str
    sample_rate: float = 250e3
    carrier: float = 433.92e6
    gap: int = 4000
    shape_spread: float = 0
    """How much the units of a make differ in ramp, start-up and filter, as a share of each."""
    roughness: float = 1
    """Scales how far every flaw wanders from one session to the next."""

    def draw(self, count: int, rng: np.random.Generator) -> list[Radio]:
        def between(low: float, high: float) -> float:
            return float(np.exp(rng.uniform(np.log(low), np.log(high))))

        def unit_of(value: float) -> float:
            return value * np.exp(rng.uniform(-1, 1) * self.shape_spread)

        cheap = float(self.modulation == "ook")
        symbol = between(50, 160) if cheap else between(8, 40)
        deviation_hz = max(between(5e3, 45e3), 0.35 * self.sample_rate / symbol)
        rise, fall, settling = between(0.4, 4), between(0.4, 4), between(0.03, 0.2) * symbol
        startup_hz = rng.uniform(-400, 400)
        symbols, pulse_coded = (
            int(rng.integers(16, 28) if cheap else rng.integers(100, 200)),
            rng.random() < 0.5,
        )
        return [
            Sensor(
                fleet=self,
                carrier_ppm=rng.uniform(-1, 1) * (150 if cheap else 10),
                drift_hz=cheap * rng.uniform(-150, 150),
                chirp_hz=cheap * rng.uniform(-200, 200),
                deviation_hz=deviation_hz,
                symbol=symbol * (1 + cheap * rng.uniform(-0.003, 0.003)),
                stretch=cheap * rng.uniform(-0.01, 0.01),
                rise=unit_of(rise),
                fall=unit_of(fall),
                settling=unit_of(settling),
                droop=self.shape_spread * rng.uniform(0, 0.3),
                startup_hz=startup_hz + self.shape_spread * rng.uniform(-400, 400),
                symbols=symbols,
                width_coded=pulse_coded,
            )
            for _ in range(count)
        ]


@dataclass(frozen=True, slots=True)
class Sensor:
    """Times are in samples."""

    fleet: SensorFleet
    carrier_ppm: float
    drift_hz: float
    """Across a burst."""
    chirp_hz: float
    """Across a pulse."""
    deviation_hz: float
    symbol: float
    stretch: float
    """How much longer than a symbol a pulse is."""
    rise: float
    fall: float
    settling: float
    droop: float
    startup_hz: float
    """It dies away in the first tenth of a burst."""
    symbols: int
    width_coded: bool
    """OOK bits set the width of a pulse, not of the gap after it."""

    def transmit(self, count: int, rng: np.random.Generator) -> list[Samples]:
        wander: Floats = rng.standard_t(_DRIFT_FREEDOM, 8) * self.fleet.roughness
        return [self._burst(wander + 0.15 * rng.standard_normal(8), rng) for _ in range(count)]

    def _burst(self, wander: Floats, rng: np.random.Generator) -> Samples:
        fleet, cheap = self.fleet, self.fleet.modulation == "ook"
        symbol = self.symbol * (1 + wander[0] * (3e-4 if cheap else 2e-5))
        bits = rng.integers(2, size=self.symbols)
        start = _MARGIN + rng.random()
        if cheap:
            rises = start + symbol * np.cumsum(
                [0, *(np.full(bits.size, 4) if self.width_coded else 3 + 2 * bits)[1:]]
            )
            falls = rises + symbol * (
                1 + self.width_coded * bits + self.stretch + 0.0025 * wander[1]
            )
        else:
            rises, falls = np.array([start]), np.array([start + symbol * self.symbols])
        time = np.arange(int(falls[-1]) + _MARGIN)
        on = _sampled(
            np.stack([rises, falls], axis=1).ravel(), np.resize([1, 0], 2 * rises.size - 1), time
        )
        age = time - rises[np.maximum(np.searchsorted(rises, time) - 1, 0)]
        ageing = np.exp(0.08 * wander[2])
        envelope = np.where(
            on > 0.99, _lagged(on, self.rise * ageing), _lagged(on, self.fall * ageing)
        )
        envelope *= 1 + self.droop * np.exp(-np.abs(age) / 20)

        hertz = 1e-6 * fleet.carrier * (self.carrier_ppm + wander[3] * (2.5 if cheap else 0.2))
        hertz += (self.drift_hz + 30 * wander[4]) * (time / time.size - 0.5)
        hertz += (self.startup_hz + 60 * wander[7]) * np.exp(-20 * time / time.size)
        edges = start + symbol * np.arange(self.symbols + 1)
        keyed: np.ndarray | float = 1.0
        if cheap:
            hertz += (self.chirp_hz + 12 * wander[5]) * (np.clip(age / symbol, 0, 1) - 0.5)
        elif fleet.modulation == "fsk":
            tones = _lagged(_sampled(edges, 2 * bits - 1, time), self.settling * ageing)
            hertz += self.deviation_hz * (1 + 5e-4 * wander[6]) * tones
        else:
            keyed = _lagged(_sampled(edges, 2 * bits - 1, time), self.settling * ageing)
        if not cheap:  # such sensors move, and fade within a burst
            envelope *= np.exp(rng.normal(0, 0.5) * (time / time.size - 0.5))
        phase = 2 * np.pi * (np.cumsum(hertz) / fleet.sample_rate + rng.random())
        return (envelope * keyed * np.exp(1j * phase)).astype(np.complex64)


def _sampled(edges: Floats, levels: np.ndarray, time: np.ndarray) -> Floats:
    """A stepped signal averaged over each sample, so that an edge may fall between two."""
    area = np.concatenate([[0], np.cumsum(np.diff(edges) * levels)])
    return np.diff(np.interp(np.append(time, time.size) - 0.5, edges, area))


def _lagged(values: Floats, time_constant: float) -> Floats:
    pole = np.exp(-1 / time_constant)
    return lfilter([1 - pole], [1, -pole], values)
