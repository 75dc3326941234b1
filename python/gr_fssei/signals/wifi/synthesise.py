"""Simulated 802.11a radios."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from gr_fssei.core.burst import Samples
from gr_fssei.signals.simulation import Radio, complex_normal
from gr_fssei.signals.wifi import ofdm
from gr_fssei.signals.wifi.frames import random_frames
from gr_fssei.signals.wifi.ofdm import FFT_SIZE, Spectrum
from gr_fssei.signals.wifi.quirks import Distortion, Quirk

_OVERSAMPLING = 2  # room for the amplifier's products
_LOCAL_ADDRESS = 2 << 40
_MARGIN = 24  # samples of quiet on each side of a frame, for the channel's tails
_PREAMBLE = ofdm.preamble_waveform(_OVERSAMPLING).astype(np.complex64)
_FROM_LONG_FIELD = np.arange(-160, 160, 1 / _OVERSAMPLING)
_PREAMBLE_PER_PPM = 1e-6 * _FROM_LONG_FIELD * ofdm.preamble_waveform(_OVERSAMPLING, slope=True)


@dataclass(frozen=True, slots=True)
class WifiFleet:
    """Flaws are uniform over each range. The defaults are the reference fleet."""

    sample_rate: float = 20e6
    carrier: float = 2.45e9
    gap: int = 600
    frames: tuple[tuple[int, int], ...] = ((63, 12),)
    """Lengths in bytes with rates in Mb/s. Each session sends one of them."""
    carrier_ppm: float = 10
    iq_gain_db: float = 0.4
    iq_phase_deg: float = 3
    leak_dbc: tuple[float, float] = (-40, -28)
    am_am: tuple[float, float] = (-0.04, -0.005)
    am_pm: float = 0.02
    ramp_s: tuple[float, float] = (0.05e-6, 0.3e-6)
    startup_ppm: float = 1
    settling_s: tuple[float, float] = (10e-6, 10e-6)
    """Three time constants."""
    quirks: tuple[Quirk, ...] = ()
    """Kinds of flaw that no measurement names."""
    quirk_size: float = 1
    twins: bool = False
    """The units of a make share their named flaws, and differ in at most two of the quirks."""
    drift_ppm: float = 0.5
    image_drift: float = 0.002
    leak_drift: float = 0.004
    ageing: float = 0
    """How far the amplifier, ramp and start-up move between sessions, as a share of their range."""
    rician_k_db: tuple[float, float] = (6, 6)
    delay_spread_s: tuple[float, float] = (50e-9, 50e-9)
    late_echo: float = 0
    """The amplitude of a room's echo after 0.6 to 1.5 us, at the most."""
    jitter_ppm: float = 0.02

    def draw(self, count: int, rng: np.random.Generator) -> list[Radio]:
        radios = [self._radio(rng) for _ in range(count)]
        kinds = list(self.quirks)
        if self.twins:
            radios = radios[:1] * count
            kinds = [kinds[index] for index in rng.permutation(len(kinds))[:2]]
        return [
            replace(
                radio,
                quirks=tuple(kind(rng, self.quirk_size) for kind in kinds),
                address=_LOCAL_ADDRESS + (hash(radio.carrier_ppm) + unit) % (1 << 40),
            )
            for unit, radio in enumerate(radios)
        ]

    def _radio(self, rng: np.random.Generator) -> "WifiRadio":
        def within(limit: float) -> float:
            return rng.uniform(-limit, limit)

        ratio = 10 ** (within(self.iq_gain_db) / 20) * np.exp(
            1j * np.radians(within(self.iq_phase_deg))
        )
        return WifiRadio(
            fleet=self,
            carrier_ppm=within(self.carrier_ppm),
            image=(ratio - 1) / (ratio + 1),
            leak=10 ** (rng.uniform(*self.leak_dbc) / 20) * np.exp(1j * within(np.pi)),
            cubic=complex(rng.uniform(*self.am_am), within(self.am_pm)),
            ramp_s=rng.uniform(*self.ramp_s),
            startup_ppm=within(self.startup_ppm),
            settling_s=rng.uniform(*self.settling_s),
        )


