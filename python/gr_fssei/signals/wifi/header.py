"""What the start of a frame tells: its carrier offset, its noise, its rate and its length."""

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Floats, Samples
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.wifi import ofdm
from gr_fssei.signals.wifi.ofdm import FFT_SIZE, LONG_START, Spectrum, fft, power

BACKOFF = 6  # each FFT starts this far into the prefix, clear of the symbols on both sides
SIGNAL_START = ofdm.PREAMBLE + ofdm.PREFIX

_UNDO_BACKOFF = np.exp(2j * np.pi * BACKOFF / FFT_SIZE * ofdm.SUBCARRIER) / (
    FFT_SIZE * ofdm.SUBCARRIER_SCALE
)
_SIGNAL_BINS = ofdm.DATA_BINS[ofdm.interleaver(1)]
_CODE_SIGNS = np.array(
    [
        [2.0 * ((word & taps).bit_count() & 1) - 1 for taps in ofdm.CODE_POLYNOMIALS]
        for word in range(128)
    ]
)
_BY_RATE_BITS = np.zeros((16, 2), np.int64)
for _rate_bits, *_sizes in ofdm.RATES.values():
    _BY_RATE_BITS[_rate_bits] = _sizes
# The best codeword for noise agrees with about 0.85 of it, and a quarter of those pass the checks.
_MIN_AGREEMENT = 0.96


@vector_kernel
def _repetition(
    samples: Samples, dc: complex, start: int, count: int, lag: int
) -> tuple[complex, float]:
    """The correlation of a stretch with the one `lag` later, and their mean energy."""
    correlation, energy = 0j, 0.0
    for n in range(start, start + count):
        early, late = samples[n] - dc, samples[n + lag] - dc
        correlation += late * early.conjugate()
        energy += power(early) + power(late)
    return correlation, energy / 2


@vector_kernel
def read_training(samples: Samples, start: int, dc: complex) -> tuple[float, float, float, float]:
    """Offset in radians a sample, noise power, total power, and how well both fields repeat."""
    short, short_energy = _repetition(samples, dc, start + 16, 120, 16)
    long, long_energy = _repetition(samples, dc, start + 168, 80, FFT_SIZE)
    coarse = np.angle(short) / 16
    offset = coarse + np.angle(long * np.exp(-1j * FFT_SIZE * coarse)) / FFT_SIZE
    noise = max(long_energy - abs(long), 1e-9 * long_energy) / 80
    return offset, noise, long_energy / 80, min(abs(short) / short_energy, abs(long) / long_energy)


@vector_kernel
def read_symbol(
    samples: Samples, start: int, time: int, dc: complex, offset: float, spectrum: Spectrum
) -> None:
    """The spectrum of the 64 samples `time` after the frame's start, with the offset removed."""
    step = np.exp(-1j * offset)
    rotation = np.exp(-1j * offset * (time - BACKOFF))
    window = samples[start + time - BACKOFF :]
    for n in range(FFT_SIZE):
        spectrum[n] = (window[n] - dc) * rotation
        rotation *= step
    fft(spectrum)
    for k in range(FFT_SIZE):
        spectrum[k] *= _UNDO_BACKOFF[k]


@vector_kernel
def _viterbi(soft: Floats) -> tuple[NDArray[np.uint8], float]:
    """Decode a block that ends in the zero state. Also gives the winning correlation."""
    steps = soft.size // 2
    scores, updated = np.full(64, -1e300), np.empty(64)
    scores[0] = 0.0
    choices = np.empty((steps, 64), np.uint8)
    for step in range(steps):
        first, second = soft[2 * step], soft[2 * step + 1]
        for state in range(32):
            # Both polynomials tap the newest and the oldest bit, so flipping either negates this.
            branch = first * _CODE_SIGNS[2 * state, 0] + second * _CODE_SIGNS[2 * state, 1]
            even, odd = scores[2 * state], scores[2 * state + 1]
            choices[step, state] = odd - branch > even + branch
            choices[step, state + 32] = odd + branch > even - branch
            updated[state] = max(even + branch, odd - branch)
            updated[state + 32] = max(even - branch, odd + branch)
        scores, updated = updated, scores
    bits = np.empty(steps, np.uint8)
    state = 0
    for step in range(steps - 1, -1, -1):
        bits[step] = state >> 5
        state = (2 * state & 63) + int(choices[step, state])
    return bits, scores[0]


@vector_kernel
def read_signal_field(samples: Samples, start: int, dc: complex, offset: float) -> tuple[int, int]:
    """Coded bits a subcarrier and the number of data symbols, or (0, 0) if it does not decode."""
    if start + ofdm.HEADER - BACKOFF > samples.size:
        return 0, 0
    spectra = np.empty((3, FFT_SIZE), np.complex128)
    for row, time in enumerate((LONG_START, LONG_START + FFT_SIZE, SIGNAL_START)):
        read_symbol(samples, start, time, dc, offset, spectra[row])
    matched = spectra[2]
    for k in range(FFT_SIZE):
        matched[k] *= ((spectra[0, k] + spectra[1, k]) * ofdm.LONG_SPECTRUM[k]).conjugate()
    pilots = 0j
    for index, k in enumerate(ofdm.PILOT_BINS):
        pilots += matched[k] * ofdm.PILOT_VALUES[index]
    soft = np.empty(48)
    total = 0.0
    for index, k in enumerate(_SIGNAL_BINS):
        soft[index] = (matched[k] * pilots.conjugate()).real
        total += abs(soft[index])

    bits, correlation = _viterbi(soft)
    rate_bits = length = parity = 0
    for index in range(18):
        bit = int(bits[index])
        parity ^= bit
        if index < 4:
            rate_bits = 2 * rate_bits + bit
        elif 5 <= index < 17:
            length += bit << (index - 5)
    bits_per_subcarrier, bits_per_symbol = _BY_RATE_BITS[rate_bits]
    valid = bits_per_symbol and length and not parity and not bits[4]
    if not (valid and correlation > _MIN_AGREEMENT * total):
        return 0, 0
    return bits_per_subcarrier, -(
        -(ofdm.SERVICE_BITS + 8 * length + ofdm.TAIL_BITS) // bits_per_symbol
    )
