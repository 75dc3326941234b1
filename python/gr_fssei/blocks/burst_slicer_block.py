"""The first stage: from samples to bursts."""

from gr_fssei.blocks import pdus
from gr_fssei.blocks.defaults import ON_OVERLOAD, SOURCE, Overload
from gr_fssei.blocks.parameters import method_of
from gr_fssei.blocks.stream_block import StreamBlock, given_segment
from gr_fssei.core.burst import Sighting
from gr_fssei.pipeline.galleries import PathLike


class burst_slicer(StreamBlock):
    """Finds and aligns the bursts in a stream. It loads no PyTorch, so a small sensor can run it.

    Input:
        Complex samples. The tags `rx_time`, `rx_rate` and `rx_freq` are followed.
    Output:
        out: One PDU a burst, of the stage `burst`.
    Parameters:
        model: A shipped name, a model's folder or a gallery.
        The rest are as for `fingerprinter`.
    """

    def __init__(
        self,
        model: PathLike,
        sample_rate: float,
        center_frequency: float | None = None,
        on_overload: Overload = ON_OVERLOAD,
        carrier: float | None = None,
        source: str = SOURCE,
        show_status: bool = False,
        receiver: str | None = None,
    ) -> None:
        given = given_segment(source, sample_rate, center_frequency)
        self._method = method_of(model)
        self._carrier_given = bool(carrier)
        self.published = 0
        super().__init__(["out"], takes_samples=True)
        self._watch_input(
            self._method.profile,
            source,
            given,
            carrier,
            self._send,
            on_overload,
            show_status,
            receiver,
        )

    def _send(self, sightings: list[Sighting]) -> None:
        messages = [pdus.sliced(s, self._method, self._carrier_given) for s in sightings]
        self._outlet.publish("out", messages)
        self.published += len(messages)
