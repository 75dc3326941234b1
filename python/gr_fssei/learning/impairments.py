"""Changes that are not the radio's, put into training data on purpose."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from gr_fssei.core.burst import Burst, Floats, FrontEnd, Samples
from gr_fssei.learning.recipe import Grid, Impairments
from gr_fssei.signals.simulation import complex_normal

Cell = tuple[float, ...]

_ECHOES = 4
_ECHO_POWER = 0.25


def another_day(
    bursts: Sequence[Burst], cfo_hz: Floats, size: Impairments, rng: np.random.Generator
) -> list[Burst]:
    """One capture's bursts in another room, on a drifted radio and through another receiver.

    All of that is drawn once. Drawn for each burst, it would teach nothing about sessions.
    """
    rate = bursts[0].sample_rate
    echoes = _ECHO_POWER * np.exp(-np.arange(1, _ECHOES + 1) / (size.multipath_s * rate))
    channel = np.append(1, complex_normal(_ECHOES, rng) * np.sqrt(echoes))
    image, leak, mirror = (
        complex_normal(3, rng) * 2**0.5 * [size.image_drift, size.leak_drift, size.receiver_image]
    )
    drift_hz = rng.normal(0, 1e-6 * size.drift_ppm) * (bursts[0].carrier or 0)
    gain = 10 ** (rng.normal(0, size.level_db) / 20)
    changed, front_end = [], FrontEnd()
    for burst, offset_hz in zip(bursts, cfo_hz, strict=True):
        samples = burst.samples - burst.receiver_dc
        turn = 2j * np.pi * (np.arange(samples.size) - burst.sync) / rate
        carrier = np.exp(turn * offset_hz)
        samples = samples + image * samples.conj() * carrier**2 + leak * np.std(samples) * carrier
        samples = np.convolve(samples, channel)[: samples.size] * np.exp(turn * drift_hz)
        extra = burst.noise_power * (10 ** (abs(rng.normal(0, size.extra_noise_db)) / 10) - 1)
        samples += mirror * samples.conj() + complex_normal(samples.size, rng) * extra**0.5
        noise = gain**2 * (burst.noise_power + extra)
        changed.append(
            replace(
                burst,
                samples=(gain * samples).astype(np.complex64),
                noise_power=noise,
                receiver_dc=0j,
                front_end=front_end,
            )
        )
    return changed


def cells_of(grid: Grid) -> list[Cell]:
    return list(product(grid.cfo_hz, grid.snr_db, grid.iq_gain_percent, grid.iq_phase_deg))


def perturb(slices: Samples, cell: Cell, sample_rate: float, rng: np.random.Generator) -> Samples:
    """Give raw slices one cell's carrier offset, noise and IQ imbalance."""
    cfo_hz, snr_db, gain_percent, phase_deg = cell
    ratio = (1 + gain_percent / 100) * np.exp(1j * np.radians(phase_deg))
    turned = slices * np.exp(
        2j * np.pi * cfo_hz / sample_rate * np.arange(slices.shape[-1])
    ).astype(np.complex64)
    amplitude = np.std(slices, axis=-1, keepdims=True) * np.float32(10 ** (-snr_db / 20))
    turned += amplitude * complex_normal(slices.size, rng).reshape(slices.shape)
    straight, mirrored = np.array([ratio + 1, ratio - 1], np.complex64) / 2
    return straight * turned + mirrored * turned.conj()
