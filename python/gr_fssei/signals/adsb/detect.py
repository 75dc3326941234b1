"""Finds replies by their preamble. Their parity confirms them, or else a clean fit of their bits.

Every decision is a function of the samples around a fixed grid, so chunks change nothing.
"""

import math

import numpy as np

from gr_fssei.core.burst import Floats, Samples
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.adsb import mode_s
from gr_fssei.signals.adsb.decode import Envelope, envelope_of, is_checked, read_reply, thinning
from gr_fssei.signals.buffer import SampleBuffer
from gr_fssei.signals.family import Span

MARGIN_CHIPS = 16
_MIN_PULSE, _MIN_MEAN_PULSE = 2.3, 4.2  # two samples of a pulse, over one of the gaps
_MAX_MISFIT = 0.17  # of a reply that no parity confirms
_MAX_CODED_MISFIT = 0.35  # of one with an interrogator's code, which leaves 17 bits of parity
_MIN_BITS = 40


class AdsbDetector:
    def __init__(self, sample_rate: float, ready_cut: bool) -> None:
        self._factor, self._chip = thinning(sample_rate)
        self._history = math.ceil((MARGIN_CHIPS + 4) * self._chip)
        self._lookahead = math.ceil((mode_s.LONGEST + 8) * self._chip)
        self._ready_cut = self._owes_a_reply = ready_cut
        self._position = -2  # the first sample of the envelope not yet tried
        self._last_start = self._last_end = -math.inf

    @property
    def needed_from(self) -> int:
        return (self._position - self._history) * self._factor

    def scan(self, buffer: SampleBuffer, final: bool) -> list[Span]:
        held = buffer.end // self._factor
        count = held - self._position - (0 if final else self._lookahead)
        spans = []
        if count > 0:
            origin, first = self._position - self._history, self.needed_from
            self._position += count
            window = buffer.padded(first, (self._position + self._lookahead) * self._factor)
            envelope = envelope_of(window, self._factor)
            replies = _find_replies(envelope, self._history, count, held - origin, self._chip)
            for near, step, *facts in replies.tolist():
                start = (origin + near + step) * self._factor + (self._factor - 1) / 2
                if span := self._span(buffer, start, *map(int, facts)):
                    spans.append(span)
        longest = 4 * mode_s.LONGEST * self._chip
        if final and self._owes_a_reply and held <= longest:
            spans.append(Span(0, buffer.end, 0, 0, 0.0, 0j, "no preamble"))
        return spans

    def _span(
        self, buffer: SampleBuffer, start: float, bits: int, whole: int, address: int
    ) -> Span | None:
        chip = self._chip * self._factor
        claimed = address >= 0
        if start < (self._last_start + mode_s.PREAMBLE * chip if claimed else self._last_end):
            return None
        end = min(round(start + (mode_s.PREAMBLE + 2 * bits) * chip), buffer.end)
        self._last_start, self._last_end, self._owes_a_reply = start, end, False
        first = max(math.floor(start - MARGIN_CHIPS * chip), 0)
        dc, noise = _quiet(buffer.between(first, end), start - first, chip)
        defect = None if whole or self._ready_cut else "cut off"
        name = f"{address:06x}" if claimed else None
        return Span(start, end, first, math.ceil(end + 2 * chip), noise, dc, defect, name)


@vector_kernel
def _quiet(samples: Samples, start: float, chip: float) -> tuple[complex, float]:
    """The receiver's DC and noise, from the air before the reply and the preamble's long gap."""
    gap = samples[round(start + 11.4 * chip) : round(start + 15 * chip)]
    both = np.concatenate((samples[: max(round(start - 1.5 * chip), 0)], gap))
    quiet = both if both.var() < 8 * gap.var() else gap  # another reply may have come before
    mean, noise = complex(quiet.mean()), quiet.var() * quiet.size / (quiet.size - 1)
    dc = mean if abs(mean) ** 2 * quiet.size > 6 * noise else 0j
    # A weaker reply underneath is off half of the time. The lowest quarter of noise is under 0.29.
    return dc, min(noise, np.quantile(np.abs(quiet - dc) ** 2, 0.25) / 0.22)


@vector_kernel
def _find_replies(envelope: Envelope, first: int, count: int, held: int, chip: float) -> Floats:
    """A row a reply: near which sample, how far from it, bits, whether whole, address or -1."""

    def shifted(chips: float) -> Envelope:
        return envelope[first - 1 + int(chips * chip + 0.3) :]

    one, two, three, four = shifted(0), shifted(2), shifted(7), shifted(9)
    gaps = shifted(4.6), shifted(5.6), shifted(11.6), shifted(12.6), shifted(13.6), shifted(14.4)
    strength = np.empty(count + 2, np.float32)
    for n in range(count + 2):
        a, b = one[n] + one[n + 1], two[n] + two[n + 1]
        c, d = three[n] + three[n + 1], four[n] + four[n + 1]
        gap = (
            gaps[0][n] + gaps[1][n] + gaps[2][n] + gaps[3][n] + gaps[4][n] + gaps[5][n]
        ) / np.float32(6)
        pulse = (a + b + c + d) / np.float32(4)
        found = (min(a, b, c, d) > np.float32(_MIN_PULSE) * gap) & (
            pulse > np.float32(_MIN_MEAN_PULSE) * gap
        )
        strength[n] = pulse if found else np.float32(0)

    replies, bits, total = np.empty((count // 2 + 1, 5)), np.zeros(mode_s.LONG, np.uint8), 0
    for n in range(count):
        if not strength[n + 1] > strength[n] or strength[n + 1] < strength[n + 2]:
            continue
        reply = read_reply(envelope, first + n, held, chip, bits)
        checked = is_checked(mode_s.number(bits, 0, 5), reply.syndrome)
        checked &= reply.syndrome == 0 or reply.misfit < _MAX_CODED_MISFIT
        if checked or (reply.misfit < _MAX_MISFIT and reply.bits >= _MIN_BITS):
            row = replies[total]
            row[0], row[1], row[2], row[3] = first + n, reply.start, reply.bits, reply.whole
            row[4] = mode_s.number(bits, 8, 24) if checked else -1
            total += 1
    return replies[:total]
