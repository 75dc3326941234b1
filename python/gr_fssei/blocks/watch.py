"""From a stream's chunks to its bursts being worked on, for the blocks and the live commands."""

import logging
from collections.abc import Callable

from gr_fssei.blocks.defaults import Overload
from gr_fssei.blocks.meter import Meter
from gr_fssei.blocks.tags import Timeline
from gr_fssei.blocks.ticker import Ticker
from gr_fssei.blocks.worker import Worker
from gr_fssei.core.burst import Samples, Segment, Sighting
from gr_fssei.core.errors import RecordingError
from gr_fssei.core.text import printable
from gr_fssei.signals.finder import BurstFinder

_log = logging.getLogger(__name__)


def warn(error: RecordingError) -> None:
    _log.warning("%s", printable(error))


class Watch:
    """Finds bursts on the caller's thread, and has `process` take them on another."""

    def __init__(
        self,
        finder: BurstFinder,
        timeline: Timeline,
        process: Callable[[list[Sighting]], None],
        on_overload: Overload,
        show_status: bool,
    ) -> None:
        self.timeline = timeline
        self.worker = Worker(process, on_overload)
        self.meter = Meter()
        self._finder = finder
        self._ticker = Ticker(self._show_status) if show_status else None

    def open(self) -> None:
        self.worker.open()
        if self._ticker:
            self.meter.reset()
            self._ticker.start()

    def feed(self, segment: Segment, samples: Samples) -> None:
        if self._ticker:
            self.meter.measure(samples)
        self.worker.put(self._finder.feed(segment, samples))

    def close(self) -> None:
        """Returns once the last burst is done."""
        try:
            self.worker.put(self._finder.finish())
        finally:
            self.worker.close()
            if self._ticker:
                self._ticker.stop()

    def _show_status(self) -> None:
        self.meter.show(self.timeline.overflows, self.worker.received, self.worker.drops.count)
