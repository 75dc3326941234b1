"""Fits one frame to y = h * (s + a conj(s) + b + c s|s|^2), with a gain for each symbol.

The training fields are known. Later symbols are demodulated, and then count as known too.
"""

from typing import NamedTuple

import numpy as np

from gr_fssei.core.burst import Floats, Samples
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.wifi import ofdm
from gr_fssei.signals.wifi.channel import SHAPES, shapes_at
from gr_fssei.signals.wifi.header import BACKOFF, SIGNAL_START, read_signal_field, read_symbol
from gr_fssei.signals.wifi.ofdm import FFT_SIZE, USED_BINS, Spectrum, fft, inverse_fft, power

TRAINING = 4  # two FFT windows in the short field, two in the long
TIMES = np.array(
    [32, 96, 192, 256, *(SIGNAL_START + ofdm.SYMBOL * np.arange(1 + ofdm.MAX_DATA_SYMBOLS))]
)
LONG_TIME = 224  # where gains and the clock's drift are referred to

_SHAPES = shapes_at(ofdm.SUBCARRIER)
_DISTORTION = 0.002  # allowed for, beside the noise, when judging whether decisions will hold
_SAFE_SIGMAS = 2.8
_MIN_SAFE_SUBCARRIERS = 30


class Frame(NamedTuple):
    """The working arrays of a fit. The first five have a row a symbol and a column a subcarrier."""

    received: Spectrum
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


class Fit(NamedTuple):
    symbols: int
    image: complex
    image_variance: float
    cubic: complex
    cubic_variance: float
    clock: float
    """Radians a sample for each subcarrier of offset."""
    clock_variance: float
    error_power: float
    """What the model leaves unexplained on one subcarrier."""


@vector_kernel
def new_frame() -> Frame:
    shape = (TIMES.size, FFT_SIZE)
    frame = Frame(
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
        _find_cubic(frame.sent[row], frame.cubic[row])
    return frame


@vector_kernel
def _find_cubic(sent: Spectrum, cubic: Spectrum) -> None:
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
def _expect(frame: Frame, row: int, image: complex, cubic: complex) -> None:
    sent = frame.sent[row]
    for k in USED_BINS:
        frame.expected[row, k] = (
            sent[k] + image * sent[-k].conjugate() + cubic * frame.cubic[row, k]
        )


@vector_kernel
def _half_spacing(bits: int) -> float:
    """Half the distance between neighbouring points of a constellation of unit power."""
    return 1.0 if bits == 1 else np.sqrt(1.5 / ((1 << bits) - 1))


@vector_kernel
def _nearest_level(value: float, half: float, levels: int) -> float:
    return half * min(max(2 * np.floor(value / (2 * half)) + 1, 1 - levels), levels - 1)


@vector_kernel
def _decide(
    frame: Frame, row: int, bits: int, noise: float, image: complex, cubic: complex
) -> bool:
    """Demodulate one symbol, net of the flaws known so far. Tells whether it is a rotated BPSK."""
    received, sent, channel = frame.received[row], frame.sent[row], frame.channel
    half, levels = _half_spacing(bits), 1 << (bits + 1) // 2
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
            _nearest_level(point.real, half, levels),
            _nearest_level(point.imag, half, levels),
        )
        decision = complex(real, imag) if bits > 1 else 1j * imag if rotated else real + 0j
        changed |= decision != sent[k]
        sent[k] = decision
        frame.trusted[row, k] = _is_safe(half, noise / power(channel[k]))
    if changed:
        _find_cubic(sent, frame.cubic[row])
    return rotated


@vector_kernel
def _is_safe(half_spacing: float, noise: float) -> bool:
    return 2 * half_spacing**2 > _SAFE_SIGMAS**2 * (noise + _DISTORTION)


@vector_kernel
def _fit_gain(frame: Frame, row: int) -> tuple[float, float, float]:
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


@vector_kernel
def _turn(spectrum: Spectrum, radians_per_subcarrier: float) -> None:
    step, rotation = np.exp(1j * radians_per_subcarrier), 1.0 + 0j
    for k in range(1, 27):
        rotation *= step
        spectrum[k] *= rotation
        spectrum[FFT_SIZE - k] *= rotation.conjugate()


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
def _fit_channel_and_flaws(
    frame: Frame, rows: int, ridge: float
) -> tuple[complex, float, complex, float]:
    """One Gauss-Newton step. Gives the change in image and cubic, each with variance per noise."""
    matrix = np.zeros((SHAPES + 2, SHAPES + 2), np.complex128)
    target = np.zeros(SHAPES + 2, np.complex128)
    energy = np.zeros(FFT_SIZE)
    cross = np.zeros((3, FFT_SIZE), np.complex128)  # of what was expected, with image, cubic, data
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
                cross[0, k] += by_image.conjugate() * expected[k]
                cross[1, k] += by_cubic.conjugate() * expected[k]
                cross[2, k] += value * expected[k].conjugate()
                matrix[SHAPES, SHAPES] += power(by_image)
                matrix[SHAPES + 1, SHAPES] += by_cubic.conjugate() * by_image
                matrix[SHAPES + 1, SHAPES + 1] += power(by_cubic)
                target[SHAPES] += by_image.conjugate() * value
                target[SHAPES + 1] += by_cubic.conjugate() * value
    for k in USED_BINS:
        shapes = _SHAPES[k]
        for i in range(SHAPES):
            weighted, line = shapes[i].conjugate() * energy[k], matrix[i]
            for j in range(i + 1):
                line[j] += weighted * shapes[j]
            matrix[SHAPES, i] += cross[0, k] * shapes[i]
            matrix[SHAPES + 1, i] += cross[1, k] * shapes[i]
            target[i] += shapes[i].conjugate() * cross[2, k]
    for i in range(SHAPES):
        matrix[i, i] += ridge
    _solve(matrix, target)

    for i in range(SHAPES):
        frame.weights[i] = target[i]
    for k in range(FFT_SIZE):
        response = 0j
        for i in range(SHAPES):
            response += _SHAPES[k, i] * target[i]
        frame.channel[k] = response
    cubic_variance = 1 / power(matrix[SHAPES + 1, SHAPES + 1])
    image_variance = (1 + power(matrix[SHAPES + 1, SHAPES]) * cubic_variance) / power(
        matrix[SHAPES, SHAPES]
    )
    return target[SHAPES], image_variance, target[SHAPES + 1], cubic_variance


