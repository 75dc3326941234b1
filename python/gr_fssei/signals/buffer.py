"""The recent part of a stream, addressed by position in the whole stream."""

import numpy as np

from gr_fssei.core.burst import Samples


class SampleBuffer:
    """Holds the samples from `start` up to `end`."""

    def __init__(self) -> None:
        self._storage = np.empty(0, np.complex64)
        self._origin = 0
        self.start = 0
        self.end = 0

    @property
    def samples(self) -> Samples:
        return self._storage[self.start - self._origin : self.end - self._origin]

    def extend(self, count: int) -> Samples:
        """Add `count` samples, and return them for the caller to fill in."""
        if self.end + count - self._origin > self._storage.size:
            held = self.samples
            # Room for the held part twice keeps the copying linear while a long burst grows.
            if 2 * held.size + count > self._storage.size:
                self._storage = np.empty(3 * held.size + count, np.complex64)
            self._storage[: held.size] = held
            self._origin = self.start
        self.end += count
        return self._storage[self.end - count - self._origin : self.end - self._origin]

    def discard_before(self, position: int) -> None:
        self.start = min(max(self.start, position), self.end)

    def between(self, start: int, end: int) -> Samples:
        """A view of the held samples in a range."""
        return self.samples[max(start - self.start, 0) : max(end - self.start, 0)]

    def padded(self, start: int, end: int) -> Samples:
        """The samples in a range, with zeros where it lies outside the stream."""
        held = self.between(start, end)
        if held.size == end - start:
            return held
        window = np.zeros(end - start, np.complex64)
        lead = max(self.start - start, 0)
        window[lead : lead + held.size] = held
        return window
