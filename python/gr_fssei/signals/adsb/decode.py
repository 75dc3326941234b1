"""Reads a reply from the envelope, at one to two samples a chip.

At these rates a sample straddles two chips, so the bits are found as a sequence, not one by one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Samples
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.adsb import mode_s
from gr_fssei.signals.adsb.mode_s import LONG, PREAMBLE, PULSES, SHORT, Bits

Envelope = NDArray[np.float32]

_STARTS = np.arange(-0.8, 1.3, 0.2)  # in samples from a candidate
_TRIES = 5
_REACHES = (0.5, 0.85)  # of a sample: through a wide filter, and through a narrow one
_MIN_PREAMBLE_MATCH = 0.62
_CLEAR = 4
_MAX_STEP = 3
_MAX_INTERROGATOR = 80


class Reply(NamedTuple):
    start: float
    """From the sample that it was looked for at."""
    bits: int
    """How many were read. 0 where there is no reply."""
    whole: bool
    misfit: float
    """The RMS of what the bits leave unexplained, relative to a pulse."""
    syndrome: int


def thinning(sample_rate: float) -> tuple[int, float]:
    """How many samples make one of the envelope, and how many of those make a chip."""
    factor = max(int(sample_rate // mode_s.CHIP_RATE), 1)
    return factor, sample_rate / factor / mode_s.CHIP_RATE


@vector_kernel
def envelope_of(samples: Samples, factor: int) -> Envelope:
    values = samples.view(np.float32)
    envelope = np.empty(samples.size // factor, np.float32)
    if factor == 1:
        for n in range(envelope.size):
            envelope[n] = np.sqrt(values[2 * n] ** 2 + values[2 * n + 1] ** 2)
        return envelope
    for n in range(envelope.size):
        real = imag = np.float32(0)
        block = values[2 * factor * n :]
        for k in range(factor):
            real += block[2 * k]
            imag += block[2 * k + 1]
        envelope[n] = np.sqrt(real * real + imag * imag)
    return envelope


@vector_kernel
def _overlap(place: float, first: float, end: float, half: float = 0.5) -> float:
    """The share that a stretch has in the sample at `place`, which reaches `half` to each side."""
    return max(min(place + half, end) - max(place - half, first), 0.0) / (2 * half)


@vector_kernel
def _match_preamble(envelope: Envelope, start: float, chip: float) -> tuple[float, float, float]:
    """The correlation with a preamble at `start`, its pulses' height, and the floor under them."""
    first, count = int(start) - 1, int((PREAMBLE - 1) * chip)
    total = squares = cover = cover_squares = cross = 0.0
    for n in range(first, first + count):
        total += envelope[n]
        squares += envelope[n] * envelope[n]
    for pulse in PULSES:
        rise = start + pulse * chip
        for n in range(int(rise + 0.5), int(rise + chip + 0.5) + 1):
            share = _overlap(n, rise, rise + chip)
            cover += share
            cover_squares += share * share
            cross += share * envelope[n]
    spread, joint = cover_squares - cover**2 / count, cross - cover * total / count
    height = joint / spread
    match = joint / np.sqrt(spread * max(squares - total**2 / count, 1e-9 * squares) + 1e-300)
    return match, height, max((total - height * cover) / count, 0.0)


