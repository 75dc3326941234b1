"""The 802.11 OFDM waveform (IEEE 802.11-2020, clause 17). Spectra are in FFT order."""

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.jit import vector_kernel

Spectrum = NDArray[np.complex128]

FFT_SIZE = 64
SYMBOL = 80
PREFIX = SYMBOL - FFT_SIZE
LONG_START = 192  # the first of the two long training symbols
PREAMBLE = 320
HEADER = PREAMBLE + SYMBOL  # with the SIGNAL field
MAX_DATA_SYMBOLS = 32  # the most that a burst keeps
SUBCARRIER_SCALE = 52**-0.5  # gives unit power in time

SUBCARRIER = np.rint(np.fft.fftfreq(FFT_SIZE) * FFT_SIZE).astype(np.int64)
PILOT_BINS = np.array([-21, -7, 7, 21]) % FFT_SIZE
PILOT_VALUES = np.array([1.0, 1.0, 1.0, -1.0])
USED_BINS = np.array([k for k in range(-26, 27) if k]) % FFT_SIZE
DATA_BINS = USED_BINS[~np.isin(USED_BINS, PILOT_BINS)]
HT_DATA_BINS = np.r_[-28, -27, SUBCARRIER[DATA_BINS], 27, 28] % FFT_SIZE

# Mb/s: the RATE bits (first sent is highest), coded bits a subcarrier, data bits a symbol.
RATES = {
    6: (0b1101, 1, 24),
    9: (0b1111, 1, 36),
    12: (0b0101, 2, 48),
    18: (0b0111, 2, 72),
    24: (0b1001, 4, 96),
    36: (0b1011, 4, 144),
    48: (0b0001, 6, 192),
    54: (0b0011, 6, 216),
}
# The same two sizes for 802.11n, by MCS (19.5).
HT_RATES = [(1, 26), (2, 52), (2, 78), (4, 104), (4, 156), (6, 208), (6, 234), (6, 260)]
SERVICE_BITS = 16
TAIL_BITS = 6
CODE_POLYNOMIALS = (0o133, 0o171)  # the newest bit is the highest of the seven
_PUNCTURING = {
    1 / 2: [1, 1],
    2 / 3: [1, 1, 1, 0],
    3 / 4: [1, 1, 1, 0, 0, 1],
    5 / 6: [1, 1, 1, 0, 0, 1, 1, 0, 0, 1],
}


def _signs(text: str) -> NDArray[np.float64]:
    return np.array([1.0 if sign == "+" else -1.0 for sign in text])


SHORT_SPECTRUM = np.zeros(FFT_SIZE, complex)
SHORT_SPECTRUM[USED_BINS[USED_BINS % 4 == 0]] = _signs("+-+--+--++++") * (1 + 1j) * (13 / 6) ** 0.5
LONG_SPECTRUM = np.zeros(FFT_SIZE, complex)
LONG_SPECTRUM[USED_BINS] = _signs("++--++-+-++++++--++-+-++++" + "+--++-+-+-----++--+-+-++++")
HT_LONG_SPECTRUM = LONG_SPECTRUM.copy()
HT_LONG_SPECTRUM[[-28, -27, 27, 28]] = _signs("++--")


def scrambler_sequence() -> NDArray[np.uint8]:
    """One period of x^7 + x^4 + 1 from the all-ones state."""
    bits = [1] * 7
    for _ in range(127):
        bits.append(bits[-7] ^ bits[-4])
    return np.array(bits[7:], np.uint8)


PILOT_POLARITY = 1.0 - 2.0 * scrambler_sequence()


def interleaver(bits_per_subcarrier: int, subcarriers: int = 48) -> NDArray[np.int64]:
    """Where in its symbol each coded bit is sent."""
    size, columns = subcarriers * bits_per_subcarrier, {48: 16, 52: 13}[subcarriers]
    group = max(bits_per_subcarrier // 2, 1)
    coded = np.arange(size)
    spread = size // columns * (coded % columns) + coded // columns
    return group * (spread // group) + (spread + size - columns * spread // size) % group


def coded_places(bits_per_subcarrier: int, bits_per_symbol: int) -> NDArray[np.int64]:
    """For each bit of a symbol as it is sent, its place in the output of the rate-1/2 code."""
    subcarriers = 48 if bits_per_symbol % 26 else 52
    pattern = _PUNCTURING[bits_per_symbol / (subcarriers * bits_per_subcarrier)]
    kept = np.flatnonzero(np.resize(pattern, 2 * bits_per_symbol))
    return kept[np.argsort(interleaver(bits_per_subcarrier, subcarriers))]


def periodic_waveform(spectrum: Spectrum, times: NDArray[np.float64]) -> Spectrum:
    """A spectrum's signal at any times, in samples."""
    return np.exp(2j * np.pi / FFT_SIZE * np.outer(times, SUBCARRIER)) @ spectrum * SUBCARRIER_SCALE


def preamble_waveform(oversampling: int = 1, slope: bool = False) -> Spectrum:
    """With `slope`, its change in a sample."""
    times = np.arange(0, 160, 1 / oversampling, dtype=float)
    factor = 2j * np.pi / FFT_SIZE * SUBCARRIER if slope else 1
    short, long = factor * SHORT_SPECTRUM, factor * LONG_SPECTRUM
    return np.concatenate([periodic_waveform(short, times), periodic_waveform(long, times - 32)])


_LARGEST_FFT = 512
_TWIDDLES = np.concatenate(
    [np.exp(-1j * np.pi * np.arange(1 << stage) / (1 << stage)) for stage in range(9)]
)
_BIT_REVERSED = np.array([int(f"{n:09b}"[::-1], 2) for n in range(_LARGEST_FFT)])


@vector_kernel
def fft(values: Spectrum) -> None:
    """In place, for powers of two up to 512. Compiled loops cannot call NumPy's."""
    size = values.size
    stride = _LARGEST_FFT // size
    for n in range(size):
        partner = _BIT_REVERSED[n * stride]
        if partner > n:
            values[n], values[partner] = values[partner], values[n]
    half = 1
    while half < size:
        for k in range(half):
            twiddle = _TWIDDLES[half - 1 + k]
            for low in range(k, size, 2 * half):
                upper, lower = np.uint64(low + half), np.uint64(low)
                turned = values[upper] * twiddle
                values[upper] = values[lower] - turned
                values[lower] += turned
        half *= 2


@vector_kernel
def inverse_fft(values: Spectrum) -> None:
    """In place, with no division by the size."""
    fft(values)
    for n in range(1, values.size // 2):
        values[n], values[values.size - n] = values[values.size - n], values[n]


@vector_kernel
def power(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag


@vector_kernel
def turn(spectrum: Spectrum, radians_per_subcarrier: float) -> None:
    step, rotation = np.exp(1j * radians_per_subcarrier), 1.0 + 0j
    for k in range(1, 29):
        rotation *= step
        spectrum[k] *= rotation
        spectrum[FFT_SIZE - k] *= rotation.conjugate()
