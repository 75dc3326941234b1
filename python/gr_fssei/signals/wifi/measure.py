"""A Wi-Fi radio's flaws in physical units, each with its uncertainty."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Burst, Floats, Samples
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.family import Analysis, Flaw
from gr_fssei.signals.wifi import ofdm, short_field
from gr_fssei.signals.wifi.condition import LEAD, WINDOW, encoder_window, equalised_residual
from gr_fssei.signals.wifi.fit import Fit, fit_frame
from gr_fssei.signals.wifi.header import BACKOFF, read_training
from gr_fssei.signals.wifi.ofdm import FFT_SIZE, Spectrum, power
from gr_fssei.signals.wifi.symbols import LONG_TIME, TIMES, TRAINING, Frame, new_frame
from gr_fssei.signals.wifi.transient import ramp_length, startup_phase

FLAWS = (
    Flaw("cfo_ppm"),
    Flaw("iq_gain_db"),
    Flaw("iq_phase_deg"),
    Flaw("leak_i_percent"),
    Flaw("leak_q_percent"),
    Flaw("am_am_percent"),
    Flaw("am_pm_deg"),
    Flaw("startup_phase_deg"),
    Flaw("clock_ppm", follows_carrier=1),
    Flaw("ramp_ns"),
)
_CFO, _AM_AM, _AM_PM, _STARTUP, _CLOCK, _RAMP = 0, 5, 6, 7, 8, 9
_DEGREES = 180 / np.pi
_UNITS = np.array(
    [
        1,
        40 / np.log(10),
        2 * _DEGREES,
        100,
        100,
        100,
        _DEGREES,
        _DEGREES,
        FFT_SIZE / (2e-6 * np.pi),
        50,  # as at 20 MS/s, so that one model serves a slowed clock too
    ]
)
_USUAL_CARRIER = 2.45e9  # scales the offset to ppm where the source does not say its tuning
_MAX_CLIPPED_SHARE = 0.001  # beyond it, the receiver's compression hides the transmitter's
_DOUBLING_SHARE = 0.06  # of clipped values, at which the other flaws are twice as uncertain
_SUBCARRIER_NOISE = 1 / (FFT_SIZE * ofdm.SUBCARRIER_SCALE**2)
_LONG_FIELD_CUBIC = float(np.mean(np.abs(ofdm.preamble_waveform(2)[-2 * FFT_SIZE :]) ** 4)) - 2
_KNOWN_IMAGE = 4e-4**2  # a receiver's image that is known this well is not fitted again
_FORGETTING = 1.01  # a burst, so that it is fitted again now and then


def analyse(bursts: Sequence[Burst]) -> Analysis:
    count = len(bursts)
    values, variances = np.full((2, count, len(FLAWS)), np.nan)
    snr, slice_noise, wander, noise = np.full((4, count), np.nan)
    residuals, matched = np.zeros((2, count, WINDOW), np.complex64)
    strength = np.ones((count, FFT_SIZE))
    front_ends = {end: row for row, end in enumerate(dict.fromkeys(b.front_end for b in bursts))}
    images = np.array([(end.image, end.image_variance) for end in front_ends], np.complex128)
    _measure_batch(
        np.concatenate([burst.samples for burst in bursts]),
        np.cumsum([0] + [burst.samples.size for burst in bursts]),
        np.array([round(burst.sync) for burst in bursts]),
        np.array([burst.receiver_dc for burst in bursts], np.complex128),
        np.array([front_ends[burst.front_end] for burst in bursts]),
        images,
        values,
        variances,
        snr,
        slice_noise,
        wander,
        noise,
        residuals,
        matched,
        strength,
    )
    for end, (image, variance) in zip(front_ends, images.tolist(), strict=True):
        end.image, end.image_variance = image, variance.real
    rates = np.array([burst.sample_rate for burst in bursts])
    # Another frame may overlap the start of this one and no more, so the start has its own noise.
    gain, powers = strength.mean(axis=1), np.abs(matched) ** 2
    for stretch in (slice(LEAD - 4), slice(LEAD + 24, LEAD + 150)):
        doubt = 1 + 4 / np.sqrt(powers[0, stretch].size)
        noise = np.maximum(noise, powers[:, stretch].mean(axis=1) / (doubt * gain))
    values[:, _STARTUP], variances[:, _STARTUP] = startup_phase(
        matched, strength, noise, variances[:, _CFO], wander
    )
    values[:, _RAMP], variances[:, _RAMP] = ramp_length(matched, strength, noise)

    # A frame that follows another with no gap starts under that one's tail, and its payload.
    crowded = np.mean(np.abs(residuals[:, : LEAD - 4]) ** 2, axis=1) > 0.1 + 4 * slice_noise
    values[crowded, _RAMP], residuals[crowded, : LEAD + 8] = np.nan, 0

    for row, burst in enumerate(bursts):
        if short_field.SHORTEST <= burst.samples.size <= short_field.LONGEST:
            piece = short_field.read_short_field(burst.samples)
            values[row, _CFO], variances[row, _CFO] = piece.offset, piece.offset_variance
            snr[row], residuals[row] = max(piece.snr, 0.01), piece.residual
            values[row, _STARTUP:], slice_noise[row] = np.nan, 1 / snr[row]

    cfo_hz = values[:, _CFO] * rates / (2 * np.pi)
    carriers = np.array([burst.carrier or _USUAL_CARRIER for burst in bursts])
    units = np.tile(_UNITS, (count, 1))
    units[:, _CFO] = 1e6 * rates / (2 * np.pi * carriers)
    values *= units

    shares = np.array([burst.clipped_share for burst in bursts])
    clipped = shares > _MAX_CLIPPED_SHARE
    late = np.array([burst.sync < -0.5 for burst in bursts])  # the recording missed the ramp
    values[clipped, _AM_AM] = values[clipped, _AM_PM] = np.nan
    # Clipping distorts each repeat of a training symbol alike, so it does not average out.
    variances[:, 1:] *= 1 + (shares[:, None] / _DOUBLING_SHARE) ** 2
    values[late | np.isnan(slice_noise), _RAMP] = np.nan
    slice_noise[clipped | late] = np.nan
    return Analysis(
        values=values,
        sigmas=np.sqrt(variances) * units,
        modulations=np.zeros(count, np.int64),
        snr_db=10 * np.log10(snr),
        cfo_hz=cfo_hz,
        band_hz=np.outer(rates, [-26.5 / FFT_SIZE, 26.5 / FFT_SIZE]),
        slices=encoder_window(np.nan_to_num(residuals, copy=False)),
        slice_noise=slice_noise,
        defects=[None] * count,
    )


@vector_kernel
def _carrier(frame: Frame, fit: Fit, signal: float) -> tuple[float, float, float]:
    """The slope of the settled carrier's phase, its variance, and the phase noise of a sample."""
    phases = np.zeros(fit.symbols)
    for row in range(1, fit.symbols):
        phases[row] = phases[row - 1] + np.angle(
            frame.gains[row] * frame.gains[row - 1].conjugate()
        )
    first = TRAINING if fit.symbols >= TRAINING + 5 else 2
    mean_time = spread = slope = 0.0
    for row in range(first, fit.symbols):
        mean_time += TIMES[row] / (fit.symbols - first)
    for row in range(first, fit.symbols):
        spread += (TIMES[row] - mean_time) ** 2
        slope += (TIMES[row] - mean_time) * phases[row]
    slope /= spread
    variance, squares = fit.error_power / (2 * 52 * signal), 0.0
    for row in range(2, fit.symbols):
        squares += (phases[row] - phases[row - 1] - slope * (TIMES[row] - TIMES[row - 1])) ** 2
    # Noise alone gives steps of twice the variance, and chance up to twice that.
    wander = max(squares / (fit.symbols - 3) - 4 * variance, 0.0) / ofdm.SYMBOL
    return slope, variance / spread + wander / (TIMES[fit.symbols - 1] - TIMES[first]), wander


