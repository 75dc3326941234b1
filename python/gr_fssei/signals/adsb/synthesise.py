"""Simulated transponders."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from gr_fssei.core.burst import Samples
from gr_fssei.signals.adsb import mode_s
from gr_fssei.signals.simulation import Radio, complex_normal

_FINE_RATE = 100e6  # at the least: pulses are drawn at it, and then filtered to the sample rate
_MARGIN_S = 2e-6
_NAMED = ("carrier_hz", "rise_s", "fall_s", "width_s", "droop_db", "am_pm")


@dataclass(frozen=True, slots=True)
class AdsbFleet:
    """Flaws are uniform over each range. The defaults are the reference fleet."""

    sample_rate: float = 20e6
    carrier: float = 1090e6
    carrier_hz: float = 200e3
    rise_s: tuple[float, float] = (50e-9, 100e-9)
    fall_s: tuple[float, float] = (50e-9, 200e-9)
    width_s: float = 50e-9
    droop_db: tuple[float, float] = (0, 1)
    am_pm: float = 0.3
    ringing: float = 0
    """The size of an overshoot after each rise, which no measurement names."""
    twins: bool = False
    """The units of a make differ in nothing else."""
    drift_hz: float = 5e3
    doppler_hz: float = 1e3
    ageing: float = 0
    """How far the pulses' shape moves between sessions, as a share of its range."""
    echo: float = 0
    """The amplitude of a reflection within 0.4 us, at the most."""
    aliased: bool = False
    """The receiver samples with no filter before it, so edges change with the fractional delay."""

    @property
    def gap(self) -> int:
        return round(30e-6 * self.sample_rate)

    def draw(self, count: int, rng: np.random.Generator) -> list[Radio]:
        low, high = self.ranges
        shapes = rng.uniform(low, high, (1 if self.twins else count, low.size))
        return [
            Transponder(
                self,
                int(rng.integers(1, 1 << 24)),
                **dict(zip(_NAMED, shapes[unit % len(shapes)].tolist(), strict=True)),
                overshoot=self.ringing * complex(*rng.standard_normal(2)),
                ringing_hz=rng.uniform(2e6, 8e6),
            )
            for unit in range(count)
        ]

    @property
    def ranges(self) -> np.ndarray:
        carrier, width, am_pm = ((-x, x) for x in (self.carrier_hz, self.width_s, self.am_pm))
        return np.array([carrier, self.rise_s, self.fall_s, width, self.droop_db, am_pm]).T


@dataclass(frozen=True, slots=True)
class Transponder:
    fleet: AdsbFleet
    address: int
    carrier_hz: float
    rise_s: float
    fall_s: float
    width_s: float
    droop_db: float
    am_pm: float
    overshoot: complex
    ringing_hz: float

    def transmit(self, count: int, rng: np.random.Generator) -> list[Samples]:
        fleet = self.fleet
        aged = fleet.ageing * np.diff(fleet.ranges, axis=0)[0, 1:] * rng.standard_normal(5)
        shape = np.array([self.rise_s, self.fall_s, self.width_s, self.droop_db, self.am_pm]) + aged
        length = fft.next_fast_len(round((120e-6 + 2 * _MARGIN_S) * fleet.sample_rate))
        factor = 1 if fleet.aliased else int(np.ceil(_FINE_RATE / fleet.sample_rate))
        seconds = np.arange(length * factor) / (factor * fleet.sample_rate) - _MARGIN_S
        sent = np.array(
            [
                self._pulses(seconds - rng.random() / fleet.sample_rate, shape, rng)
                for _ in range(count)
            ]
        )

        frequency = fft.fftfreq(length)
        response = np.sin(np.pi / 2 * np.clip((0.5 - np.abs(frequency)) / 0.1, 0, 1)) / factor
        response = np.ones(length) if fleet.aliased else response
        lag = rng.uniform(0.05e-6, 0.4e-6) * fleet.sample_rate
        echo = (
            fleet.echo
            * rng.random()
            * complex_normal(1, rng)
            * np.exp(-2j * np.pi * frequency * lag)
        )
        offsets = (
            self.carrier_hz
            + rng.normal(0, fleet.drift_hz)
            + fleet.doppler_hz * rng.uniform(-1, 1, (count, 1))
        )
        phase = (2 * np.pi * (offsets * seconds + rng.random((count, 1)))).astype(np.float32)
        spectrum = fft.fft(sent * (np.cos(phase) + 1j * np.sin(phase)))
        kept = spectrum[:, np.rint(frequency * length).astype(int)]
        return list(fft.ifft(kept * response * (1 + echo)).astype(np.complex64))

    def _pulses(self, seconds: np.ndarray, shape: np.ndarray, rng: np.random.Generator) -> Samples:
        rise, fall, width, droop_db, am_pm = shape
        chips = mode_s.chips_of(mode_s.squitter(self.address, rng))
        rises, falls = (
            np.flatnonzero(np.diff(chips, prepend=0, append=0)).reshape(-1, 2).T / mode_s.CHIP_RATE
        )
        rise, fall = max(rise, 1e-8) / 2, max(fall, 1e-8) / 2
        corners = np.c_[rises - rise, rises + rise, falls + width - fall, falls + width + fall]
        on = np.interp(seconds, corners.ravel(), np.tile([0, 1, 1, 0], rises.size)).astype(
            np.float32
        )
        angle = np.float32(am_pm) * (on - 1)
        pulses = (np.cos(angle) + 1j * np.sin(angle)) * on
        if self.overshoot:
            age = np.abs(seconds - rises[np.maximum(np.searchsorted(rises, seconds) - 1, 0)])
            pulses *= 1 + self.overshoot * np.sin(2 * np.pi * self.ringing_hz * age) * np.exp(
                -age / 0.12e-6
            )
        return pulses * np.exp(
            np.float32(-droop_db / 8.686 / 120e-6) * (seconds - 60e-6).astype(np.float32)
        )
