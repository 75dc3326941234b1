"""The whole path in one block."""

from gr_fssei.blocks.defaults import ON_OVERLOAD, SOURCE, Overload, check_choice
from gr_fssei.blocks.parameters import hertz, method_of
from gr_fssei.blocks.stream_block import StreamBlock, given_segment
from gr_fssei.blocks.verdict_block import OUTPUTS, VerdictBlock
from gr_fssei.core.burst import Sighting
from gr_fssei.core.defaults import COMPUTE, FALSE_ACCEPT, Compute
from gr_fssei.core.errors import ErrorHandler
from gr_fssei.gallery.store import Gallery
from gr_fssei.pipeline.alarms import AlarmHandler
from gr_fssei.pipeline.galleries import PathLike
from gr_fssei.pipeline.on_air import make_empty_gallery


class fingerprinter(StreamBlock, VerdictBlock):
    """Names the radio behind each burst.

    Input:
        Complex samples. The tags `rx_time`, `rx_rate` and `rx_freq` are followed.
        command: Dictionaries that enrol, remove or reload.
    Output:
        identity: One dictionary a burst.
        bursts: The same, as a PDU with the burst's samples.
        status: One answer to each command.
        alarms: One dictionary when the spoofing of an address starts, and one when it ends.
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
        model: If the gallery does not exist, an empty one is made for this model.
        show_status: Write a status line a second to standard error.
        pool: Judge each burst with its transmitter's recent ones.
        adapt: Let devices follow their drift, and save it in the gallery.
        receiver: A name for the receiver, as `fssei gallery calibrate` uses.
        stated_receiver: The source's own name for it, which the gallery need not know.
        on_alarm: Called with each alarm as well.
    """

    def __init__(
        self,
        gallery: PathLike,
        sample_rate: float,
        center_frequency: float | None = None,
        false_accept: float = FALSE_ACCEPT,
        compute: Compute = COMPUTE,
        on_overload: Overload = ON_OVERLOAD,
        carrier: float | None = None,
        source: str = SOURCE,
        on_error: ErrorHandler | None = None,
        model: PathLike | None = None,
        show_status: bool = False,
        pool: bool = False,
        adapt: bool = False,
        receiver: str | None = None,
        stated_receiver: str | None = None,
        on_alarm: AlarmHandler | None = None,
    ) -> None:
        given = given_segment(source, sample_rate, center_frequency)
        check_choice("on_overload", on_overload, Overload)
        super().__init__(OUTPUTS, takes_samples=True)
        if model and not Gallery(gallery).exists():
            make_empty_gallery(gallery, method_of(model, compute), given, hertz("carrier", carrier))
        self._open_console(
            gallery,
            on_alarm,
            false_accept=false_accept,
            compute=compute,
            pool=pool,
            adapt=adapt,
            receiver=receiver or None,
        )
        profile = self._console.identifier.profile
        self._watch_input(
            profile,
            source,
            given,
            carrier,
            self._identify,
            on_overload,
            show_status,
            receiver or stated_receiver,
            on_error,
        )

    def _identify(self, sightings: list[Sighting]) -> None:
        identifier = self._console.identifier
        records = self._console.hear(sightings, lambda: identifier.identify(sightings))
        self._watch.meter.count(records)
        self._publish(sightings, records)
