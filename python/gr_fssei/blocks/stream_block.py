"""What the blocks that take samples have in common."""

from collections.abc import Callable

from gr_fssei.blocks.base import Block
from gr_fssei.blocks.burst_tap import BurstTap
from gr_fssei.blocks.defaults import Overload
from gr_fssei.blocks.parameters import hertz
from gr_fssei.blocks.tags import Timeline
from gr_fssei.blocks.watch import Watch, warn
from gr_fssei.core.burst import Segment, Sighting
from gr_fssei.core.errors import ErrorHandler
from gr_fssei.pipeline.warming import warm_up
from gr_fssei.recordings.recording import Hints
from gr_fssei.signals.finder import BurstFinder
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.tuner import plan_tuning


def given_segment(source: str, sample_rate: float, center_frequency: float | None) -> Segment:
    hints = Hints(hertz("sample_rate", sample_rate), hertz("center_frequency", center_frequency))
    return Segment(0, hints.rate_of(source, None), hints.frequency_of(source, None))


class StreamBlock(Block):
    def _watch_input(
        self,
        profile: Profile,
        source: str,
        given: Segment,
        carrier: float | None,
        process: Callable[[list[Sighting]], None],
        on_overload: Overload,
        show_status: bool,
        receiver: str | None,
        on_error: ErrorHandler | None = None,
    ) -> None:
        carrier = hertz("carrier", carrier)
        if on_error is None:
            plan_tuning(profile, source, given, carrier)
        finder = BurstFinder(profile, str(source), carrier, on_error or warn, receiver or None)
        self._watch = Watch(finder, Timeline(given), process, on_overload, show_status)
        warm_up(profile)
        self._tap = BurstTap(self, self._watch, self._finish)
        self.connect(self, self._tap)

    @property
    def found(self) -> int:
        """Bursts found so far. In the end each was either published or dropped."""
        return self._watch.worker.received

    @property
    def dropped(self) -> int:
        """Bursts lost to overload. Always 0 with `on_overload="wait"`."""
        return self._watch.worker.drops.count

    @property
    def overflows(self) -> int:
        """Gaps in the input that its tags told of."""
        return self._watch.timeline.overflows

    @property
    def error(self) -> Exception | None:
        """What ended the block early, if anything did."""
        return self._watch.worker.error
