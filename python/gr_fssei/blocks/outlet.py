"""A message port that outlives the sample stream.

When a stream ends, the scheduler tells the subscribers of its block that they are done, and only
then calls `stop()`. The last bursts come out of `stop()`, so they need a port on another block.
"""

from typing import Any

import pmt
from gnuradio import gr

from gr_fssei.blocks import lifetime

_SYSTEM = pmt.intern("system")


class Outlet(gr.basic_block):
    def __init__(self, port: str) -> None:
        gr.basic_block.__init__(self, "fssei_outlet", None, None)
        self._port = pmt.intern(port)
        self.message_port_register_out(self._port)
        lifetime.hold(self)

    def start(self) -> bool:
        lifetime.hold(self)
        # A stopped or locked flowgraph left a "done" here that would end this run too.
        while self.nmsgs(_SYSTEM):
            self.delete_head_nowait(_SYSTEM)
        return True

    def stop(self) -> bool:
        lifetime.release(self)
        return True

    def publish(self, message: Any) -> None:
        self.message_port_pub(self._port, message)

    def finish(self) -> None:
        """End this block, and through it its subscribers."""
        self.insert_tail(_SYSTEM, pmt.cons(pmt.intern("done"), pmt.from_long(1)))
