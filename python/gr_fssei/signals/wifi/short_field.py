"""Ready-cut pieces that end before the long training field does, as WiSig's do.

They cannot show the channel on every subcarrier, so they give the carrier and a rougher window.
"""

from typing import NamedTuple

import numpy as np

from gr_fssei.core.burst import Samples
from gr_fssei.signals.wifi import ofdm
from gr_fssei.signals.wifi.condition import LEAD, WINDOW

SHORTEST = 160
LONGEST = ofdm.PREAMBLE - 17
_LAGS = np.arange(-8, 49)
_PATHS = np.arange(-2, 4)
_EDGE = 8  # the resampler's, at the end of a piece
_PREAMBLE = np.pad(ofdm.preamble_waveform(), (64, 64))


class ShortField(NamedTuple):
    offset: float
    """In radians a sample."""
    offset_variance: float
    snr: float
    residual: Samples


def read_short_field(samples: Samples) -> ShortField:
    early, late = samples[48:136].astype(complex), samples[64:152].astype(complex)
    correlation = np.vdot(early, late)
    energy = (np.vdot(early, early) + np.vdot(late, late)).real / 2
    snr = abs(correlation) / max(energy - abs(correlation), 1e-9 * energy, 1e-300)
    offset = float(np.angle(correlation)) / 16
    time = np.arange(samples.size - _EDGE)
    steady = samples[time] * np.exp(-1j * offset * time)
    lag = _LAGS[np.argmax(np.abs(_PREAMBLE[64 + time - _LAGS[:, None]].conj() @ steady))]
    paths = _PREAMBLE[64 + time[:, None] - lag - _PATHS]
    # The band is oversampled, so neighbouring paths are nearly alike: the ridge keeps them small.
    taps = np.linalg.solve(
        paths.conj().T @ paths + 0.01 * np.eye(_PATHS.size), paths.conj().T @ steady
    )
    gain = np.linalg.norm(taps) * np.exp(1j * np.angle(taps.sum())) + 1e-30
    places = time - lag + LEAD
    inside = (places >= 0) & (places < WINDOW)
    residual = np.zeros(WINDOW, np.complex64)
    residual[places[inside]] = ((steady - paths @ taps) / gain)[inside]
    return ShortField(offset, 1 / (max(snr, 1e-9) * 16 * early.size**2), snr, residual)
