"""Fits one frame to y = h * (s + a conj(s) + b + c s|s|^2), with a gain for each symbol.

The training fields are known. Later symbols are demodulated, and then count as known too. The
receiver's own image, conj(y), is fitted alongside, since it would pass for part of `a`.
"""

from typing import NamedTuple

import numpy as np

from gr_fssei.core.burst import Samples
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.wifi import ofdm
from gr_fssei.signals.wifi.channel import SHAPES, shapes_at
from gr_fssei.signals.wifi.demodulate import follow_symbols, settle_symbols
from gr_fssei.signals.wifi.header import BACKOFF, read_signal_field
from gr_fssei.signals.wifi.ofdm import FFT_SIZE, USED_BINS, Spectrum, power, turn
from gr_fssei.signals.wifi.symbols import (
    LONG_TIME,
    TIMES,
    TRAINING,
    Frame,
    expect,
    fit_gain,
    read_row,
    repeat_weights,
)

_SHAPES = shapes_at(ofdm.SUBCARRIER)
_MIRROR, _IMAGE, _CUBIC = SHAPES, SHAPES + 1, SHAPES + 2


class Flaws(NamedTuple):
    """Each variance is for unit noise on a subcarrier."""

    mirror: complex
    mirror_variance: float
    image: complex
    image_variance: float
    cubic: complex
    cubic_variance: float


class Fit(NamedTuple):
    symbols: int
    flaws: Flaws
    clock: float
    """Radians a sample for each subcarrier of offset."""
    clock_variance: float
    error_power: float
    """What the model leaves unexplained on one subcarrier."""


@vector_kernel
def _solve(matrix: Spectrum, target: Spectrum) -> None:
    """Solve a Hermitian system from its lower half. Leaves the Cholesky factor and the answer."""
    size = target.size
    for i in range(size):
        for j in range(i + 1):
            value = matrix[i, j]
            for m in range(j):
                value -= matrix[i, m] * matrix[j, m].conjugate()
            matrix[i, j] = (
                np.sqrt(max(value.real, 1e-300)) if i == j else value * (1 / matrix[j, j].real)
            )
        for m in range(i):
            target[i] -= matrix[i, m] * target[m]
        target[i] *= 1 / matrix[i, i].real
    for i in range(size - 1, -1, -1):
        for m in range(i + 1, size):
            target[i] -= matrix[m, i].conjugate() * target[m]
        target[i] *= 1 / matrix[i, i].real


@vector_kernel
def _refine(frame: Frame, rows: int, flaws: Flaws, ridge: float, mirror_ridge: float) -> Flaws:
    """One Gauss-Newton step on the channel and the flaws. With no ridge, the mirror stays as is."""
    matrix = np.zeros((SHAPES + 3, SHAPES + 3), np.complex128)
    target = np.zeros(SHAPES + 3, np.complex128)
    energy = np.zeros(FFT_SIZE)
    cross = np.zeros((4, FFT_SIZE), np.complex128)  # of what was expected, with each flaw and data
    for row in range(rows):
        expected, sent, cubic = frame.expected[row], frame.sent[row], frame.cubic[row]
        # The symbol's own gain takes up whatever part of a flaw looks like the signal.
        total, image_share, cubic_share = 0.0, 0j, 0j
        for k in USED_BINS:
            weighted = expected[k].conjugate() * (power(frame.channel[k]) * frame.trusted[row, k])
            total += (weighted * expected[k]).real
            image_share += weighted * sent[-k].conjugate()
            cubic_share += weighted * cubic[k]
        image_share *= 1 / total
        cubic_share *= 1 / total
        undo_gain = frame.gains[row].conjugate() * (1 / power(frame.gains[row]))
        for k in USED_BINS:
            if frame.trusted[row, k]:
                value = frame.received[row, k] * undo_gain
                by_image = frame.channel[k] * (sent[-k].conjugate() - image_share * expected[k])
                by_cubic = frame.channel[k] * (cubic[k] - cubic_share * expected[k])
                energy[k] += power(expected[k])
                cross[1, k] += by_image.conjugate() * expected[k]
                cross[2, k] += by_cubic.conjugate() * expected[k]
                cross[3, k] += value * expected[k].conjugate()
                matrix[_IMAGE, _IMAGE] += power(by_image)
                matrix[_CUBIC, _IMAGE] += by_cubic.conjugate() * by_image
                matrix[_CUBIC, _CUBIC] += power(by_cubic)
                target[_IMAGE] += by_image.conjugate() * value
                target[_CUBIC] += by_cubic.conjugate() * value
                if mirror_ridge:
                    by_mirror = frame.mirror[row, k] * undo_gain
                    cross[0, k] += by_mirror.conjugate() * expected[k]
                    matrix[_MIRROR, _MIRROR] += power(by_mirror)
                    matrix[_IMAGE, _MIRROR] += by_image.conjugate() * by_mirror
                    matrix[_CUBIC, _MIRROR] += by_cubic.conjugate() * by_mirror
                    target[_MIRROR] += by_mirror.conjugate() * value
    for k in USED_BINS:
        shapes = _SHAPES[k]
        for i in range(SHAPES):
            weighted, line = shapes[i].conjugate() * energy[k], matrix[i]
            for j in range(i + 1):
                line[j] += weighted * shapes[j]
            for flaw in range(3):
                matrix[SHAPES + flaw, i] += cross[flaw, k] * shapes[i]
            target[i] += shapes[i].conjugate() * cross[3, k]
    for i in range(SHAPES):
        matrix[i, i] += ridge
    matrix[_MIRROR, _MIRROR] += mirror_ridge if mirror_ridge else 1.0
    target[_MIRROR] -= mirror_ridge * flaws.mirror
    _solve(matrix, target)

    for i in range(SHAPES):
        frame.weights[i] = target[i]
    for k in range(FFT_SIZE):
        response = 0j
        for i in range(SHAPES):
            response += _SHAPES[k, i] * target[i]
        frame.channel[k] = response
    if mirror_ridge:
        for row in range(rows):
            for k in range(FFT_SIZE):
                frame.received[row, k] -= target[_MIRROR] * frame.mirror[row, k]
    cubic_variance = 1 / power(matrix[_CUBIC, _CUBIC])
    image_variance = (1 + power(matrix[_CUBIC, _IMAGE]) * cubic_variance) / power(
        matrix[_IMAGE, _IMAGE]
    )
    return Flaws(
        flaws.mirror + target[_MIRROR],
        (1 + power(matrix[_IMAGE, _MIRROR]) * image_variance) / power(matrix[_MIRROR, _MIRROR]),
        flaws.image + target[_IMAGE],
        image_variance,
        flaws.cubic + target[_CUBIC],
        cubic_variance,
    )


