"""Keeping a live source running."""

import logging
import math
import threading
import time
from collections.abc import Iterator

import numpy as np

from gr_fssei.blocks.live.source import LiveSource
from gr_fssei.blocks.tags import Chunk
from gr_fssei.core.errors import RecordingError, SourceLostError

_SILENCE_S = 3.0  # a source that keeps time and gives nothing for this long has died
_RETRY_S = 1.0
_LATE_S = 1.0  # how long after `duration` by the clock its last samples may still come

_log = logging.getLogger(__name__)


class Listener:
    def __init__(
        self,
        source: LiveSource,
        stop: threading.Event,
        duration_s: float | None,
        reopen_for_s: float,
    ) -> None:
        self.source = source
        self.seconds = 0.0
        """Of samples so far."""
        self._stop = stop
        self._duration_s = duration_s or math.inf
        self._reopen_for_s = reopen_for_s

    def chunks(self) -> Iterator[Chunk]:
        """Of the open source, until it ends, its time is up, or `stop` is set.

        A chunk comes at least every `POLL_S` while the source is open, though it may be empty.
        """
        self._heard_at = self._opened_at = time.monotonic()
        self._deadline = self._opened_at + self._duration_s + _LATE_S
        self._lost_at: float | None = None
        try:
            while not self._stop.is_set():
                try:
                    chunks = self._read()
                except SourceLostError as cause:
                    self.source.timeline.restart(self.source.timeline.offset)
                    yield self._nothing()  # which ends the segment, and frees its last burst
                    self._reopen(cause)
                    continue
                for segment, samples in chunks or [self._nothing()]:
                    left = (self._duration_s - self.seconds) * segment.sample_rate
                    if left < samples.size + 0.5:
                        self.seconds = self._duration_s
                        yield segment, samples[: round(left)]
                        return
                    self.seconds += samples.size / segment.sample_rate
                    yield segment, samples
        except EOFError:
            if not self.seconds:
                raise RecordingError(f"{self.source.name} gave no samples.") from None

    def _nothing(self) -> Chunk:
        return self.source.timeline.segment, np.empty(0, np.complex64)

    def _read(self) -> list[Chunk]:
        chunks, now = self.source.read(), time.monotonic()
        if chunks:
            if self._lost_at is not None:
                _log.warning("%s is giving samples.", self.source.name)
            if not self.seconds:
                self._deadline = now + self._duration_s + _LATE_S
            self._heard_at, self._lost_at = now, None
        if now > self._deadline and (self.source.keeps_time or not chunks):
            raise EOFError
        silence_s = now - max(self._heard_at, self._opened_at)
        # A pipe cannot be opened again, so all its time goes to waiting.
        if silence_s > _SILENCE_S + (0 if self.source.keeps_time else self._reopen_for_s):
            raise SourceLostError(f"it has given no samples for {silence_s:.0f} s")
        return chunks

    def _reopen(self, cause: Exception) -> None:
        name, lost_before = self.source.name, self._lost_at is not None
        if self._lost_at is None:
            self._lost_at = time.monotonic()
        give_up_at = self._lost_at + self._reopen_for_s * self.source.keeps_time
        if not lost_before and time.monotonic() < give_up_at:
            _log.warning("%s is lost: %s. Opening it again.", name, cause)
        self.source.close()
        while not self._stop.is_set():
            if time.monotonic() >= min(give_up_at, self._deadline):
                why = str(cause).replace(name, "it", 1).rstrip(".")
                raise SourceLostError(f"{name} is lost for good: {why}.")
            try:
                self.source.open(self._stop)
            except RecordingError as error:
                cause = error
                self._stop.wait(_RETRY_S)
            else:
                self._opened_at = time.monotonic()
                return
