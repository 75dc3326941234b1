"""Flowgraphs that several tests share."""

import queue
import threading
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pmt
from gnuradio import blocks, gr

from gr_fssei.blocks import conditioner, encoder, identifier, zscore
from gr_fssei.blocks.messages import from_pmt


class Valve(gr.sync_block):
    """A live source that gives what a test hands it."""

    def __init__(self):
        gr.sync_block.__init__(self, "valve", None, [np.complex64])
        self._waiting, self._rest = queue.SimpleQueue(), []

    def play(self, samples):
        self._waiting.put(samples)

    def end(self):
        self._waiting.put(None)

    def work(self, input_items, output_items):
        if not len(self._rest):
            try:
                self._rest = self._waiting.get(timeout=0.02)
            except queue.Empty:
                return 0
            if self._rest is None:
                return -1
        count = min(len(self._rest), len(output_items[0]))
        output_items[0][:count], self._rest = self._rest[:count], self._rest[count:]
        return count


def wire(source, block):
    flowgraph, sink = gr.top_block(), blocks.message_debug()
    flowgraph.connect(source, block)
    flowgraph.msg_connect(block, "identity", sink, "store")
    return flowgraph, sink


def finish(flowgraph):
    waiter = threading.Thread(target=flowgraph.wait, daemon=True)
    waiter.start()
    waiter.join(60)
    assert not waiter.is_alive(), "the flowgraph hangs"


def messages_from(source, block, chunk=1 << 20):
    flowgraph, sink = wire(source, block)
    flowgraph.start(chunk)
    finish(flowgraph)
    return stored(sink)


def tag(offset, key, value):
    return gr.python_to_tag(
        {"offset": offset, "key": pmt.intern(key), "value": pmt.to_pmt(value), "srcid": pmt.PMT_F}
    )


def stored(sink):
    return [sink.get_message(index) for index in range(sink.num_messages())]


def values(sink):
    return list(map(from_pmt, stored(sink)))


def listen(flowgraph, block, port):
    sink = blocks.message_debug()
    flowgraph.msg_connect(block, port, sink, "store")
    return sink


def later_stages(flowgraph, gallery, *feeders, **options):
    """The four stages after the slicer, wired in order."""
    stages = [stage(gallery) for stage in (conditioner, zscore, encoder)]
    stages.append(identifier(gallery, **options))
    for before, after in [*((feeder, stages[0]) for feeder in feeders), *pairwise(stages)]:
        flowgraph.msg_connect(before, "out", after, "in")
    return stages


@contextmanager
def running(flowgraph):
    flowgraph.start()
    try:
        yield
    finally:
        flowgraph.stop()
        finish(flowgraph)
