"""What the start of a frame tells: its carrier offset, its noise, its rate and its length."""

from typing import NamedTuple

import numpy as np

from gr_fssei.core.burst import Samples
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.wifi import ofdm
from gr_fssei.signals.wifi.coding import viterbi
from gr_fssei.signals.wifi.ofdm import FFT_SIZE, LONG_START, Spectrum, fft, power

BACKOFF = 6  # each FFT starts this far into the prefix, clear of the symbols on both sides
SIGNAL_START = ofdm.PREAMBLE + ofdm.PREFIX

_UNDO_BACKOFF = np.exp(2j * np.pi * BACKOFF / FFT_SIZE * ofdm.SUBCARRIER) / (
    FFT_SIZE * ofdm.SUBCARRIER_SCALE
)
_SIGNAL_BINS = ofdm.DATA_BINS[ofdm.interleaver(1)]
_BY_RATE_BITS = np.zeros((16, 2), np.int64)
for _rate_bits, *_sizes in ofdm.RATES.values():
    _BY_RATE_BITS[_rate_bits] = _sizes
# The best codeword for noise agrees with about 0.85 of it, and a quarter of those pass the checks.
_MIN_AGREEMENT = 0.96


class Header(NamedTuple):
    """What the SIGNAL field says, or zeros if it does not decode."""

    bits: int
    """Coded bits a subcarrier."""
    bits_per_symbol: int
    length: int
    symbols: int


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
    spectrum_of(spectrum)


@vector_kernel
def spectrum_of(window: Spectrum) -> None:
    """In place, for a window that starts BACKOFF samples early."""
    fft(window)
    for k in range(FFT_SIZE):
        window[k] *= _UNDO_BACKOFF[k]


@vector_kernel
def read_signal_field(samples: Samples, start: int, dc: complex, offset: float) -> Header:
    if start + ofdm.HEADER - BACKOFF > samples.size:
        return Header(0, 0, 0, 0)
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

    words, correlation = viterbi((soft / (total + 1e-300)).astype(np.float32), True)
    rate_bits = length = parity = 0
    for index in range(18):
        bit = int(words[index]) >> 6
        parity ^= bit
        if index < 4:
            rate_bits = 2 * rate_bits + bit
        elif 5 <= index < 17:
            length += bit << (index - 5)
    bits_per_subcarrier, bits_per_symbol = _BY_RATE_BITS[rate_bits]
    valid = bits_per_symbol and length and not parity and not words[4] >> 6
    if not (valid and correlation > _MIN_AGREEMENT):
        return Header(0, 0, 0, 0)
    symbols = -(-(ofdm.SERVICE_BITS + 8 * length + ofdm.TAIL_BITS) // bits_per_symbol)
    return Header(bits_per_subcarrier, bits_per_symbol, length, symbols)