@vector_kernel
def _demodulate(
    frame: Frame, rows: int, bits: int, noise: float, signal: float, image: complex, cubic: complex
) -> tuple[int, float]:
    """Follow the symbols after the preamble while they fit. Gives their end and the clock."""
    clock = drift = inertia = 0.0
    for row in range(TRAINING, rows):
        elapsed = TIMES[row] - LONG_TIME
        _turn(frame.received[row], -clock * elapsed)
        pilots = frame.gains[row - 1] * (8 * signal)  # as much say as eight pilots
        for index, k in enumerate(ofdm.PILOT_BINS):
            frame.sent[row, k] = ofdm.PILOT_VALUES[index] * ofdm.PILOT_POLARITY[row - TRAINING]
            frame.trusted[row, k] = 1.0
            pilots += frame.received[row, k] * (frame.channel[k] * frame.sent[row, k]).conjugate()
        frame.gains[row] = pilots * (1 / abs(pilots))
        frame.sent[row, 1] = 0  # no decision is 0, so the cubic is made afresh
        rotated = _decide(frame, row, 1 if row == TRAINING else bits, noise, image, 0j)
        _expect(frame, row, image, cubic)
        error, tilt, tilt_energy = _fit_gain(frame, row)
        _turn(frame.received[row], clock * elapsed)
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
def fit_frame(
    frame: Frame,
    samples: Samples,
    start: int,
    dc: complex,
    offset: float,
    noise: float,
    signal: float,
) -> Fit:
    """`offset` is in radians a sample. `noise` and `signal` are powers on one subcarrier."""
    for row in range(TRAINING):
        read_symbol(samples, start, TIMES[row], dc, offset, frame.received[row])
        frame.gains[row] = 1.0
        _expect(frame, row, 0j, 0j)
    for k in USED_BINS:
        frame.channel[k] = (
            (frame.received[2, k] + frame.received[3, k]) * 0.5 * ofdm.LONG_SPECTRUM[k]
        )
    for row in range(2):
        _fit_gain(frame, row)
    ridge = noise / signal + 1e-4
    image, image_variance, cubic, cubic_variance = _fit_channel_and_flaws(frame, TRAINING, ridge)

    bits, symbols = read_signal_field(samples, start, dc, offset)
    rows = TRAINING
    if symbols:
        safe = 0
        for k in ofdm.DATA_BINS:
            safe += _is_safe(_half_spacing(bits), noise / power(frame.channel[k]))
        held = (samples.size - start - ofdm.PREAMBLE + BACKOFF) // ofdm.SYMBOL
        wanted = 1 + min(symbols, ofdm.MAX_DATA_SYMBOLS) if safe >= _MIN_SAFE_SUBCARRIERS else 1
        rows += min(wanted, held)
    for row in range(TRAINING, rows):
        read_symbol(samples, start, TIMES[row], dc, offset, frame.received[row])
    rows, change = _demodulate(frame, rows, bits, noise, signal, image, cubic)

    clock = clock_variance = error_power = 0.0
    for refinement in range(3):
        clock += change
        error_power = drift = inertia = mean_tilt = mean_time = total = 0.0
        for row in range(rows):
            elapsed = TIMES[row] - LONG_TIME
            _turn(frame.received[row], -change * elapsed)
            if refinement == 1 and row >= TRAINING:
                _decide(frame, row, 1 if row == TRAINING else bits, noise, image, cubic)
            _expect(frame, row, image, cubic)
            error, tilt, tilt_energy = _fit_gain(frame, row)
            error_power += error / rows
            drift += tilt * elapsed
            inertia += tilt_energy * elapsed**2
            mean_tilt += tilt
            mean_time += tilt_energy * elapsed
            total += tilt_energy
        inertia -= mean_time**2 / total
        change, clock_variance = (drift - mean_tilt * mean_time / total) / inertia, 1 / inertia
        if refinement < 2:
            image_step, image_variance, cubic_step, cubic_variance = _fit_channel_and_flaws(
                frame, rows, ridge
            )
            image += image_step
            cubic += cubic_step
    error_power = max(error_power * rows / (rows - 0.45), 1e-9 * signal)  # the fit's own freedom
    return Fit(
        rows,
        image,
        image_variance * error_power,
        cubic,
        cubic_variance * error_power,
        clock + change,
        clock_variance * error_power / 2,
        error_power,
    )
