"""Finds what the symbols after the preamble were, so that they can serve as known signal."""

import numpy as np

from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.wifi import coding, ofdm
from gr_fssei.signals.wifi.header import Header
from gr_fssei.signals.wifi.ofdm import FFT_SIZE, power, turn
from gr_fssei.signals.wifi.symbols import (
    LONG_TIME,
    TIMES,
    TRAINING,
    Frame,
    expect,
    find_cubic,
    fit_gain,
)

_DISTORTION = 0.002  # allowed for, beside the noise, when judging whether decisions will hold
_SAFE_SIGMAS = 2.8
_MIN_SAFE_SUBCARRIERS = 30


@vector_kernel
def _decide(frame: Frame, row: int, bits: int, image: complex, cubic: complex) -> bool:
    """Demodulate one symbol, net of the flaws known so far. Tells whether it is a rotated BPSK."""
    received, sent, channel = frame.received[row], frame.sent[row], frame.channel
    half, levels = coding.half_spacing(bits), 1 << (bits + 1) // 2
    undo_gain = frame.gains[row].conjugate() * (1 / power(frame.gains[row]))
    points = np.zeros(FFT_SIZE, np.complex128)
    lean = 0.0
    for k in ofdm.DATA_BINS:
        points[k] = received[k] * undo_gain * channel[k].conjugate() * (1 / power(channel[k]))
        lean += (points[k].imag ** 2 - points[k].real ** 2) * power(channel[k])
    rotated = bits == 1 and lean > 0
    changed = False
    for k in ofdm.DATA_BINS:
        point = points[k] - image * points[-k].conjugate() - cubic * frame.cubic[row, k]
        real, imag = (
            coding.nearest_level(point.real, half, levels),
            coding.nearest_level(point.imag, half, levels),
        )
        decision = complex(real, imag) if bits > 1 else 1j * imag if rotated else real + 0j
        changed |= decision != sent[k]
        frame.points[row, k], sent[k] = point, decision
    if changed:
        find_cubic(sent, frame.cubic[row])
    return rotated


@vector_kernel
def follow_symbols(
    frame: Frame,
    rows: int,
    header: Header,
    noise: float,
    signal: float,
    image: complex,
    cubic: complex,
) -> tuple[int, float]:
    """A first guess at each symbol, for as long as they fit. Gives their end and the clock."""
    clock = drift = inertia = 0.0
    for row in range(TRAINING, rows):
        elapsed = TIMES[row] - LONG_TIME
        turn(frame.received[row], -clock * elapsed)
        pilots = frame.gains[row - 1] * (8 * signal)  # as much say as eight pilots
        for index, k in enumerate(ofdm.PILOT_BINS):
            frame.sent[row, k] = ofdm.PILOT_VALUES[index] * ofdm.PILOT_POLARITY[row - TRAINING]
            pilots += frame.received[row, k] * (frame.channel[k] * frame.sent[row, k]).conjugate()
        frame.gains[row] = pilots * (1 / abs(pilots))
        frame.trusted[row] = 1.0
        frame.sent[row, 1] = 0  # no decision is 0, so the cubic is made afresh
        rotated = _decide(frame, row, 1 if row == TRAINING else header.bits, image, 0j)
        expect(frame, row, image, cubic)
        error, tilt, tilt_energy = fit_gain(frame, row)
        turn(frame.received[row], clock * elapsed)
        if not (error < 3 * noise + 0.02 * signal and 0.5 < power(frame.gains[row]) < 2):
            return row, clock  # a collision, or the frame ended early
        if rotated and row >= TRAINING + 2:
            return row + 1, clock  # 802.11n or ac poses as 6 Mb/s until its own header ends
        drift += (tilt + clock * elapsed * tilt_energy) * elapsed
        inertia += tilt_energy * elapsed**2
        # Held near 0 until the evidence outweighs a clock within about 30 ppm.
        clock = drift / (inertia + noise / (2 * np.pi / FFT_SIZE * 30e-6) ** 2)
    return rows, clock


@vector_kernel
def settle_symbols(
    frame: Frame, rows: int, header: Header, noise: float, image: complex, cubic: complex
) -> int:
    """Decide again with the flaws known, and mark what can be trusted. Gives the symbols' end."""
    if rows > TRAINING:
        _settle_field(frame, TRAINING, TRAINING + 1, 1, 24, noise, image, cubic)
    if rows > TRAINING + 1 and not _settle_field(
        frame, TRAINING + 1, rows, header.bits, header.bits_per_symbol, noise, image, cubic
    ):
        return TRAINING + 1
    return rows


@vector_kernel
def _settle_field(
    frame: Frame,
    first: int,
    end: int,
    bits: int,
    bits_per_symbol: int,
    noise: float,
    image: complex,
    cubic: complex,
) -> bool:
    """Where some decisions are in doubt, the code corrects them. Failing that, they are unused."""
    for row in range(first, end):
        _decide(frame, row, bits, image, cubic)
    strength = np.abs(frame.channel) ** 2
    allowed = 2 * (coding.half_spacing(bits) / _SAFE_SIGMAS) ** 2 - _DISTORTION
    safe = strength[ofdm.DATA_BINS] * allowed > noise
    if safe.all():
        return True
    corrected = frame.sent[first:end].copy()
    if coding.correct(frame.points[first:end], strength, bits, bits_per_symbol, corrected):
        for row in range(first, end):
            if np.abs(corrected[row - first] - frame.sent[row]).max() > 1e-9:
                frame.sent[row] = corrected[row - first]
                find_cubic(frame.sent[row], frame.cubic[row])
        return True
    for index, k in enumerate(ofdm.DATA_BINS):
        frame.trusted[first:end, k] = safe[index]
    return safe.sum() >= _MIN_SAFE_SUBCARRIERS
