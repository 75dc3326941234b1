"""From a stream of chunks to bursts."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Burst, FrontEnd, Samples, Segment, Sighting
from gr_fssei.core.errors import ErrorHandler, RecordingError, raise_error
from gr_fssei.core.jit import kernel
from gr_fssei.core.units import format_hertz
from gr_fssei.signals.buffer import SampleBuffer
from gr_fssei.signals.family import Span
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of
from gr_fssei.signals.tuner import Tuner, plan_tuning

_LARGEST_BITS = int(np.float32(1e15).view(np.int32))  # beyond it, sums of powers overflow
_MAGNITUDE_BITS = 0x7FFFFFFF


class BurstFinder:
    """Finds the bursts of one source. The result is the same however it is cut into chunks."""

    def __init__(
        self,
        profile: Profile,
        source: str,
        carrier: float | None = None,
        on_error: ErrorHandler = raise_error,
        receiver: str | None = None,
    ) -> None:
        self._profile = profile
        self._source = source
        self._receiver = receiver
        self._carrier = carrier
        self._on_error = on_error
        self._complaint = ""
        self._segment: Segment | None = None
        self._scanner: _SegmentScanner | None = None
        self._next_id = 0
        self._tuned: tuple[float, float | None] | None = None
        self._front_end = FrontEnd()

    def feed(self, segment: Segment, samples: Samples) -> list[Sighting]:
        """Take the next chunk. A new segment ends the one before it."""
        sightings = []
        if segment != self._segment:
            sightings = self.finish()
            self._begin(segment)
        if self._scanner:
            self._scanner.append(samples)
            sightings += self._scan(self._scanner, final=False)
        return sightings

    def _begin(self, segment: Segment) -> None:
        """A segment that cannot hold the signal is reported and skipped: a retune may come back."""
        self._segment = segment
        if self._tuned != (tuned := (segment.sample_rate, segment.center_frequency)):
            self._tuned, self._front_end = tuned, FrontEnd()
        try:
            self._scanner = _SegmentScanner(
                self._profile, self._source, segment, self._carrier, self._front_end
            )
        except RecordingError as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                self._on_error(error)

    def finish(self) -> list[Sighting]:
        """End the segment, and give the bursts that were waiting for more samples."""
        scanner, self._scanner, self._segment = self._scanner, None, None
        return self._scan(scanner, final=True) if scanner else []

    def _scan(self, scanner: "_SegmentScanner", final: bool) -> list[Sighting]:
        sightings = scanner.scan(self._next_id, final)
        self._next_id += len(sightings)
        if self._receiver:
            return [replace(sighting, receiver=self._receiver) for sighting in sightings]
        return sightings


class _SegmentScanner:
    def __init__(
        self,
        profile: Profile,
        source: str,
        segment: Segment,
        carrier: float | None,
        front_end: FrontEnd,
    ) -> None:
        self.segment = segment
        self._source = source
        self._front_end = front_end
        self._tuning = plan_tuning(profile, source, segment, carrier)
        if segment.sample_rate < (lowest := family_of(profile).min_sample_rate):
            raise RecordingError(
                f"{source} has {format_hertz(segment.sample_rate, 'S/s')}, and {profile.name} "
                f"needs at least {format_hertz(lowest, 'S/s')}. Record faster."
            )
        self._tuner = Tuner(self._tuning) if self._tuning.changes_samples else None
        self._ratio = float(self._tuner.ratio) if self._tuner else 1.0
        self._received = SampleBuffer()
        self._working = SampleBuffer() if self._tuner else self._received
        self._invalid = np.empty(0, np.int64)
        self._before, self._after = profile.context
        self._waiting: list[Span] = []  # for the rest of their context
        self._detector = family_of(profile).detector(
            profile, self._tuning.working_rate, segment.ready_cut
        )

    def append(self, samples: Samples) -> None:
        """NaN and the like become zeros, and are remembered, so they spoil one burst at most."""
        first = self._received.end
        held = self._received.extend(samples.size)
        held[:] = samples
        bits = held.view(np.int32)
        if _peak_bits(bits) > _LARGEST_BITS:
            invalid = np.flatnonzero((bits & _MAGNITUDE_BITS) > _LARGEST_BITS) // 2
            held[invalid] = 0
            recent = self._invalid[self._invalid >= self._received.start]
            self._invalid = np.concatenate([recent, first + invalid])

    def scan(self, first_id: int, final: bool) -> list[Sighting]:
        if self._tuner:
            self._tuner.run(self._received, self._working, final)
        self._waiting += self._detector.scan(self._working, final)
        ready = [
            s for s in self._waiting if final or round(s.start) + self._after <= self._working.end
        ]
        del self._waiting[: len(ready)]
        sightings = [self._cut(span, first_id + index) for index, span in enumerate(ready)]
        needed = min([self._detector.needed_from, *(span.keep_start for span in self._waiting)])
        self._working.discard_before(needed - self._before)
        if self._tuner:
            self._received.discard_before(self._tuner.needed_from(self._working.start))
        return sightings

    def _cut(self, span: Span, burst_id: int) -> Sighting:
        keep_start = max(span.keep_start, 0)
        start, end = max(round(span.start * self._ratio), 0), round(span.end * self._ratio)
        held_end = min(end, round(span.keep_end * self._ratio))
        defect = span.defect
        if self._invalid.size and np.any((self._invalid >= start) & (self._invalid < held_end)):
            defect = "invalid samples"
        first, context = round(span.start), None
        if self._after:
            context = self._working.padded(first - self._before, first + self._after).copy()
        burst = Burst(
            self._working.between(keep_start, span.keep_end).copy(),
            self._tuning.working_rate,
            span.start - keep_start,
            span.noise_power,
            span.receiver_dc,
            self._tuning.carrier,
            _clipped_share(self._received.between(start, held_end).view(np.int32)),
            context,
            self._front_end,
        )
        origin = self.segment.start_offset
        return Sighting(
            burst,
            self._source,
            self.segment,
            burst_id,
            origin + start,
            origin + end,
            defect,
            claimed_id=span.claimed_id,
        )


@kernel
def _peak_bits(bits: NDArray[np.int32]) -> np.int32:
    """Floats order by magnitude as their bits do, with NaN on top, and integers vectorise."""
    peak = np.int32(0)
    for n in range(bits.size):
        peak = max(peak, np.int32(bits[n] & _MAGNITUDE_BITS))
    return peak


@kernel
def _clipped_share(bits: NDArray[np.int32]) -> float:
    """The share of I and Q values piled up at the largest one. No full scale needs to be known."""
    rail = _peak_bits(bits) - (1 << 13)  # within 0.1%
    count = 0
    for n in range(bits.size):
        count += int(np.int32(bits[n] & _MAGNITUDE_BITS) >= rail)
    return count / bits.size if count > 3 else 0.0
