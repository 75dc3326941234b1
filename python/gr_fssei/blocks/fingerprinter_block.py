"""The whole path in one block."""

import logging

from gnuradio import gr

from gr_fssei.blocks.burst_tap import BurstTap
from gr_fssei.blocks.messages import to_message
from gr_fssei.blocks.outlet import Outlet
from gr_fssei.blocks.worker import Overload, Worker
from gr_fssei.core.burst import Segment, Sighting
from gr_fssei.core.defaults import COMPUTE, FALSE_ACCEPT, Compute
from gr_fssei.core.errors import ErrorHandler, RecordingError
from gr_fssei.pipeline.galleries import PathLike
from gr_fssei.pipeline.identification import Identifier
from gr_fssei.recordings.recording import Hints
from gr_fssei.signals.finder import BurstFinder
from gr_fssei.signals.tuner import plan_tuning

_log = logging.getLogger(__name__)


def _warn(error: RecordingError) -> None:
    _log.warning("%s", error)


class fingerprinter(gr.hier_block2):
    """Names the radio behind each burst.

    Input:
        Complex samples. The tags `rx_time`, `rx_rate` and `rx_freq` are followed.
    Output:
        One PMT dictionary a burst, from the message port `identity`.
    Parameters:
        gallery: The file that `fssei enroll` made. Changes to it are picked up while running.
        sample_rate: Of the input, in samples a second.
        center_frequency: The input's tuning in Hz. None takes it to be on the carrier.
        false_accept: The share of strangers' bursts that may get a name.
        compute: Where the encoder runs: auto, cpu or cuda.
        on_overload: `wait` holds the source back and loses nothing. `drop` suits a live radio:
            it never holds the source back, and counts what it drops in `dropped`.
        carrier: The signal's nominal carrier in Hz, if it is not the gallery's.
        source: What the records give as their source.
        on_error: Told of a tuning that cannot hold the signal, which is then skipped. By default a
            warning is logged, and such a tuning in the parameters is refused at once.
    """

    def __init__(
        self,
        gallery: PathLike,
        sample_rate: float,
        center_frequency: float | None = None,
        false_accept: float = FALSE_ACCEPT,
        compute: Compute = COMPUTE,
        on_overload: Overload = "wait",
        carrier: float | None = None,
        source: str = "stream",
        on_error: ErrorHandler | None = None,
    ) -> None:
        gr.hier_block2.__init__(
            self,
            "fssei_fingerprinter",
            gr.io_signature(1, 1, gr.sizeof_gr_complex),
            gr.io_signature(0, 0, 0),
        )
        hints = Hints(sample_rate, center_frequency)
        given = Segment(0, hints.rate_of(source, None), hints.frequency_of(source, None))
        self.published = 0
        self._identifier = Identifier(gallery, false_accept, compute)
        if on_error is None:
            plan_tuning(self._identifier.profile, source, given, carrier)
        self._identifier.warm_up()

        self._outlet = Outlet("identity")
        self._worker = Worker(self._identify, self._outlet.finish, on_overload)
        finder = BurstFinder(self._identifier.profile, source, carrier, on_error or _warn)
        self._tap = BurstTap(finder, given, self._worker)
        self.message_port_register_hier_out("identity")
        self.connect(self, self._tap)
        self.msg_connect(self._outlet, "identity", self, "identity")

    @property
    def dropped(self) -> int:
        """Bursts lost to overload. Always 0 with `on_overload="wait"`."""
        return self._worker.dropped

    @property
    def error(self) -> Exception | None:
        """What ended the block early, if anything did."""
        return self._worker.error

    def _identify(self, sightings: list[Sighting]) -> None:
        for record in self._identifier.identify(sightings):
            self._outlet.publish(to_message(record))
        self.published += len(sightings)
