"""One frame's symbols while it is being fitted, and the steps that work on a single symbol."""

from typing import NamedTuple

import numpy as np

from gr_fssei.core.burst import Floats, Samples
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.wifi import ofdm
from gr_fssei.signals.wifi.channel import SHAPES
from gr_fssei.signals.wifi.header import BACKOFF, SIGNAL_START, spectrum_of
from gr_fssei.signals.wifi.ofdm import FFT_SIZE, USED_BINS, Spectrum, fft, inverse_fft, power

TRAINING = 4  # two FFT windows in the short field, two in the long
TIMES = np.array(
    [32, 96, 192, 256, *(SIGNAL_START + ofdm.SYMBOL * np.arange(1 + ofdm.MAX_DATA_SYMBOLS))]
)
LONG_TIME = 224  # where gains and the clock's drift are referred to

_EARLY = ofdm.PREFIX - BACKOFF
_INTO_PREFIX, _TO_END = np.arange(_EARLY) + 0.5, np.arange(BACKOFF)[::-1] + 0.5
# What a usual room and the filters leave of the neighbouring symbols, around an FFT's window.
_SPILL = np.concatenate(
    [0.3 * np.exp(-_INTO_PREFIX / 1.5) + 0.03 / _INTO_PREFIX**2, 0.05 / _TO_END**2]
)
_REPEATS = np.concatenate([np.arange(-_EARLY, 0), FFT_SIZE + np.arange(BACKOFF)])


class Frame(NamedTuple):
    """Working arrays. The first seven have a row a symbol and a column a subcarrier."""

    received: Spectrum
    mirror: Spectrum
    """The spectrum of the conjugate of what was received."""
    points: Spectrum
    """What was received, with the link and the flaws taken out."""
    sent: Spectrum
    cubic: Spectrum
    """The spectrum of s|s|^2 - 2s."""
    expected: Spectrum
    """What was sent, with the flaws estimated so far."""
    trusted: Floats
    gains: Spectrum
    channel: Spectrum
    weights: Spectrum
    """Of the channel's shapes."""


@vector_kernel
def new_frame() -> Frame:
    shape = (TIMES.size, FFT_SIZE)
    frame = Frame(
        np.zeros(shape, np.complex128),
        np.zeros(shape, np.complex128),
        np.zeros(shape, np.complex128),
        np.zeros(shape, np.complex128),
        np.zeros(shape, np.complex128),
        np.zeros(shape, np.complex128),
        np.zeros(shape),
        np.zeros(TIMES.size, np.complex128),
        np.zeros(FFT_SIZE, np.complex128),
        np.zeros(SHAPES, np.complex128),
    )
    for row in range(TRAINING):
        for k in USED_BINS:
            frame.sent[row, k] = ofdm.SHORT_SPECTRUM[k] if row < 2 else ofdm.LONG_SPECTRUM[k]
            frame.trusted[row, k] = 1.0
        find_cubic(frame.sent[row], frame.cubic[row])
    return frame


@vector_kernel
def repeat_weights(noise_over_signal: float) -> Floats:
    """The share that each repeat of a sample gets beside the sample itself."""
    return noise_over_signal / (2 * noise_over_signal + _SPILL)


@vector_kernel
def read_row(
    samples: Samples, start: int, row: int, offset: float, weights: Floats, spectrum: Spectrum
) -> None:
    """A symbol's spectrum. The cyclic prefix repeats some samples, and that averages out noise."""
    first = start + TIMES[row] - BACKOFF
    # The training windows come in pairs, which take no samples from each other.
    low = -_EARLY if row >= TRAINING or row % 2 == 0 else 0
    high = min(FFT_SIZE + BACKOFF * (row >= TRAINING or row % 2 == 1), samples.size - first)
    step, rotation = np.exp(-1j * offset), np.exp(-1j * offset * (first - start + low))
    steady = np.empty(ofdm.SYMBOL, np.complex128)
    for n in range(low, high):
        steady[_EARLY + n] = samples[first + n] * rotation
        rotation *= step
    spectrum[:] = steady[_EARLY : _EARLY + FFT_SIZE]
    for index, n in enumerate(_REPEATS):
        if low <= n < high:
            spectrum[n % FFT_SIZE] += weights[index] * (steady[_EARLY + n] - spectrum[n % FFT_SIZE])
    spectrum_of(spectrum)


@vector_kernel
def find_cubic(sent: Spectrum, cubic: Spectrum) -> None:
    """At twice the rate, since an amplifier's products fall out of band and do not fold back."""
    wide = np.zeros(2 * FFT_SIZE, np.complex128)
    for k in USED_BINS:
        wide[ofdm.SUBCARRIER[k]] = sent[k]
    inverse_fft(wide)
    for n in range(wide.size):
        wide[n] *= power(wide[n]) * ofdm.SUBCARRIER_SCALE**2 / wide.size
    fft(wide)
    for k in range(FFT_SIZE):
        cubic[k] = wide[ofdm.SUBCARRIER[k]] - 2 * sent[k]


@vector_kernel
def expect(frame: Frame, row: int, image: complex, cubic: complex) -> None:
    sent = frame.sent[row]
    for k in USED_BINS:
        frame.expected[row, k] = (
            sent[k] + image * sent[-k].conjugate() + cubic * frame.cubic[row, k]
        )


@vector_kernel
def fit_gain(frame: Frame, row: int) -> tuple[float, float, float]:
    """Fit a symbol's gain. Gives its error power, and its phase slope as a sum and a weight."""
    correlation, tilted = 0j, 0j
    energy = moment = inertia = total = count = 0.0
    for k in USED_BINS:
        trust, subcarrier = frame.trusted[row, k], ofdm.SUBCARRIER[k]
        model = frame.channel[k] * frame.expected[row, k]
        product = frame.received[row, k] * model.conjugate() * trust
        correlation += product
        tilted += product * subcarrier
        energy += power(model) * trust
        moment += power(model) * trust * subcarrier
        inertia += power(model) * trust * subcarrier**2
        total += power(frame.received[row, k]) * trust
        count += trust
    gain = correlation * (1 / energy)
    frame.gains[row] = gain
    error = (total - power(gain) * energy) / count
    return error, (tilted * gain.conjugate()).imag, inertia - moment**2 / energy
