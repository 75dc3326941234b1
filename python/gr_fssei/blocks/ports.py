"""Message ports that lose nothing at the end, and let no queue grow without bound.

The scheduler tells a block's subscribers that they are done before it calls the block's `stop()`,
and a subscriber ends at the first such word. So each input is a block of its own, which serves on
in `stop()`, and the outputs are another, which ends when it is told to.
"""

import threading
import time
from collections.abc import Callable, Iterable
from typing import Any
from weakref import WeakValueDictionary

import pmt
from gnuradio import gr

from gr_fssei.blocks import lifetime
from gr_fssei.blocks.complaints import Complaints
from gr_fssei.blocks.worker import BATCH_BURSTS

# A block of ours waits while this much lies before another of ours.
_ROOM = 256
_ROOM_BYTES = 32 << 20
# No other block can be made to wait, so beyond this its messages are dropped.
_MAX_BACKLOG_BYTES = 256 << 20
_METADATA_BYTES = 16 << 10
_POLL_S = 0.002

IN = pmt.intern("in")
_SYSTEM = pmt.intern("system")

_inlets: "WeakValueDictionary[str, Inlet]" = WeakValueDictionary()
_outlets: set["Outlet"] = set()
"""Those that the scheduler runs."""
_ending = threading.Lock()


def _bytes_of(message: Any) -> int:
    return _METADATA_BYTES + (8 * pmt.length(pmt.cdr(message)) if pmt.is_pdu(message) else 0)


class _Part(gr.basic_block):
    def __init__(self, name: str, whole: object) -> None:
        gr.basic_block.__init__(self, name, None, None)
        self._whole = whole

    def start(self) -> bool:
        lifetime.hold(self)
        # A stopped or locked flowgraph left a "done" here that would end this run too.
        while self.nmsgs(_SYSTEM):
            self.delete_head_nowait(_SYSTEM)
        return True

    def stop(self) -> bool:
        lifetime.release(self, self._whole)
        return True

    def end(self) -> None:
        """The scheduler then ends this block, and its subscribers."""
        self.insert_tail(_SYSTEM, pmt.cons(pmt.intern("done"), pmt.from_long(1)))


class Inlet(_Part):
    """Hands on whatever is waiting as one batch."""

    def __init__(
        self,
        whole: object,
        take: Callable[[list[Any]], object],
        opened: Callable[[], None],
        closed: Callable[[], None],
        faults: Complaints,
        drops: Complaints,
    ) -> None:
        super().__init__("fssei_inlet", whole)
        self.serving = False
        self._take, self._opened, self._closed = take, opened, closed
        self._faults, self._drops = faults, drops
        self._usual_bytes = float(_METADATA_BYTES)
        self.message_port_register_in(IN)
        self.set_msg_handler(IN, self.receive)
        _inlets[self.symbol_name()] = self

    def start(self) -> bool:
        self.serving = True
        self._guarded(self._opened)
        return super().start()

    def receive(self, message: Any) -> None:
        self._usual_bytes += (_bytes_of(message) - self._usual_bytes) / 16
        batch = [message]
        excess = self.nmsgs(IN) - int(_MAX_BACKLOG_BYTES / self._usual_bytes)
        if excess > 0 and self.nmsgs(IN) > _ROOM * len(self._feeders()):
            for _ in range(excess):
                self.delete_head_nowait(IN)
            self._drops.add("Too many are waiting.", excess)
        batch += [self.delete_head_nowait(IN) for _ in range(min(self.nmsgs(IN), BATCH_BURSTS - 1))]
        self._guarded(lambda: self._take(batch))

    def stop(self) -> bool:
        while any(feeder.publishing for feeder in self._feeders()) or self.nmsgs(IN):
            if self.nmsgs(IN):
                self.receive(self.delete_head_nowait(IN))
            else:
                time.sleep(_POLL_S)
        self.serving = False
        self._guarded(self._closed)
        self._faults.show()
        self._drops.show()
        return super().stop()

    def _feeders(self) -> list["Outlet"]:
        return [outlet for outlet in _outlets.copy() if self.symbol_name() in outlet.subscribers]

    def _guarded(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:  # one that escaped would hang the flowgraph's `wait()`
            self._faults.add(error)


class Outlet(_Part):
    def __init__(self, whole: object, ports: Iterable[str]) -> None:
        super().__init__("fssei_outlet", whole)
        self.publishing = False
        self.subscribers: set[str] = set()
        self._ports = {port: pmt.intern(port) for port in ports}
        self._listeners: dict[str, list[str]] = {port: [] for port in ports}
        self._stopped = False
        for symbol in self._ports.values():
            self.message_port_register_out(symbol)

    def start(self) -> bool:
        for port, symbol in self._ports.items():
            targets = self.message_subscribers(symbol)
            self._listeners[port] = [
                pmt.symbol_to_string(pmt.car(pmt.nth(n, targets)))
                for n in range(pmt.length(targets))
            ]
        self.subscribers = {name for names in self._listeners.values() for name in names}
        self.publishing, self._stopped = True, False
        _outlets.add(self)
        return super().start()

    def stop(self) -> bool:
        with _ending:
            self._stopped = True
            self._forget_if_over()
        return super().stop()

    def is_heard(self, port: str) -> bool:
        return bool(self._listeners[port])

    def publish(self, port: str, messages: list[Any]) -> None:
        if not messages:
            return
        room = min(_ROOM_BYTES // max(map(_bytes_of, messages)), _ROOM - len(messages))
        for inlet in _inlets_among(self._listeners[port]):
            while inlet.serving and inlet.nmsgs(IN) > max(room, 0):
                time.sleep(_POLL_S)
        for message in messages:
            self.message_port_pub(self._ports[port], message)

    def finish(self) -> None:
        """Nothing more will come. A subscriber ends when that is so of all our blocks before it."""
        with _ending:
            self.publishing = False
            for inlet in _inlets_among(self.subscribers):
                inlet.end()
            outlets = _outlets.copy()
            in_use = {name for o in outlets if o.publishing for name in o.subscribers}
            for outlet in outlets:
                if not outlet.publishing and not outlet.subscribers & in_use:
                    outlet.end()
            self._forget_if_over()

    def _forget_if_over(self) -> None:
        if self._stopped and not self.publishing:
            _outlets.discard(self)


def _inlets_among(names: Iterable[str]) -> list[Inlet]:
    return [inlet for name in names if (inlet := _inlets.get(name)) is not None]
