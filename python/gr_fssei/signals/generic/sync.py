"""Keeps the bursts that have a profile's sync template, and aligns them on it."""

import numpy as np
from scipy import fft

from gr_fssei.core.burst import Burst, Floats
from gr_fssei.signals.buffer import SampleBuffer
from gr_fssei.signals.family import Detector, Span
from gr_fssei.signals.generic.levels import levels_of
from gr_fssei.signals.generic.profile import Sync
from gr_fssei.signals.generic.pulses import find_pulses

_STRETCHES = (1.0, 0.99, 1.01, 0.98, 1.02)  # a cheap transmitter's clock is this far off
_AS_GOOD = 0.02  # a pattern that repeats is taken where it first fits
_EARLY = 16  # samples; a burst with no quiet before it has lost a little of its first run


class SyncDetector:
    def __init__(self, inner: Detector, sync: Sync, sample_rate: float, ready_cut: bool) -> None:
        self._inner, self._sync = inner, sync
        self._sample_rate, self._ready_cut = sample_rate, ready_cut

    @property
    def needed_from(self) -> int:
        return self._inner.needed_from

    def scan(self, buffer: SampleBuffer, final: bool) -> list[Span]:
        spans = []
        for span in self._inner.scan(buffer, final):
            first = max(span.keep_start, 0)
            samples, start = buffer.between(first, span.keep_end), span.start - first
            train = find_pulses(
                Burst(
                    samples, self._sample_rate, start, span.noise_power, span.receiver_dc, None, 0
                )
            )
            levels = levels_of(train, self._sync.modulation) if train else np.empty(0)
            place = find_sync(levels, start, self._sync, self._sample_rate)
            if place is not None:
                spans.append(span._replace(start=first + place))
            elif self._ready_cut:
                spans.append(span._replace(defect="no preamble"))
        return spans


def find_sync(levels: Floats, start: float, sync: Sync, sample_rate: float) -> int | None:
    """Where the template starts in the levels of a burst that begins at `start`."""
    runs = np.array(sync.runs_s) * sample_rate
    reach = round(start + sync.within_s * sample_rate + max(_STRETCHES) * np.abs(runs).sum())
    window = np.concatenate([np.full(_EARLY, -1.0 * (sync.modulation == "ook")), levels[:reach]])
    best, place = sync.min_match, None
    for stretch in _STRETCHES:
        ends = stretch * np.cumsum(np.abs(runs))
        if not 2 <= ends[-1] <= window.size:
            continue
        template = np.sign(runs)[np.searchsorted(ends, np.arange(int(ends[-1])) + 0.5)]
        match = _correlation(window, template)
        match = np.abs(match) if sync.modulation == "psk" else match  # either phase may be first
        if match.max() > best:
            best = match.max()
            near = int(np.argmax(match >= best - _AS_GOOD))
            place = max(near + int(np.argmax(match[near : near + _EARLY])) - _EARLY, 0)
    return place


def _correlation(window: Floats, template: Floats) -> Floats:
    """Pearson's, at each place where the template fits."""

    def sums(values: Floats) -> Floats:
        running = np.concatenate([[0], np.cumsum(values)])
        return running[template.size :] - running[: -template.size]

    centred = template - template.mean()
    spread = sums(window**2) - sums(window) ** 2 / template.size
    size = fft.next_fast_len(window.size)
    products = fft.irfft(fft.rfft(window, size) * fft.rfft(centred, size).conj(), size)
    return products[: spread.size] / np.sqrt(np.maximum(spread * (centred @ centred), 1))
