"""What the blocks with message ports have in common."""

from collections.abc import Callable, Iterable
from typing import Any

import pmt
from gnuradio import gr

from gr_fssei.blocks import lifetime
from gr_fssei.blocks.complaints import Complaints
from gr_fssei.blocks.ports import IN, Inlet, Outlet


def _nothing() -> None: ...


class Block(gr.hier_block2):
    def __init__(self, outputs: Iterable[str] = (), takes_samples: bool = False) -> None:
        name = type(self).__name__
        streams = int(takes_samples)
        gr.hier_block2.__init__(
            self,
            f"fssei_{name}",
            gr.io_signature(streams, streams, streams * gr.sizeof_gr_complex),
            gr.io_signature(0, 0, 0),
        )
        self._faults = Complaints(f"Messages that {name} refused")
        self._drops = Complaints(f"Messages that {name} dropped")
        self._inlets: dict[str, Inlet] = {}
        self._outlet = Outlet(self, outputs)
        for port in outputs:
            self.message_port_register_hier_out(port)
            self.msg_connect(self._outlet, port, self, port)
        lifetime.hold(self)

    @property
    def malformed(self) -> int:
        """Messages that were refused. Each was counted, and the block went on."""
        return self._faults.count

    @property
    def dropped(self) -> int:
        """Messages lost because far too many were waiting."""
        return self._drops.count

    def post(self, port: str, message: Any) -> None:
        """Queue a message for an input port, as `_post` does for a plain block."""
        self._inlets[port].insert_tail(IN, message)

    def _listen(
        self,
        port: str,
        take: Callable[[list[Any]], object],
        opened: Callable[[], None] = _nothing,
        closed: Callable[[], None] = _nothing,
    ) -> None:
        inlet = self._inlets[port] = Inlet(self, take, opened, closed, self._faults, self._drops)
        self.message_port_register_hier_in(port)
        self.msg_connect(self, port, inlet, "in")
        # The scheduler runs only what has an edge, and `post` must work with nothing wired.
        inlet.message_port_register_out(pmt.intern("loop"))
        self.msg_connect(inlet, "loop", inlet, "in")

    def _each(self, messages: list[Any], read: Callable[[Any], Any]) -> list[Any]:
        """What `read` makes of each message that it does not refuse."""
        results = []
        for message in messages:
            try:
                results.append(read(message))
            except Exception as error:
                self._faults.add(error)
        return results

    def _finish(self) -> None:
        """The block's main input has ended, and the rest of it follows."""
        self._outlet.finish()
        for inlet in self._inlets.values():
            inlet.end()