@dataclass(frozen=True, slots=True)
class WifiRadio:
    fleet: WifiFleet
    carrier_ppm: float
    image: complex
    leak: complex
    cubic: complex
    ramp_s: float
    startup_ppm: float
    settling_s: float
    quirks: tuple[Distortion, ...] = ()
    address: int = 0

    def transmit(self, count: int, rng: np.random.Generator) -> list[Samples]:
        fleet = self.fleet
        ppm = self.carrier_ppm + rng.normal(0, fleet.drift_ppm)
        length, rate_mbps = fleet.frames[rng.integers(len(fleet.frames))]
        waveforms = _waveforms(random_frames(count, length, rate_mbps, rng, self.address), ppm)
        seconds = np.arange(waveforms.shape[1]) / (_OVERSAMPLING * fleet.sample_rate)
        sent = self._distort(waveforms, seconds, rng)

        startup_ppm = self.startup_ppm + rng.normal(0, 2 * fleet.startup_ppm * fleet.ageing)
        settled = -np.expm1(-3 * seconds / self.settling_s) * self.settling_s / 3
        offsets = ppm + rng.normal(0, fleet.jitter_ppm, (count, 1))
        phase = 2e-6 * np.pi * fleet.carrier * (offsets * seconds + startup_ppm * settled)
        phase += rng.uniform(0, 2 * np.pi, (count, 1))
        return list(_propagate(sent * _phasor(phase), fleet, rng))

    def _distort(self, ideal: Samples, seconds: np.ndarray, rng: np.random.Generator) -> Samples:
        fleet = self.fleet
        image = complex(self.image + fleet.image_drift * complex(*rng.standard_normal(2)))
        leak = complex(self.leak + fleet.leak_drift * complex(*rng.standard_normal(2)))
        cubic = self.cubic + 2 * fleet.am_pm * fleet.ageing * complex(*rng.standard_normal(2))
        ramp_s = self.ramp_s * np.exp(rng.normal(0, 1.5 * fleet.ageing))

        mixed = ideal + image * ideal.conj() + leak
        sent = mixed * (1 + cubic * (mixed.real**2 + mixed.imag**2))
        for distort in self.quirks:
            sent += distort(mixed, seconds, rng) * np.exp(rng.normal(0, 2 * fleet.ageing))
        return sent * np.minimum((seconds + seconds[1]) / ramp_s, 1).astype(np.float32)


def _phasor(phase: np.ndarray) -> Samples:
    angle = phase.astype(np.float32)
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1).view(np.complex64)[..., 0]


def _waveforms(spectra: Spectrum, clock_ppm: float) -> Samples:
    """Oversampled frames. A fast clock brings each symbol a little earlier than the last."""
    count, symbols, _ = spectra.shape
    elapsed = ofdm.PREAMBLE - 160 + ofdm.SYMBOL * (np.arange(symbols) + 0.5)
    early = np.exp(2j * np.pi / FFT_SIZE * 1e-6 * clock_ppm * np.outer(elapsed, ofdm.SUBCARRIER))
    wide = np.zeros((count, symbols, _OVERSAMPLING * FFT_SIZE), np.complex64)
    wide[:, :, ofdm.SUBCARRIER] = spectra * early * ofdm.SUBCARRIER_SCALE
    bodies = fft.ifft(wide, norm="forward")
    data = np.concatenate([bodies[:, :, -_OVERSAMPLING * ofdm.PREFIX :], bodies], axis=2)
    preamble = _PREAMBLE + (clock_ppm * _PREAMBLE_PER_PPM).astype(np.complex64)
    return np.concatenate([np.tile(preamble, (count, 1)), data.reshape(count, -1)], axis=1)


def _propagate(sent: Samples, fleet: WifiFleet, rng: np.random.Generator) -> Samples:
    """One Rician channel for the session, a fractional delay for each burst, then the sampler."""
    length = sent.shape[1] // _OVERSAMPLING + 2 * _MARGIN
    size = 2 * fft.next_fast_len(length // 2 + 1)
    frequency = fft.fftfreq(size)
    delays = np.arange(0, 12, 0.5)
    scatter = np.exp(-delays / (rng.uniform(*fleet.delay_spread_s) * fleet.sample_rate))
    paths = complex_normal(delays.size, rng) * np.sqrt(scatter / scatter.sum())
    paths[0] += 10 ** (rng.uniform(*fleet.rician_k_db) / 20)
    channel = np.exp(-2j * np.pi * np.outer(frequency, delays)) @ paths
    if fleet.late_echo:
        echo = fleet.late_echo * rng.random() ** 2 * np.exp(2j * np.pi * rng.random())
        channel += abs(paths[0]) * echo * np.exp(-2j * np.pi * frequency * rng.uniform(12, 30))
    channel /= np.sqrt(np.mean(np.abs(channel[np.abs(frequency) < 26.5 / FFT_SIZE]) ** 2))
    channel *= np.sin(np.pi / 2 * np.clip((0.5 - np.abs(frequency)) / 0.06, 0, 1))

    spectrum = fft.fft(sent, _OVERSAMPLING * size)[:, np.rint(frequency * size).astype(int)]
    delay = _MARGIN + rng.uniform(-0.5, 0.5, (len(sent), 1))
    spectrum *= (channel / _OVERSAMPLING).astype(np.complex64) * _phasor(
        -2 * np.pi * frequency * delay
    )
    return fft.ifft(spectrum)[:, :length]
