"""A simple transmitter's flaws in physical units, each with its uncertainty."""

from collections.abc import Sequence

import numpy as np

from gr_fssei.core.burst import Burst, Floats
from gr_fssei.signals.family import Analysis, Flaw
from gr_fssei.signals.generic.condition import WINDOW, edge_shapes, encoder_window
from gr_fssei.signals.generic.estimates import MISSING, Estimate
from gr_fssei.signals.generic.packets import read_train
from gr_fssei.signals.generic.pulses import find_pulses

FLAWS = (
    Flaw("cfo_ppm"),
    Flaw("drift_hz"),
    Flaw("chirp_hz"),
    Flaw("deviation_hz", relative=True),
    Flaw("symbol_period_us", relative=True, follows_carrier=-1e-6),
    Flaw("pulse_width_us", relative=True),
    Flaw("rise_us", relative=True),
    Flaw("fall_us", relative=True),
    Flaw("startup_hz"),
)
MODULATIONS = ("ook", "fsk", "psk")
_USUAL_CARRIER = 433.92e6  # scales the offset to ppm where the source does not say its tuning
_MAX_CLIPPED_SHARE = 0.02  # beyond it, the shape of an edge is the receiver's
_MAX_EDGE_FLOOR = 0.025  # beyond it, noise hides the foot of an edge
_WINDOW_STEP_S = 4e-6


def analyse(bursts: Sequence[Burst]) -> Analysis:
    analysis = Analysis.blank(len(bursts), len(FLAWS), WINDOW)
    for row, burst in enumerate(bursts):
        _analyse_one(burst, analysis, row)
    return analysis


def _analyse_one(burst: Burst, analysis: Analysis, row: int) -> None:
    train = find_pulses(burst)
    if train is None:
        analysis.defects[row] = "too short"
        return
    rate = burst.sample_rate
    train, modulation, found, phase, runs = read_train(train, rate)
    hertz, microseconds = rate / (2 * np.pi), 1e6 / rate
    stride = max(_WINDOW_STEP_S * rate, 1)
    noise = max(burst.noise_power / train.level**2, 1e-9)
    shapes, edge_level = edge_shapes(train, stride)
    edge_floor = max(burst.noise_power / edge_level**2, 1e-9)
    edge_noise = edge_floor / train.rises.size
    # A recording that starts inside the first pulse has no rise to show.
    late = train.rises[0] < train.guard
    cut = train.falls[-1] > train.samples.size - train.guard
    shapeless = late or burst.clipped_share > _MAX_CLIPPED_SHARE or edge_floor > _MAX_EDGE_FLOOR
    carrier = (train.centre + found.carrier[0], found.carrier[1])
    flaws = (
        (carrier, 1e6 * hertz / (burst.carrier or _USUAL_CARRIER)),
        (found.drift, hertz),
        (found.chirp, hertz),
        (found.deviation, hertz),
        (found.period, microseconds),
        (found.width, microseconds),
        (MISSING if shapeless else _rise_time(shapes[0], edge_noise), stride * microseconds),
        (MISSING if shapeless or cut else _rise_time(shapes[1], edge_noise), stride * microseconds),
        (MISSING if late else found.startup, hertz),
    )
    analysis.values[row], analysis.sigmas[row] = np.array(
        [(value * unit, sigma * unit) for (value, sigma), unit in flaws]
    ).T
    analysis.modulations[row] = MODULATIONS.index(modulation)
    analysis.snr_db[row] = 10 * np.log10(max(1 / noise - 0.5 / train.smoothing, 0.01))
    analysis.cfo_hz[row] = carrier[0] * hertz
    analysis.band_hz[row] = np.array(train.band) * hertz
    analysis.slices[row] = encoder_window(
        train, shapes, phase if modulation == "ook" else None, runs, stride
    )
    analysis.slice_noise[row] = np.nan if shapeless else edge_noise
    analysis.defects[row] = "collided" if found.collided else None


def _rise_time(shape: Floats, noise: float) -> Estimate:
    """The time between a quarter and three quarters of the full amplitude, doubled."""
    top = int(np.argmax(shape >= 0.75))
    under = np.flatnonzero(shape[:top] < 0.25)
    if not under.size:
        return MISSING
    foot = under[-1]
    low = foot + (0.25 - shape[foot]) / (shape[foot + 1] - shape[foot])
    high = top - (shape[top] - 0.75) / (shape[top] - shape[top - 1])
    duration = 2 * (high - low)
    return duration, np.sqrt(0.1 + 4 * noise * duration**2)
