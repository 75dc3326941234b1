"""From a symbol's points to the convolutional code and back (IEEE 802.11-2020, 17.3.5)."""

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Floats
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.wifi import ofdm
from gr_fssei.signals.wifi.ofdm import Spectrum

Soft = NDArray[np.float32]
"""Evidence for each coded bit: above 0 for a 1, and 0 for a bit that was not sent."""

_CODE_SIGNS = np.array(
    [
        [2 * ((word & taps).bit_count() & 1) - 1 for taps in ofdm.CODE_POLYNOMIALS]
        for word in range(128)
    ],
    np.float32,
)
_FIRST_SIGNS, _SECOND_SIGNS = _CODE_SIGNS[:64:2].T.copy()
_SIZES = [rate[1:] for rate in ofdm.RATES.values()] + ofdm.HT_RATES
_PLACES = np.zeros((max(size for _, size in _SIZES) + 1, 312), np.int16)  # no two share a size
for _bits, _size in _SIZES:
    _coded = ofdm.coded_places(_bits, _size)
    _PLACES[_size, : _coded.size] = _coded
# Noise corrects about 0.25 of the redundant bits. Decoding starts to fail at about 0.12.
_MAX_CORRECTED = 0.11


@vector_kernel
def half_spacing(bits: int) -> float:
    """Half the distance between neighbouring points of a constellation of unit power."""
    return 1.0 if bits == 1 else np.sqrt(1.5 / ((1 << bits) - 1))


@vector_kernel
def nearest_level(value: float, half: float, levels: int) -> float:
    return half * min(max(2 * np.floor(value / (2 * half)) + 1, 1 - levels), levels - 1)


@vector_kernel
def viterbi(soft: Soft, terminated: bool) -> tuple[NDArray[np.uint8], float]:
    """The encoder's seven bits at each step, the newest highest, and the winning correlation."""
    steps = soft.size // 2
    scores, updated = np.full(64, -1e30, np.float32), np.empty(64, np.float32)
    scores[0] = 0.0
    choices = np.empty((steps, 64), np.uint8)
    for step in range(steps):
        first, second, chosen = soft[2 * step], soft[2 * step + 1], choices[step]
        for state in range(32):
            # Both polynomials tap the newest and the oldest bit, so flipping either negates this.
            branch = first * _FIRST_SIGNS[state] + second * _SECOND_SIGNS[state]
            even, odd = scores[2 * state], scores[2 * state + 1]
            chosen[state] = odd - branch > even + branch
            chosen[state + 32] = odd + branch > even - branch
            updated[state] = max(even + branch, odd - branch)
            updated[state + 32] = max(even - branch, odd + branch)
        scores, updated = updated, scores
    words = np.empty(steps, np.uint8)
    state = 0 if terminated else int(np.argmax(scores))
    correlation = float(scores[state])
    for step in range(steps - 1, -1, -1):
        words[step] = 2 * state + int(choices[step, state])
        state = int(words[step]) & 63
    return words, correlation


@vector_kernel
def soft_bits(points: Spectrum, strength: Floats, bits: int, bits_per_symbol: int) -> Soft:
    """`points` has a row a symbol, and `strength` is the channel's power on each subcarrier."""
    soft = np.zeros((len(points), 2 * bits_per_symbol), np.float32)
    places, axis_bits = _PLACES[bits_per_symbol], (bits + 1) // 2
    scale, weights = 1 / half_spacing(bits), strength / strength.mean()
    bins = ofdm.DATA_BINS if bits_per_symbol % 26 else ofdm.HT_DATA_BINS
    for row in range(len(points)):
        for index, k in enumerate(bins):
            for axis in range(bits // axis_bits):
                value = scale * (points[row, k].imag if axis else points[row, k].real)
                for bit in range(axis_bits):
                    soft[row, places[index * bits + axis * axis_bits + bit]] = value * weights[k]
                    value = (1 << (axis_bits - 1 - bit)) - abs(value)  # Gray code folds in halves
    return soft.ravel()


@vector_kernel
def correct(
    points: Spectrum, strength: Floats, bits: int, bits_per_symbol: int, sent: Spectrum
) -> bool:
    """Write the nearest codeword's points into `sent`. Tells whether it is near enough to trust."""
    soft = soft_bits(points, strength, bits, bits_per_symbol)
    words = viterbi(soft, False)[0]
    places, axis_bits = _PLACES[bits_per_symbol], (bits + 1) // 2
    half, corrected = half_spacing(bits), 0
    for row in range(len(points)):
        for index, k in enumerate(ofdm.DATA_BINS):
            point = 0j
            for axis in range(bits // axis_bits):
                level = 0.0
                for bit in range(axis_bits - 1, -1, -1):
                    place = (
                        2 * bits_per_symbol * row + places[index * bits + axis * axis_bits + bit]
                    )
                    sign = _CODE_SIGNS[words[place >> 1], place & 1]
                    corrected += sign * soft[place] < 0
                    level = sign * ((1 << (axis_bits - 1 - bit)) - level)
                point += half * level * (1j if axis else 1 + 0j)
            sent[row, k] = point
    return corrected <= _MAX_CORRECTED * len(points) * (48 * bits - bits_per_symbol) + 1
