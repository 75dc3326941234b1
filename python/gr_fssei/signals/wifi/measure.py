"""A Wi-Fi radio's flaws in physical units, each with its uncertainty."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Burst, Floats, Samples
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.family import Analysis, Flaw
from gr_fssei.signals.wifi import ofdm, short_field
from gr_fssei.signals.wifi.condition import (
    IDEAL,
    LEAD,
    WINDOW,
    band_limit,
    encoder_window,
    equalised_residual,
)
from gr_fssei.signals.wifi.fit import LONG_TIME, TIMES, TRAINING, Fit, Frame, fit_frame, new_frame
from gr_fssei.signals.wifi.header import BACKOFF, read_training
from gr_fssei.signals.wifi.ofdm import FFT_SIZE, Spectrum, power

FLAWS = (
    Flaw("cfo_ppm"),
    Flaw("iq_gain_db"),
    Flaw("iq_phase_deg"),
    Flaw("leak_i_percent"),
    Flaw("leak_q_percent"),
    Flaw("am_am_percent"),
    Flaw("am_pm_deg"),
    Flaw("startup_phase_deg"),
    Flaw("clock_ppm"),
    Flaw("ramp_ns"),
)
_CFO, _AM_AM, _AM_PM, _RAMP = 0, 5, 6, 9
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
_SUBCARRIER_NOISE = 1 / (FFT_SIZE * ofdm.SUBCARRIER_SCALE**2)
_LONG_FIELD_CUBIC = float(np.mean(np.abs(ofdm.preamble_waveform(2)[-2 * FFT_SIZE :]) ** 4)) - 2

# The ramp is read from the amplitude missing at the start, against a table of linear ramps.
_AGE = np.arange(WINDOW) - LEAD
_RAMP_PROBE = (-IDEAL.conj() * np.clip(1 - _AGE / 10, 0, 1))[: LEAD + 10]
_RAMP_SAMPLES = np.arange(0.5, 24, 0.5)
_RAMP_LOSSES = (
    band_limit(IDEAL * (np.clip((_AGE + 0.5) / _RAMP_SAMPLES[:, None], 0, 1) - 1))[:, : LEAD + 10]
    @ _RAMP_PROBE
).real
_RAMP_SLOPE = 0.3  # of the loss against the ramp's length in samples, near enough for a sigma


def analyse(bursts: Sequence[Burst]) -> Analysis:
    count = len(bursts)
    values, variances = np.full((2, count, len(FLAWS)), np.nan)
    snr, slice_noise = np.full((2, count), np.nan)
    residuals = np.zeros((count, WINDOW), np.complex64)
    _measure_batch(
        np.concatenate([burst.samples for burst in bursts]),
        np.cumsum([0] + [burst.samples.size for burst in bursts]),
        np.array([round(burst.sync) for burst in bursts]),
        np.array([burst.receiver_dc for burst in bursts], np.complex128),
        values,
        variances,
        snr,
        slice_noise,
        residuals,
    )
    rates = np.array([burst.sample_rate for burst in bursts])
    loss = np.einsum("bn,n->b", residuals[:, : _RAMP_PROBE.size], _RAMP_PROBE).real
    # A loss below 0 goes on down the line, so that noise does not pile up at the table's end.
    values[:, _RAMP] = (
        np.interp(loss, _RAMP_LOSSES, _RAMP_SAMPLES) + np.minimum(loss, 0) / _RAMP_SLOPE
    )
    variances[:, _RAMP] = slice_noise * np.sum(np.abs(_RAMP_PROBE) ** 2) / (2 * _RAMP_SLOPE**2)

    # A frame that follows another with no gap starts under that one's tail, and its payload.
    crowded = np.mean(np.abs(residuals[:, : LEAD - 4]) ** 2, axis=1) > 0.1 + 4 * slice_noise
    values[crowded, _RAMP], residuals[crowded, : LEAD + 8] = np.nan, 0

    for row, burst in enumerate(bursts):
        if short_field.SHORTEST <= burst.samples.size <= short_field.LONGEST:
            piece = short_field.read_short_field(burst.samples)
            values[row, _CFO], variances[row, _CFO] = piece.offset, piece.offset_variance
            snr[row], residuals[row] = max(piece.snr, 0.01), piece.residual
            values[row, _RAMP], slice_noise[row] = np.nan, 1 / snr[row]

    cfo_hz = values[:, _CFO] * rates / (2 * np.pi)
    carriers = np.array([burst.carrier or _USUAL_CARRIER for burst in bursts])
    units = np.tile(_UNITS, (count, 1))
    units[:, _CFO] = 1e6 * rates / (2 * np.pi * carriers)
    values *= units

    clipped = np.array([burst.clipped_share > _MAX_CLIPPED_SHARE for burst in bursts])
    late = np.array([burst.sync < -0.5 for burst in bursts])  # the recording missed the ramp
    values[clipped, _AM_AM] = values[clipped, _AM_PM] = np.nan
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
def _carrier(frame: Frame, fit: Fit, signal: float) -> tuple[float, float, float, float]:
    """The settled carrier's slope and the short field's phase off that line, with variances."""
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
    variance = fit.error_power / (2 * 52 * signal)
    lead = LONG_TIME - (TIMES[0] + TIMES[1]) / 2
    startup = (phases[0] + phases[1] - phases[2] - phases[3]) / 2 + slope * lead
    return slope, variance / spread, startup, variance * (1 + lead**2 / spread)


@vector_kernel
def _leak(frame: Frame, fit: Fit) -> tuple[complex, float]:
    """What arrives on the empty middle subcarrier, relative to the signal's amplitude."""
    total = 0j
    undo_channel = frame.channel[0].conjugate() * (1 / power(frame.channel[0]))
    for row in range(fit.symbols):
        undo_gain = frame.gains[row].conjugate() * (1 / power(frame.gains[row]))
        total += frame.received[row, 0] * undo_gain * undo_channel - fit.cubic * frame.cubic[row, 0]
    variance = fit.error_power * power(undo_channel) * ofdm.SUBCARRIER_SCALE**2 / fit.symbols
    return total * (ofdm.SUBCARRIER_SCALE / fit.symbols), variance


