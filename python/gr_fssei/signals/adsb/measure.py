"""A transponder's flaws in physical units, each with its uncertainty."""

from collections.abc import Sequence

import numpy as np

from gr_fssei.core.burst import Burst
from gr_fssei.signals.adsb import condition, fit, mode_s
from gr_fssei.signals.adsb.decode import envelope_of, read_reply, thinning
from gr_fssei.signals.adsb.mode_s import CHIP_RATE, Bits
from gr_fssei.signals.family import Analysis, Flaw

FLAWS = (
    Flaw("cfo_ppm"),
    Flaw("drift_hz"),
    Flaw("droop_db"),
    Flaw("pulse_width_ns"),
    Flaw("clock_ppm"),
    Flaw("rise_ns"),
    Flaw("fall_ns"),
    Flaw("edge_phase_deg"),
)
_ENVELOPE, _EDGES = 2, 5  # where the flaws start that need an envelope, and resolved edges
_USUAL_CARRIER = 1090e6
_RESOLVING_RATE = 8e6  # below it, an edge's shape is the receiver's
_MAX_CLIPPED_SHARE = 0.01
_MIN_COHERENCE = 0.8  # below it the phase jumps from pulse to pulse, and no envelope is left
_WIDEST_HZ = 8e6
_DB, _DEGREES = 20 / np.log(10), 180 / np.pi
_USUAL_MISFIT = {True: 3e-4, False: 0.03}  # by whether edges are resolved
_COHERENT = 10
_SMOOTHED_NOISE = 8 / 3  # the smoothing hides this factor of the noise from the residual


def analyse(bursts: Sequence[Burst]) -> Analysis:
    analysis = Analysis.blank(len(bursts), len(FLAWS), condition.WINDOW)
    for row, burst in enumerate(bursts):
        _analyse_one(burst, analysis, row)
    return analysis


def payload(burst: Burst) -> Bits:
    """The burst's bits, padded with zeros."""
    bits, padded = _read(burst)[0], np.zeros(mode_s.LONG, np.uint8)
    padded[: bits.size] = bits
    return padded


def _read(burst: Burst) -> tuple[Bits, float]:
    factor, chip = thinning(burst.sample_rate)
    lead, bits = 4, np.zeros(mode_s.LONG, np.uint8)
    held = lead + burst.samples.size // factor
    near = lead + round((burst.sync - (factor - 1) / 2) / factor)
    if not 2 <= near < held:
        return bits[:0], 0.0
    envelope = np.zeros(held + 2 * mode_s.LONGEST + 16, np.float32)
    envelope[lead:held] = envelope_of(burst.samples, factor)
    reply = read_reply(envelope, near, held, chip, bits)
    return bits[: reply.bits], (near + reply.start - lead) * factor + (factor - 1) / 2


def _analyse_one(burst: Burst, analysis: Analysis, row: int) -> None:
    bits, start = _read(burst)
    if not bits.size:
        return
    rate, chips = burst.sample_rate, mode_s.chips_of(bits)
    chip, resolved = rate / CHIP_RATE, rate >= _RESOLVING_RATE
    samples = burst.samples - np.complex64(burst.receiver_dc)
    sums = condition.chip_sums(samples, start, chip, chips)
    steady = condition.steadied(samples, start, chip, sums, condition.strongest_tone(sums))
    hertz, nanoseconds = CHIP_RATE / (2 * np.pi), 1e9 / rate
    ppm = 1e6 * hertz / (burst.carrier or _USUAL_CARRIER)
    analysis.cfo_hz[row] = steady.carrier[0] * hertz
    analysis.band_hz[row] = np.array([-1, 1]) * min(0.4 * rate, _WIDEST_HZ)
    if not steady.level > 1e-20:
        return

    edges = start + chip * np.flatnonzero(np.diff(chips, prepend=0, append=0)).astype(float)
    first, end = max(round(start - 2 * chip), 0), round(edges[-1] + chip)
    part = steady.samples[first:end]
    width = np.sqrt(condition.FILTER_VARIANCE + 0.2 + (0.1 * chip) ** 2)
    terms, variances, phases, phase_variances, error = fit.fit_edges(
        part.real.copy(), part.imag.copy(), edges - first, chip, width, resolved
    )
    # What noise does not explain is another reply or an echo, and that does not average out.
    usual = 1.2 * burst.noise_power / steady.level**2 + _USUAL_MISFIT[resolved]
    doubt = _SMOOTHED_NOISE * (1 + _COHERENT * max(error * _SMOOTHED_NOISE / usual - 1, 0))
    variances, phase_variances = variances * doubt, phase_variances * doubt
    top = max(terms[fit.LEVEL], 0.1)

    def ramp(term: int) -> tuple[float, float, float]:
        """As the length of a linear ramp, the receiver's filter included."""
        length = np.sqrt(12 * max(terms[term] ** 2 - condition.FILTER_VARIANCE, 0.05))
        return length, variances[term] * (12 * terms[term] / length) ** 2, nanoseconds

    flaws = np.array(
        [
            (*steady.carrier, ppm),
            (*steady.drift, hertz),
            (terms[fit.DROOP], variances[fit.DROOP], -_DB / top),
            (
                chip + terms[fit.FALL_AT] - terms[fit.RISE_AT],
                variances[fit.FALL_AT] + variances[fit.RISE_AT],
                nanoseconds,
            ),
            (terms[fit.CLOCK], variances[fit.CLOCK], -1e6 / (edges[-1] - edges[0])),
            ramp(fit.RISE),
            ramp(fit.FALL),
            (phases[fit.EDGE_PHASE], phase_variances[fit.EDGE_PHASE], _DEGREES),
        ]
    )
    shaped = burst.clipped_share <= _MAX_CLIPPED_SHARE and steady.coherence >= _MIN_COHERENCE
    known = slice(len(FLAWS) if shaped and resolved else _EDGES if shaped else _ENVELOPE)
    analysis.values[row, known] = (flaws[:, 0] * flaws[:, 2])[known]
    analysis.sigmas[row, known] = (np.sqrt(flaws[:, 1]) * np.abs(flaws[:, 2]))[known]
    pulse = steady.level * top / min(steady.coherence / _MIN_COHERENCE, 1)
    relative_noise = max(burst.noise_power / pulse**2, 1e-9)
    analysis.snr_db[row] = -10 * np.log10(relative_noise)
    edges += terms[fit.RISE_AT]
    analysis.slices[row] = condition.encoder_window(steady.samples, edges, chip)
    if shaped and resolved:
        analysis.slice_noise[row] = relative_noise / edges.size
