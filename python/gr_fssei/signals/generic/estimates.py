"""Estimators for each modulation, in radians and samples. None depends on the bits or the level."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from gr_fssei.core.burst import Floats
from gr_fssei.signals.generic.pulses import PulseTrain
from gr_fssei.signals.generic.tones import Runs, fit_lines

Estimate = tuple[float, float]
"""A value and its standard error."""

MISSING: Estimate = (np.nan, np.nan)
_MAX_TONE_ERROR = 0.5  # radians RMS: beyond it the phase is keyed
MIN_PULSES = 6
MIN_OWN_SHARE = 0.8
"""Of a burst. If less is from one transmitter, it has collided."""
_OPENING = 0.1  # the share of a burst in which its start-up is looked for


@dataclass(frozen=True, slots=True)
class Estimates:
    carrier: Estimate
    drift: Estimate = MISSING
    chirp: Estimate = MISSING
    deviation: Estimate = MISSING
    period: Estimate = MISSING
    width: Estimate = MISSING
    startup: Estimate = MISSING
    """How far off the carrier is at first."""
    collided: bool = False


def estimate_fsk(phase: Floats, runs: Runs) -> Estimates | None:
    """The carrier is the midpoint of the two tones: their mean would follow the data."""
    lengths = runs.ends - runs.starts
    unit = _shortest(lengths)[0]
    starts = np.ceil(runs.starts + unit / 4 - 0.5).astype(np.int64)
    ends = np.floor(runs.ends - unit / 4 + 1.5).astype(np.int64)
    usable = (ends - starts >= 2) & (lengths > 0.6 * unit)
    if usable.sum() < 8:
        return None
    starts, ends, signs = starts[usable], ends[usable], runs.signs[usable]
    # A filtered transmitter does not reach its full deviation in a run of one symbol.
    longer = lengths[usable] > 1.5 * unit
    columns = [_position(starts), signs] + (
        [signs * longer] if 3 <= longer.sum() < longer.size - 3 else []
    )
    tones, weights = fit_lines(phase, starts, ends)[0], np.minimum(ends - starts, 3 * unit) ** 2.0
    (carrier, drift, deviation, *_), startup = _trend(tones, columns, weights)
    period = _symbol_period(runs, unit)
    return Estimates(carrier, drift, deviation=deviation, period=period, startup=startup)


def estimate_ook(train: PulseTrain, phase: Floats) -> Estimates | None:
    """For a carrier that is only switched. None if its phase is keyed."""
    starts, ends = train.interiors()
    if starts.size < MIN_PULSES:
        longest = np.argmax(ends - starts)
        bounds = np.linspace(starts[longest], ends[longest], 9).astype(np.int64)
        if np.diff(bounds).min() < 2:
            return None
        tones, errors = fit_lines(phase, bounds[:-1], bounds[1:])
        if np.median(errors) > _MAX_TONE_ERROR:
            return None
        (carrier, drift), startup = _trend(tones, [_position(bounds[:-1])], np.ones(8))
        return Estimates(carrier, drift, startup=startup)

    # The same stretch of every pulse, so that long and short pulses tell the same story.
    span = int(np.quantile(ends - starts, 0.15))
    whole = np.flatnonzero(ends - starts >= 0.9 * span)
    firsts, lasts = starts[whole], np.minimum(ends[whole], starts[whole] + span)
    tones, errors = fit_lines(phase, firsts, lasts)
    if np.median(errors) > _MAX_TONE_ERROR:
        return None
    centre = np.quantile(tones, 0.5, method="nearest")
    own = np.abs(tones - centre) < max(np.pi / span, 6 * np.quantile(np.abs(tones - centre), 0.4))
    if own.sum() < 4:
        return None
    whole, firsts, lasts = whole[own], firsts[own], lasts[own]
    equal = np.ones(whole.size)
    (carrier, drift), startup = _trend(tones[own], [_position(firsts)], equal)
    middles = (firsts + lasts) // 2
    chirps = fit_lines(phase, middles, lasts)[0] - fit_lines(phase, firsts, middles)[0]
    rises = train.rises[whole]
    return Estimates(
        carrier,
        drift,
        chirp=_regress(chirps, [], equal)[0],
        period=_shortest(np.diff(rises)),
        width=_shortest(train.falls[whole] - rises),
        startup=startup,
        collided=bool(own.mean() < MIN_OWN_SHARE),
    )


def estimate_psk(train: PulseTrain) -> Estimates:
    """The fourth power strips BPSK and QPSK, and leaves a line at four times the carrier."""
    starts, ends = train.interiors()
    longest = np.argmax(ends - starts)
    samples = train.narrow[starts[longest] : ends[longest]] / train.level
    reach = (train.band[1] - train.band[0]) / 2
    stripped = samples**4 / np.maximum(np.abs(samples) ** 2, 1e-9)
    line, sigma = _spectral_line(stripped, -2 * reach, 2 * reach)
    carrier = (0.0, reach / 4) if np.isnan(line) else (line / 4, sigma / 4)
    changes = np.abs(samples[train.smoothing :] - samples[: -train.smoothing]) ** 2
    clock, sigma = _spectral_line(changes - changes.mean(), 0.9 * reach, 2.9 * reach)
    period = (2 * np.pi / clock, 2 * np.pi * sigma / clock**2)
    part, lag = stripped.size // 12, max(round(4 / reach), 1)
    if np.isnan(line) or part <= 2 * lag:
        return Estimates(carrier, period=period)
    parts = stripped[: 12 * part].reshape(12, part)
    turns = np.sum(parts[:, lag:] * parts[:, :-lag].conj(), axis=1)
    tones = np.angle(turns * np.exp(-1j * line * lag)) / (4 * lag)
    (_, drift), startup = _trend(tones, [_position(np.arange(12))], np.ones(12))
    return Estimates(carrier, drift, period=period, startup=startup)


def _spectral_line(values: np.ndarray, low: float, high: float) -> Estimate:
    size = fft.next_fast_len(4 * values.size)
    frequencies = 2 * np.pi * fft.fftfreq(size)
    spectrum = np.abs(fft.fft(values, size)).astype(float)
    band = np.flatnonzero((frequencies >= low) & (frequencies <= high))
    if band.size < 16:
        return MISSING
    peak = band[np.argmax(spectrum[band])]
    strength = spectrum[peak] / np.median(spectrum[band])
    if not strength > 5:
        return MISSING
    before, after = spectrum[peak - 1], spectrum[(peak + 1) % size]
    fraction = np.clip((after - before) / (2 * (2 * spectrum[peak] - before - after)), -1, 1)
    return frequencies[peak] + 2 * np.pi * fraction / size, 3 / (strength * values.size)


def _position(times: np.ndarray) -> Floats:
    """From -0.5 at the first to 0.5 at the last."""
    return (times - times[0]) / (times[-1] - times[0]) - 0.5


def _regress(values: Floats, columns: list[Floats], weights: Floats) -> list[Estimate]:
    """A constant and a coefficient for each column, by least squares that ignores outliers."""
    root = np.sqrt(weights / weights.mean())
    design, target = (
        np.stack([np.ones(values.size), *columns], axis=1) * root[:, None],
        values * root,
    )
    kept = np.ones(values.size, bool)
    for _ in range(3):
        inverse = np.linalg.inv(design[kept].T @ design[kept] + 1e-9 * np.eye(design.shape[1]))
        coefficients = inverse @ (target[kept] @ design[kept])
        errors = np.abs(target - design @ coefficients)
        scale = 1.5 * np.median(errors) + 1e-12
        kept = errors < 4 * scale
    return list(zip(coefficients, scale * np.sqrt(np.diag(inverse)), strict=True))


def _trend(
    tones: Floats, columns: list[Floats], weights: Floats
) -> tuple[list[Estimate], Estimate]:
    """`_regress` on the position and other columns, and how far the opening is off that fit."""
    found = _regress(tones, columns, weights)
    errors = tones - found[0][0] - np.array(found)[1:, 0] @ np.array(columns)
    opening = columns[0] <= _OPENING - 0.5
    scale = 1.5 * np.median(np.abs(errors) * np.sqrt(weights))
    startup = np.average(errors[opening], weights=weights[opening])
    return found, (startup, scale / np.sqrt(weights[opening].sum()) + 1e-12)


def _shortest(durations: Floats) -> Estimate:
    """The shortest of the durations that recur. The bits choose among them but do not move them."""
    cluster = durations[
        np.abs(durations / np.quantile(durations, 0.12, method="nearest") - 1.1) < 0.3
    ]
    cluster = durations[np.abs(durations / np.quantile(cluster, 0.5, method="nearest") - 1) < 0.25]
    middle = np.quantile(cluster, 0.5, method="nearest")
    spread = max(1.5 * np.median(np.abs(cluster - middle)), 0.3)
    cluster = cluster[np.abs(cluster - middle) < 4 * spread]
    return float(cluster.mean()), float(spread / np.sqrt(cluster.size))


def _symbol_period(runs: Runs, unit: float) -> Estimate:
    """Count the symbols in each run, then fit a clock to the longest unbroken series of changes."""
    lengths = runs.ends - runs.starts
    for limit in (2.5, 5.5):
        short = lengths[(lengths > 0.6 * unit) & (lengths < limit * unit)]
        unit = short.sum() / np.rint(short / unit).sum()
    symbols = np.rint(lengths / unit)
    fits = (symbols > 0) & (np.abs(lengths / unit - symbols) < 0.3)
    joined = fits[1:] & fits[:-1] & (runs.starts[1:] == runs.ends[:-1])
    series = np.cumsum(np.concatenate([[True], ~joined]))
    longest = series == np.argmax(np.bincount(series))
    if longest.sum() < 8:
        return MISSING
    counts, times = np.cumsum(symbols[longest]), runs.ends[longest]
    columns = [counts - counts.mean(), runs.signs[longest]]
    return _regress(times - times.mean(), columns, np.ones(times.size))[1]
