"""How a transmitter starts: its power ramp, and its carrier settling.

Both are read from the preamble's residual after the channel's matched filter, in radians and
samples. `strength` is the channel's power on each subcarrier, and `noise` that of one sample.
"""

import numpy as np

from gr_fssei.core.burst import Floats, Samples
from gr_fssei.signals.wifi import ofdm
from gr_fssei.signals.wifi.condition import IDEAL, LEAD, WINDOW, spectrum_as_sampled
from gr_fssei.signals.wifi.ofdm import FFT_SIZE

_AGE = np.arange(WINDOW) - LEAD
_SETTLING = 67  # samples: a time constant of 3.3 us
_DECAY = np.exp(-_AGE.clip(0) / _SETTLING)
_SETTLED = slice(LEAD + ofdm.LONG_START - 16, None)  # where the gain was taken from
_SHAPE = (_DECAY - _DECAY[_SETTLED].mean()) * (_AGE >= 4) * (_AGE < 156)
_HEARD = np.abs(IDEAL) ** 2 * _SHAPE
_ENERGY = float(_HEARD @ _SHAPE)
_PROBE = IDEAL.conj() * _SHAPE / _ENERGY
_TONES = np.abs(ofdm.SHORT_SPECTRUM) ** 2 / np.sum(np.abs(ofdm.SHORT_SPECTRUM) ** 2)
_GAIN_LEVER = _HEARD.sum() / _ENERGY
_SLOPE_LEVER = float(_HEARD @ (_AGE[_SETTLED].mean() - _AGE)) / _ENERGY
_WANDER = float(np.sum(np.cumsum(_HEARD / _ENERGY)[: _SETTLED.start + 40] ** 2))

_EDGE = slice(LEAD - 6, LEAD + 26)
_STEP = 0.25
_LENGTHS = np.arange(-3, 24, _STEP)


def _ramps() -> np.ndarray:
    """What a ramp of each length takes from the start of the preamble."""
    fine = ofdm.preamble_waveform(2)
    # Between an exponential and a line, and with the line's area, so that it fits either kind.
    ages = (np.arange(fine.size) + 1) / (1.11 * np.maximum(_LENGTHS, 1)[:, None])
    rises = 1 - np.exp(-(ages**1.5))
    spectra = spectrum_as_sampled(fine * rises)
    spectra -= np.fft.fft(ofdm.preamble_waveform(), spectra.shape[1])
    ramps = np.roll(np.fft.ifft(spectra), LEAD, axis=1)[:, _EDGE]
    # A ramp under one sample goes on down the line, so that noise does not pile up at 0.
    one, two = np.searchsorted(_LENGTHS, [1, 2])
    ramps[:one] += np.outer(_LENGTHS[:one] - 1, ramps[two] - ramps[one])
    return ramps


_RAMPS = _ramps()
_RAMP_POWERS, _RAMP_INFORMATION = (
    np.abs(np.fft.fft(table, FFT_SIZE)) ** 2 / FFT_SIZE
    for table in (_RAMPS, np.gradient(_RAMPS, _STEP, axis=0))
)
_USUAL = int(np.searchsorted(_LENGTHS, 4))  # a ramp that noise made short is no surer for it


def startup_phase(
    matched: Samples, strength: Floats, noise: Floats, slope_variance: Floats, wander: Floats
) -> tuple[Floats, Floats]:
    """The phase still to settle when the frame starts, and its variance."""
    power = np.einsum("bk,k->b", strength, _TONES)
    variance = noise / (2 * power) * (1 / _ENERGY + _GAIN_LEVER**2 / (2 * FFT_SIZE))
    variance += slope_variance * _SLOPE_LEVER**2 + wander * _WANDER
    return np.einsum("bn,n->b", matched, _PROBE).imag / power, variance


def ramp_length(matched: Samples, strength: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """The length of the ramp that fits best, as that of a linear one, and its variance."""
    fits = 2 * np.einsum("bn,rn->br", matched[:, _EDGE], _RAMPS.conj()).real
    fits -= np.einsum("bk,rk->br", strength, _RAMP_POWERS)
    best = np.argmax(np.nan_to_num(fits[:, 1:-1]), axis=1) + 1
    before, peak, after = np.take_along_axis(fits, best[:, None] + np.arange(-1, 2), axis=1).T
    bend = np.maximum(2 * peak - before - after, 1e-300)
    fraction = np.clip(after - before, -2 * bend, 2 * bend) / (2 * bend)
    information = np.einsum("bk,bk->b", strength, _RAMP_INFORMATION[np.maximum(best, _USUAL)])
    return _LENGTHS[best] + _STEP * fraction, noise / (2 * information)
