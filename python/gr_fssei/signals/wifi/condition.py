"""The encoder's window: the preamble with the link taken out and the radio's flaws magnified.

It ends before the SIGNAL field, so the encoder never sees a bit of the payload.
"""

import numpy as np

from gr_fssei.core.burst import Floats, Samples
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


def spectrum_as_sampled(fine: Spectrum) -> Spectrum:
    """Of the start of a frame at twice the rate, as far as the receiver's band reaches."""
    return np.fft.fft(fine, 2 * _SIZE)[..., np.rint(np.fft.fftfreq(_SIZE) * _SIZE).astype(int)] / 2


def _steady_flaws() -> Spectrum:
    """What the image, the leak and the cubic each add, less what the long field's gain takes up."""
    fine, long = ofdm.preamble_waveform(2), slice(2 * ofdm.LONG_START, None)
    flaws = np.stack([fine.conj(), np.ones(fine.size), fine * np.abs(fine) ** 2])
    shares = flaws[:, long] @ fine[long].conj() / np.vdot(fine[long], fine[long])
    return np.ascontiguousarray(
        spectrum_as_sampled((flaws - np.outer(shares, fine))[:, : 2 * _TRUSTED_END])
    )


_STEADY = _steady_flaws()


@vector_kernel
def equalised_residual(
    samples: Samples,
    start: int,
    offset: float,
    gain: complex,
    weights: Spectrum,
    floor: float,
    steady: Spectrum,
    residual: Samples,
    matched: Samples,
    strength: Floats,
) -> float:
    """How the preamble as sent differed from the ideal one. Gives the equaliser's noise gain.

    `matched` gets what is left without the `steady` flaws, through the channel's matched filter,
    and `strength` the channel's power on each subcarrier.
    """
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
        error[n] = samples[start + n] * rotation - work[n]
        rotation *= step
    fft(error)
    noise_gain = 0.0
    for k in range(_SIZE):
        inverse = channel[k].conjugate() * (_PASSBAND[k] / (power(channel[k]) + floor))
        flaws = steady[0] * _STEADY[0, k] + steady[1] * _STEADY[1, k] + steady[2] * _STEADY[2, k]
        work[k] = (error[k] - channel[k] * flaws) * channel[k].conjugate() * (_PASSBAND[k] / _SIZE)
        error[k] *= inverse * (1 / _SIZE)
        noise_gain += power(inverse) / _SIZE
    inverse_fft(error)
    inverse_fft(work)
    for n in range(WINDOW):
        residual[n], matched[n] = error[n - LEAD], work[n - LEAD]
    for k in range(ofdm.FFT_SIZE):
        strength[k] = (
            power(channel[k * _SIZE // ofdm.FFT_SIZE]) * _PASSBAND[k * _SIZE // ofdm.FFT_SIZE]
        )
    return noise_gain


def encoder_window(residuals: Samples) -> Samples:
    """The ideal preamble fixes the z-score's scale, so that a flaw keeps its size."""
    window = IDEAL.astype(np.complex64) + _MAGNIFICATION * residuals
    # The z-score removes the mean, and that is the carrier leak: move it to the band's edge.
    window[:, 1::2] *= -1
    return window
