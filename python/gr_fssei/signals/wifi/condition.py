"""The encoder's window: the preamble with the link taken out and the radio's flaws magnified.

It ends before the SIGNAL field, so the encoder never sees a bit of the payload.
"""

import numpy as np

from gr_fssei.core.burst import Samples
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.wifi import ofdm
from gr_fssei.signals.wifi.channel import SHAPES, shapes_at
from gr_fssei.signals.wifi.ofdm import Spectrum, fft, inverse_fft, power

LEAD = 12  # samples before the frame's start
WINDOW = 312
_MAGNIFICATION = 4
_SIZE = 512
_SUBCARRIERS = np.fft.fftfreq(_SIZE) * ofdm.FFT_SIZE
_PASSBAND = np.sin(np.pi / 2 * np.clip((28 - np.abs(_SUBCARRIERS)) / 2, 0, 1)) ** 2
_BINS = np.flatnonzero(_PASSBAND)
_SHAPES = shapes_at(_SUBCARRIERS[_BINS])
_IDEAL_SPECTRUM = np.fft.fft(ofdm.preamble_waveform(), _SIZE)
_TRUSTED_END = ofdm.PREAMBLE - 8  # later samples hold the start of the SIGNAL field

IDEAL = np.concatenate([np.zeros(LEAD), ofdm.preamble_waveform()[: WINDOW - LEAD]])


def band_limit(window: Spectrum) -> Spectrum:
    """What is left of a window's worth of samples in the band that the equaliser keeps."""
    return np.fft.ifft(np.fft.fft(window, _SIZE) * _PASSBAND)[..., :WINDOW]


@vector_kernel
def equalised_residual(
    samples: Samples,
    start: int,
    dc: complex,
    offset: float,
    gain: complex,
    weights: Spectrum,
    floor: float,
    residual: Samples,
) -> float:
    """How the preamble as sent differed from the ideal one. Gives the equaliser's noise gain."""
    channel = np.zeros(_SIZE, np.complex128)
    work = np.zeros(_SIZE, np.complex128)
    for index, k in enumerate(_BINS):
        response = 0j
        for shape in range(SHAPES):
            response += _SHAPES[index, shape] * weights[shape]
        channel[k] = response * gain
        work[k] = channel[k] * _IDEAL_SPECTRUM[k] * (1 / _SIZE)
    inverse_fft(work)

    error = np.zeros(_SIZE, np.complex128)
    first = max(-LEAD, -start)
    step, rotation = np.exp(-1j * offset), np.exp(-1j * offset * first)
    for n in range(first, min(_TRUSTED_END, samples.size - start)):
        error[n] = (samples[start + n] - dc) * rotation - work[n]
        rotation *= step
    fft(error)
    noise_gain = 0.0
    for k in range(_SIZE):
        inverse = channel[k].conjugate() * (_PASSBAND[k] / (power(channel[k]) + floor))
        error[k] *= inverse * (1 / _SIZE)
        noise_gain += power(inverse) / _SIZE
    inverse_fft(error)
    for n in range(WINDOW):
        residual[n] = error[n - LEAD]
    return noise_gain


def encoder_window(residuals: Samples) -> Samples:
    """The ideal preamble fixes the z-score's scale, so that a flaw keeps its size."""
    window = IDEAL.astype(np.complex64) + _MAGNIFICATION * residuals
    # The z-score removes the mean, and that is the carrier leak: move it to the band's edge.
    window[:, 1::2] *= -1
    return window
