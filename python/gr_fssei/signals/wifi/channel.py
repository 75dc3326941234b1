"""The multipath channel as a short sum of smooth shapes across the band.

A channel that was free on each subcarrier would swallow the IQ imbalance of a bare preamble.
"""

import numpy as np
from numpy.typing import NDArray

from gr_fssei.signals.wifi import ofdm

SHAPES = 20
_DELAYS = np.arange(-7, 12, 0.25)  # in samples from the strongest path
_DELAY_POWER = np.exp(-np.abs(_DELAYS - 0.5) / 1.5) + 0.01


def _paths(subcarriers: np.ndarray) -> NDArray[np.complex128]:
    steering = np.exp(-2j * np.pi / ofdm.FFT_SIZE * np.outer(subcarriers, _DELAYS))
    return steering * np.sqrt(_DELAY_POWER / _DELAY_POWER.sum())


def _mixtures() -> NDArray[np.complex128]:
    rows = np.linalg.svd(_paths(ofdm.SUBCARRIER[ofdm.USED_BINS]), full_matrices=False)[2]
    return rows[:SHAPES].conj().T


def shapes_at(subcarriers: np.ndarray) -> NDArray[np.complex128]:
    """A row a frequency. For a channel of unit power, each shape's weight has unit variance."""
    shapes = _paths(subcarriers) @ _mixtures()
    # An SVD leaves each shape's phase open. Pin it, so that every table of shapes agrees.
    anchor = (_paths(np.array([3.3])) @ _mixtures())[0]
    return np.ascontiguousarray(shapes * np.exp(-1j * np.angle(anchor)))