@vector_kernel
def _measure_batch(
    joined: Samples,
    bounds: NDArray[np.int64],
    starts: NDArray[np.int64],
    dcs: Spectrum,
    values: Floats,
    variances: Floats,
    snr: Floats,
    slice_noise: Floats,
    residuals: Samples,
) -> None:
    frame = new_frame()
    for n in range(starts.size):
        samples, start, dc = joined[bounds[n] : bounds[n + 1]], starts[n], dcs[n]
        if start < -16 or start + ofdm.PREAMBLE - BACKOFF > samples.size:
            continue
        offset, noise, total, _ = read_training(samples, start, dc)
        signal = max(total - noise, 0.01 * total)
        fit = fit_frame(frame, samples, start, dc, offset, noise * _SUBCARRIER_NOISE, signal)
        slope, slope_variance, startup, startup_variance = _carrier(frame, fit, signal)
        leak, leak_variance = _leak(frame, fit)
        # The fit's linear part includes 2c of the cubic.
        cubic = fit.cubic * (1 - 2 * fit.cubic).conjugate() * (1 / power(1 - 2 * fit.cubic))
        flaws = (
            (offset + slope, slope_variance),
            (fit.image.real, fit.image_variance / 2),
            (fit.image.imag, fit.image_variance / 2),
            (leak.real, leak_variance / 2),
            (leak.imag, leak_variance / 2),
            (cubic.real, fit.cubic_variance / 2),
            (cubic.imag, fit.cubic_variance / 2),
            (startup, startup_variance),
            (fit.clock, fit.clock_variance),
        )
        for column, (value, variance) in enumerate(flaws):
            values[n, column], variances[n, column] = value, variance
        snr[n] = signal / noise

        # The window takes its gain and phase from the long field.
        linear = 1 + fit.cubic * _LONG_FIELD_CUBIC
        gain = (frame.gains[2] + frame.gains[3]) * 0.5 * linear
        gain *= np.exp(-1j * slope * (LONG_TIME + FFT_SIZE / 2 - BACKOFF))
        noise_gain = equalised_residual(
            samples,
            start,
            dc,
            offset + slope,
            gain,
            frame.weights,
            noise + 0.01 * signal,
            residuals[n],
        )
        slice_noise[n] = noise_gain * fit.error_power / _SUBCARRIER_NOISE
