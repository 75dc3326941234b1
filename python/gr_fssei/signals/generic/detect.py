"""Finds bursts by their power above a noise floor that it follows.

The stream is judged a block at a time on a fixed grid, so chunks change nothing.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Floats, Samples
from gr_fssei.core.jit import kernel, vector_kernel
from gr_fssei.core.limits import MAX_BURST_SAMPLES
from gr_fssei.signals.buffer import SampleBuffer
from gr_fssei.signals.family import Span
from gr_fssei.signals.generic.profile import GenericProfile
from gr_fssei.signals.generic.tone_share import is_bare_carrier

_MARGIN_BLOCKS = 3
_MIN_BLOCK = 24  # fewer samples of noise reach +8 dB by chance
_MAX_BLOCK = _MAX_FLOOR_BLOCKS = 1 << 20
_MIN_DISTINCT = 16  # values; the noise of a coarse converter has fewer, and a steady envelope
_STEPS_PER_DB = 8
_LEVELS = 800 * _STEPS_PER_DB  # from -400 dB
_STEADY_KURTOSIS = 1.45  # noise has 2, and a constant envelope 1
_MIN_ON_BLOCKS = 3  # anything shorter is a spark

_STATE = np.dtype(
    [
        ("block", "i8"),  # the next one to judge
        ("dc", "c16"),
        ("median", "i8"),  # the floor's level
        ("below", "i8"),  # how many remembered levels lie under it
        ("oldest", "i8"),
        ("on", "?"),
        ("first", "i8"),  # the open burst's first block, or -1
        ("last", "i8"),
        ("on_blocks", "i8"),
        ("steady_blocks", "i8"),
        ("noise", "f8"),
    ],
    align=True,
)


class _Settings(NamedTuple):
    block: int
    on_steps: int
    off_steps: int
    gap_blocks: int
    max_blocks: int


class GenericDetector:
    def __init__(self, profile: GenericProfile, sample_rate: float, ready_cut: bool) -> None:
        block = min(max(round(profile.average_s * sample_rate), _MIN_BLOCK), _MAX_BLOCK)
        longest = min(profile.max_burst_s * sample_rate, MAX_BURST_SAMPLES)
        self._settings = _Settings(
            block,
            round(profile.on_db * _STEPS_PER_DB),
            round(profile.off_db * _STEPS_PER_DB),
            max(math.ceil(profile.gap_s * sample_rate / block), _MARGIN_BLOCKS),
            max(int(longest / block), 2 * _MIN_ON_BLOCKS),
        )
        floor_blocks = round(profile.floor_s * sample_rate / block)
        self._floor_blocks = min(max(floor_blocks, 64), _MAX_FLOOR_BLOCKS)
        self._priming_samples = min(self._floor_blocks * block, MAX_BURST_SAMPLES)
        self._ready_cut = ready_cut
        self._owes_a_burst = ready_cut
        self._state = np.zeros(1, _STATE)
        self._state["first"] = -1
        self._history = np.empty(0, np.int64)
        self._histogram = np.empty(0, np.int64)

    @property
    def needed_from(self) -> int:
        state = self._state[0]
        if self._owes_a_burst and state["block"] <= self._settings.max_blocks:
            return 0
        block = state["first"] if state["first"] >= 0 else state["block"]
        return int(block - _MARGIN_BLOCKS) * self._settings.block

    def scan(self, buffer: SampleBuffer, final: bool) -> list[Span]:
        block = self._settings.block
        if buffer.end < (block if final else self._priming_samples):
            return []
        if not self._history.size:
            self._prime(buffer.between(0, self._priming_samples))
        fresh = buffer.between(int(self._state["block"][0]) * block, buffer.end)
        found = _follow(fresh, self._settings, self._state, self._history, self._histogram, final)
        spans = [self._span(buffer, final, *row) for row in found.tolist()]
        self._owes_a_burst &= not spans
        if final and self._owes_a_burst and buffer.end <= self._settings.max_blocks * block:
            spans.append(Span(0, buffer.end, 0, buffer.end, _noise_within(buffer.samples), 0j))
        return spans

    def _prime(self, samples: Samples) -> None:
        """Start from the noise in the stream's opening, so that a burst at the start is found."""
        block = self._settings.block
        blocks = samples[: samples.size // block * block].reshape(-1, block)
        means = blocks.mean(axis=1)
        dc = complex(np.median(means.real), np.median(means.imag))
        measured = [_judge(row, dc) for row in blocks]
        levels = [level for level, steady, _ in measured if not steady]
        if len(levels) < max(len(measured) // 8, 2):
            levels = [level for level, _, _ in measured]
        median = int(np.median(levels))
        self._history = np.full(self._floor_blocks, median, np.int64)
        self._histogram = np.bincount(self._history, minlength=_LEVELS).astype(np.int64)
        self._state["dc"], self._state["median"] = dc, median
        self._owes_a_burst = self._ready_cut or _is_all_signal(blocks)

    def _span(
        self,
        buffer: SampleBuffer,
        final: bool,
        first: float,
        last: float,
        noise: float,
        dc_i: float,
        dc_q: float,
    ) -> Span:
        block, dc = self._settings.block, complex(dc_i, dc_q)
        start, end = int(first) * block, (int(last) + 1) * block
        early, late = max(start - block, 0), min(end + block, buffer.end)
        rise = early + _edge(buffer.between(early, start + 2 * block), dc, noise)
        fall = late - int(_edge(buffer.between(end - 2 * block, late)[::-1].copy(), dc, noise))
        # A burst that has the whole recording to itself was cut to fit, not cut off.
        fills = final and max(rise, buffer.end - fall) < _MARGIN_BLOCKS * block
        at_an_end = rise < block / 4 or fall > buffer.end - block / 4
        cut_off = at_an_end and not (self._ready_cut or fills)
        margin = (_MARGIN_BLOCKS - 1) * block
        return Span(
            rise, fall, early - margin, late + margin, noise, dc, "cut off" if cut_off else None
        )


def _is_all_signal(blocks: Samples) -> bool:
    """A modulated carrier fills the blocks, so they have no noise for a floor to be taken from."""
    steady = sum(_judge(row, 0j)[1] for row in blocks)
    return (
        2 * steady > len(blocks) >= _MIN_ON_BLOCKS
        and np.unique(blocks.ravel()[: 1 << 12]).size > _MIN_DISTINCT
        and not is_bare_carrier(blocks.ravel()[: 1 << 14])
    )


def _noise_within(samples: Samples) -> float:
    """The noise in a burst that has no quiet around it."""
    power = np.abs(samples).astype(np.float64) ** 2
    # A keyed carrier shows its noise in the gaps, and a steady one in the ripple of its envelope.
    in_gaps = np.quantile(power, 0.1) / -math.log(0.9)
    in_ripple = power.mean() - math.sqrt(max(2 * power.mean() ** 2 - np.mean(power**2), 0))
    return float(min(in_gaps, in_ripple))


@kernel
def _edge(samples: Samples, dc: complex, noise: float) -> float:
    """Where the amplitude steps up: the lowest point of its running sum above half the step."""
    amplitude = np.empty(samples.size)
    for n in range(samples.size):
        amplitude[n] = abs(samples[n] - dc)
    width = max(samples.size // 12, 1)
    total = peak = 0.0
    for n in range(samples.size):
        total += amplitude[n] - (amplitude[n - width] if n >= width else 0.0)
        peak = max(peak, total / width)
    half = (peak + math.sqrt(noise)) / 2
    edge, total, lowest = 0, 0.0, 0.0
    for n in range(samples.size):
        total += amplitude[n] - half
        if total < lowest:
            edge, lowest = n + 1, total
        elif total - lowest > width * (peak - half) / 2:
            break
    if not 0 < edge < samples.size:
        return float(edge)
    return edge - 0.5 + (half - amplitude[edge - 1]) / (amplitude[edge] - amplitude[edge - 1])


@vector_kernel
def _judge(samples: Samples, dc: complex) -> tuple[int, bool, complex]:
    """A block's level, whether its envelope is steady, and its mean."""
    values = samples.view(np.float32)
    real = imag = energy = fourth = 0.0
    for n in range(samples.size):
        i, q = values[2 * n] - dc.real, values[2 * n + 1] - dc.imag
        real += i
        imag += q
        energy += i * i + q * q
        fourth += (i * i + q * q) ** 2
    level = int(_LEVELS / 2 + 10 * _STEPS_PER_DB * math.log10(energy / samples.size + 1e-39))
    steady = fourth * samples.size < _STEADY_KURTOSIS * energy * energy
    return level, steady, complex(real, imag) * (1 / samples.size)


@kernel
def _remember(
    state: np.void, history: NDArray[np.int64], histogram: NDArray[np.int64], level: int
) -> None:
    """Replace the oldest level, and move the running median."""
    oldest = history[state["oldest"]]
    history[state["oldest"]] = level
    state["oldest"] = state["oldest"] + 1 if state["oldest"] + 1 < history.size else 0
    histogram[oldest] -= 1
    histogram[level] += 1
    median = state["median"]
    below = state["below"] + int(level < median) - int(oldest < median)
    while below > history.size // 2:
        median -= 1
        below -= histogram[median]
    while below + histogram[median] <= history.size // 2:
        below += histogram[median]
        median += 1
    state["median"], state["below"] = median, below


@kernel
def _close(state: np.void, floor_blocks: int, found: Floats, count: int) -> int:
    # A gain control that steps the noise up looks like a burst until the median follows it.
    raised_floor = state["on_blocks"] > floor_blocks // 16 + 8 * state["steady_blocks"]
    if state["on_blocks"] >= _MIN_ON_BLOCKS and not raised_floor:
        found[count, 0], found[count, 1], found[count, 2] = (
            state["first"],
            state["last"],
            state["noise"],
        )
        found[count, 3], found[count, 4] = state["dc"].real, state["dc"].imag
        count += 1
    state["first"] = -1
    return count


@kernel
def _follow(
    samples: Samples,
    settings: _Settings,
    states: NDArray[np.void],
    history: NDArray[np.int64],
    histogram: NDArray[np.int64],
    final: bool,
) -> Floats:
    """A row a finished burst: its first and last block, the noise power, and the DC's two parts."""
    state, size = states[0], settings.block
    blocks = samples.size // size
    found, count = np.empty((blocks // _MIN_ON_BLOCKS + 2, 5)), 0
    for index in range(blocks):
        level, steady, mean = _judge(samples[index * size : (index + 1) * size], state["dc"])
        block = state["block"]
        state["block"] += 1
        state["on"] = level > state["median"] + (
            settings.off_steps if state["on"] else settings.on_steps
        )
        if state["on"]:
            if state["first"] < 0:
                state["first"], state["on_blocks"], state["steady_blocks"] = block, 0, 0
                state["noise"] = 10 ** (
                    (state["median"] + 0.5 - _LEVELS / 2) / (10 * _STEPS_PER_DB)
                )
            state["last"] = block
            state["on_blocks"] += 1
            state["steady_blocks"] += steady
        elif state["first"] < 0:
            state["dc"] += mean * (4 / history.size)
        # A carrier is kept out of the floor, or a long burst would end by raising it.
        if not (state["on"] and steady):
            _remember(state, history, histogram, level)
        if state["first"] < 0:
            continue
        if block - state["last"] >= settings.gap_blocks:
            count = _close(state, history.size, found, count)
        elif block - state["first"] >= settings.max_blocks:
            if state["steady_blocks"] > 0.9 * settings.max_blocks:
                for _ in range(history.size):
                    _remember(state, history, histogram, level)
            state["last"] = min(state["last"], block - _MARGIN_BLOCKS)  # its margin is here already
            count = _close(state, history.size, found, count)
    if final and state["first"] >= 0:
        count = _close(state, history.size, found, count)
    return found[:count]
