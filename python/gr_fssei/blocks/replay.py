"""Recordings sent through a real flowgraph, with the results read back from its messages."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pmt
from gnuradio import blocks, gr

from gr_fssei.blocks.fingerprinter_block import fingerprinter
from gr_fssei.blocks.messages import from_message
from gr_fssei.blocks.sigmf_source_block import sigmf_source
from gr_fssei.core.errors import ErrorHandler, RecordingError, raise_error
from gr_fssei.core.records import Identification
from gr_fssei.pipeline.galleries import PathLike
from gr_fssei.recordings.recording import Recording

_MAX_UNREAD = 2048
_PACE_S = 0.005


class _Inbox(gr.basic_block):
    def __init__(self) -> None:
        gr.basic_block.__init__(self, "fssei_inbox", None, None)
        self.messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.take)

    def take(self, message: Any) -> None:
        self.messages.put(message)


class _PatientSource(sigmf_source):
    """Message queues have no bound, so the source itself waits for a slow reader."""

    def __init__(self, recording: Recording, unread: Callable[[], int]) -> None:
        super().__init__(recording)
        self._unread = unread

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        if self._unread() > _MAX_UNREAD:
            time.sleep(_PACE_S)
            return 0
        return super().work(input_items, output_items)


def replay(
    gallery: PathLike,
    recordings: Iterable[Recording],
    *,
    realtime: bool = False,
    carrier: float | None = None,
    on_error: ErrorHandler = raise_error,
    **options: Any,
) -> Iterator[Identification]:
    """The same records as `identify` gives, by way of the `fingerprinter` block and its options."""
    for recording in recordings:
        problems: list[RecordingError] = []
        block = fingerprinter(
            gallery,
            recording.segments[0].sample_rate,
            carrier=carrier,
            source=recording.name,
            on_error=problems.append,
            stated_receiver=recording.receiver,
            **options,
        )
        yield from _run(recording, block, realtime)
        for problem in problems:
            on_error(problem)


def _run(recording: Recording, block: fingerprinter, realtime: bool) -> Iterator[Identification]:
    taken = 0
    source, inbox = _PatientSource(recording, lambda: block.published - taken), _Inbox()
    chain: list[Any] = [source, block]
    if realtime:
        chain.insert(1, blocks.throttle(gr.sizeof_gr_complex, source.sample_rate))
        chain[1].set_max_noutput_items(max(int(_PACE_S * source.sample_rate), 1))
    flowgraph = gr.top_block("fssei_replay")
    flowgraph.connect(*chain)
    flowgraph.msg_connect(block, "identity", inbox, "in")

    def wait() -> None:
        flowgraph.wait()
        inbox.messages.put(None)

    flowgraph.start()
    waiter = threading.Thread(target=wait, daemon=True)
    waiter.start()
    try:
        while (message := inbox.messages.get()) is not None:
            taken += 1
            yield from_message(message)
    finally:
        flowgraph.stop()
        waiter.join()
    if error := block.error or source.error:
        raise error