@vector_kernel
def _leak(frame: Frame, fit: Fit) -> tuple[complex, float]:
    """What arrives on the empty middle subcarrier, relative to the signal's amplitude."""
    total, cubic = 0j, fit.flaws.cubic
    undo_channel = frame.channel[0].conjugate() * (1 / power(frame.channel[0]))
    for row in range(fit.symbols):
        undo_gain = frame.gains[row].conjugate() * (1 / power(frame.gains[row]))
        total += frame.received[row, 0] * undo_gain * undo_channel - cubic * frame.cubic[row, 0]
    variance = fit.error_power * power(undo_channel) * ofdm.SUBCARRIER_SCALE**2 / fit.symbols
    return total * (ofdm.SUBCARRIER_SCALE / fit.symbols), variance


@vector_kernel
def _remove_image(samples: Samples, image: complex) -> None:
    for n in range(samples.size):
        samples[n] -= np.complex64(image) * samples[n].conjugate()


@vector_kernel
def _measure_batch(
    joined: Samples,
    bounds: NDArray[np.int64],
    starts: NDArray[np.int64],
    dcs: Spectrum,
    receivers: NDArray[np.int64],
    images: Spectrum,
    values: Floats,
    variances: Floats,
    snr: Floats,
    slice_noise: Floats,
    wander: Floats,
    sample_noise: Floats,
    residuals: Samples,
    matched: Samples,
    strength: Floats,
) -> None:
    """`images` has a row a receiver: its image and the variance of that. Each burst updates it."""
    frame = new_frame()
    for n in range(starts.size):
        samples, start, known = joined[bounds[n] : bounds[n + 1]], starts[n], images[receivers[n]]
        if start < -16 or start + ofdm.PREAMBLE - BACKOFF > samples.size:
            continue
        samples -= np.complex64(dcs[n])
        _remove_image(samples, known[0])
        offset, noise, total, _ = read_training(samples, start, 0j)
        signal = max(total - noise, 0.01 * total)
        doubt = known[1].real if known[1].real > _KNOWN_IMAGE else 0.0
        fit = fit_frame(frame, samples, start, offset, noise * _SUBCARRIER_NOISE, signal, doubt)
        flaws = fit.flaws
        if not doubt:
            known[1] *= _FORGETTING
        elif np.isfinite(flaws.mirror + flaws.mirror_variance * fit.error_power):
            known[0] += flaws.mirror
            known[1] = min(flaws.mirror_variance * noise * _SUBCARRIER_NOISE, doubt)
            _remove_image(samples, flaws.mirror)
        slope, slope_variance, wander[n] = _carrier(frame, fit, signal)
        leak, leak_variance = _leak(frame, fit)
        # The fit's linear part includes 2c of the cubic.
        cubic = flaws.cubic * (1 - 2 * flaws.cubic).conjugate() * (1 / power(1 - 2 * flaws.cubic))
        values[n, _CFO], variances[n, _CFO] = offset + slope, slope_variance
        values[n, _CLOCK], variances[n, _CLOCK] = fit.clock, fit.clock_variance
        pairs = (
            (flaws.image, flaws.image_variance * fit.error_power),
            (leak, leak_variance),
            (cubic, flaws.cubic_variance * fit.error_power),
        )
        for pair, (value, variance) in enumerate(pairs):
            values[n, 1 + 2 * pair], values[n, 2 + 2 * pair] = value.real, value.imag
            variances[n, 1 + 2 * pair : 3 + 2 * pair] = variance / 2
        snr[n] = signal / noise

        # The window takes its gain and phase from the long field.
        linear = 1 + flaws.cubic * _LONG_FIELD_CUBIC
        gain = (frame.gains[2] + frame.gains[3]) * 0.5 * linear
        gain *= np.exp(-1j * slope * (LONG_TIME + FFT_SIZE / 2 - BACKOFF))
        noise_gain = equalised_residual(
            samples,
            start,
            offset + slope,
            gain,
            frame.weights,
            noise + 0.01 * signal,
            np.array([flaws.image, leak, cubic]),
            residuals[n],
            matched[n],
            strength[n],
        )
        sample_noise[n] = fit.error_power / _SUBCARRIER_NOISE
        slice_noise[n] = noise_gain * sample_noise[n]