@vector_kernel
def _read_bits(
    envelope: Envelope,
    start: float,
    chip: float,
    half: float,
    height: float,
    floor: float,
    bits: Bits,
) -> float:
    """Viterbi over the last bit, whose chips reach into the next. Gives the misfit."""
    choices = np.empty((bits.size, 2), np.uint8)
    after_0 = after_1 = 0.0
    n = first = int(start + PREAMBLE * chip + 1 - half)
    scale = 1 / height
    for bit in range(bits.size):
        begin = start + (PREAMBLE + 2 * bit) * chip
        zero_zero, zero_one, one_zero, one_one = after_0, after_0, after_1, after_1
        while n + half <= begin + 2 * chip:
            value = (envelope[n] - floor) * scale
            left_by_0 = value - (bit > 0) * _overlap(n, begin - chip, begin, half)
            left_by_1 = value - (bit > 0) * _overlap(n, begin - 2 * chip, begin - chip, half)
            early = _overlap(n, begin, begin + chip, half)
            late = _overlap(n, begin + chip, begin + 2 * chip, half)
            zero_zero += (left_by_0 - late) ** 2
            zero_one += (left_by_0 - early) ** 2
            one_zero += (left_by_1 - late) ** 2
            one_one += (left_by_1 - early) ** 2
            n += 1
        choices[bit, 0], choices[bit, 1] = one_zero < zero_zero, one_one < zero_one
        after_0, after_1 = min(zero_zero, one_zero), min(zero_one, one_one)
    end = start + (PREAMBLE + 2 * bits.size) * chip
    value = (envelope[n] - floor) * scale  # the sample that the last bit reaches into
    after_0 += (value - _overlap(n, end - chip, end, half)) ** 2
    after_1 += (value - _overlap(n, end - 2 * chip, end - chip, half)) ** 2
    state = int(after_1 < after_0)
    for bit in range(bits.size - 1, -1, -1):
        bits[bit] = state
        state = int(choices[bit, state])
    return np.sqrt(min(after_0, after_1) / (n - first))


@vector_kernel
def is_checked(format: int, syndrome: int) -> bool:
    """Whether the parity holds of a format with a plain address, an interrogator's code apart."""
    if format == mode_s.ALL_CALL:
        return 0 <= syndrome < _MAX_INTERROGATOR
    return syndrome == 0 and mode_s.SQUITTER <= format <= mode_s.OTHER_SQUITTER


@vector_kernel
def read_reply(envelope: Envelope, near: int, held: int, chip: float, bits: Bits) -> Reply:
    """The best reading of a reply that starts near a sample. Samples from `held` on are missing."""
    # Counting from here makes the rounding the same wherever the stream was cut.
    envelope, held, near = envelope[near - 2 :], held - near + 2, 2
    fits = np.empty((_STARTS.size, 3))
    for index, step in enumerate(_STARTS):
        fits[index, 0], fits[index, 1], fits[index, 2] = _match_preamble(
            envelope, near + step, chip
        )
    best, tried = Reply(0.0, 0, False, 1e30, -1), np.empty(LONG, np.uint8)
    ranked = np.argsort(-fits[:, 0])
    for attempt in range(2 * _TRIES):
        index, half = ranked[attempt // 2], _REACHES[attempt % 2]
        (match, height, floor), start = fits[index], near + _STARTS[index]
        room = int(((held - start) / chip - PREAMBLE) / 2 + 0.25)
        if not match > _MIN_PREAMBLE_MATCH or room < 8:
            break
        if attempt > 2 and height < _CLEAR * floor:
            break  # most candidates are noise, and get no more tries
        _read_bits(envelope, start, chip, half, height, floor, tried[:8])
        format = mode_s.number(tried, 0, 5)
        if not mode_s.FORMATS[format]:
            continue
        length = LONG if format >= 16 else SHORT
        count = min(length, room)
        # Half of the chips are on whatever the bits, which gives a surer height than four pulses.
        first = int(start + PREAMBLE * chip + 0.5)
        level = 2 * (envelope[first : first + int(2 * count * chip)].mean() - floor)
        if level > _MAX_STEP * height:
            continue  # noise that happens to look like a preamble, just before a real one
        height = max(level, height / 2)
        misfit = _read_bits(envelope, start, chip, half, height, floor, tried[:count])
        syndrome = mode_s.syndrome(tried[:count]) if count == length else -1
        checked = is_checked(mode_s.number(tried, 0, 5), syndrome)
        if checked or misfit < best.misfit:
            best = Reply(_STARTS[index], count, count == length, misfit, syndrome)
            bits[:count] = tried[:count]
        if checked:
            break
    return best
