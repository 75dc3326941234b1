"""Records out over ZeroMQ, as a block."""

from typing import Any

from gr_fssei.blocks.base import Block
from gr_fssei.blocks.defaults import ENCODING, Encoding
from gr_fssei.blocks.messages import from_message
from gr_fssei.blocks.publisher import Publisher


class zmq_publisher(Block):
    """Publishes each record with a sequence number. A slow subscriber never holds it back.

    Input:
        identity: Records from `fingerprinter` or `identifier`.
    Parameters:
        endpoint: A port, which is bound on loopback, or a whole endpoint such as tcp://*:5555.
        encoding: `json`, or `pmt` for the stock ZMQ SUB Message Source.
    """

    def __init__(self, endpoint: str | int, encoding: Encoding = ENCODING) -> None:
        self._publisher = Publisher(endpoint, encoding)
        super().__init__()
        self._listen("identity", self._send, self._publisher.open, self._publisher.close)

    def _send(self, messages: list[Any]) -> None:
        self._each(messages, lambda message: self._publisher.send(from_message(message)))