@vector_kernel
def fit_frame(
    frame: Frame,
    samples: Samples,
    start: int,
    offset: float,
    noise: float,
    signal: float,
    mirror_variance: float,
) -> Fit:
    """`offset` is in radians a sample. `noise` and `signal` are powers on one subcarrier.

    `mirror_variance` is the doubt about the receiver's image, or 0 to leave it unfitted.
    """
    repeats = repeat_weights(noise / signal)
    for row in range(TRAINING):
        read_row(samples, start, row, offset, repeats, frame.received[row])
        frame.gains[row] = 1.0
        expect(frame, row, 0j, 0j)
    for k in USED_BINS:
        frame.channel[k] = (
            (frame.received[2, k] + frame.received[3, k]) * 0.5 * ofdm.LONG_SPECTRUM[k]
        )
    for row in range(2):
        fit_gain(frame, row)
    ridge = noise / signal + 1e-4
    flaws = _refine(frame, TRAINING, Flaws(0j, 0.0, 0j, 0.0, 0j, 0.0), ridge, 0.0)

    header = read_signal_field(samples, start, 0j, offset)
    rows = TRAINING
    if header.symbols:
        held = (samples.size - start - ofdm.PREAMBLE + BACKOFF) // ofdm.SYMBOL
        rows += min(1 + min(header.symbols, ofdm.MAX_DATA_SYMBOLS), held)
    for row in range(TRAINING, rows):
        read_row(samples, start, row, offset, repeats, frame.received[row])
    rows, change = follow_symbols(frame, rows, header, noise, signal, flaws.image, flaws.cubic)

    clock = clock_variance = error_power = mirror_ridge = 0.0
    for refinement in range(3):
        clock += change
        for row in range(rows):
            turn(frame.received[row], -change * (TIMES[row] - LONG_TIME))
        if refinement == 1:
            rows = settle_symbols(frame, rows, header, noise, flaws.image, flaws.cubic)
        error_power = drift = inertia = mean_tilt = mean_time = total = 0.0
        for row in range(rows):
            elapsed = TIMES[row] - LONG_TIME
            expect(frame, row, flaws.image, flaws.cubic)
            error, tilt, tilt_energy = fit_gain(frame, row)
            error_power += error / rows
            drift += tilt * elapsed
            inertia += tilt_energy * elapsed**2
            mean_tilt += tilt
            mean_time += tilt_energy * elapsed
            total += tilt_energy
        inertia -= mean_time**2 / total
        change, clock_variance = (drift - mean_tilt * mean_time / total) / inertia, 1 / inertia
        if refinement == 1 and mirror_variance:
            mirror_ridge, mirrored = noise / mirror_variance, samples.conj()
            for row in range(rows):
                read_row(mirrored, start, row, offset, repeats, frame.mirror[row])
                turn(frame.mirror[row], -clock * (TIMES[row] - LONG_TIME))
        if refinement < 2:
            flaws = _refine(frame, rows, flaws, ridge, mirror_ridge)
    error_power = max(error_power * rows / (rows - 0.45), 1e-9 * signal)  # the fit's own freedom
    return Fit(rows, flaws, clock + change, clock_variance * error_power / 2, error_power)
