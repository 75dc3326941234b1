"""Records out over ZeroMQ."""

import json
import re

import zmq

from gr_fssei.blocks import wire
from gr_fssei.blocks.defaults import ENCODING, Encoding, check_choice
from gr_fssei.core.errors import UsageError
from gr_fssei.core.records import Identification

_QUEUED_RECORDS = 10_000  # for each subscriber; a slower one misses records
_LINGER_MS = 1000


def full_endpoint(endpoint: str | int) -> str:
    """A bare port is one on loopback."""
    text = str(endpoint)
    port = re.fullmatch(r"(?:tcp://)?:?(\d+)", text)
    full = f"tcp://127.0.0.1:{port[1]}" if port else text if "://" in text else f"tcp://{text}"
    # ZeroMQ would take a larger number modulo 65,536.
    if (number := re.fullmatch(r"tcp://.*:(\d+)", full)) and not 0 < int(number[1]) < 1 << 16:
        raise UsageError(f"{text} has no valid port. Use one from 1 to 65535.")
    return full


class Publisher:
    """A PUB socket, which never waits for a subscriber. Each record is one frame with no topic."""

    def __init__(self, endpoint: str | int, encoding: Encoding = ENCODING) -> None:
        check_choice("encoding", encoding, Encoding)
        self.sequence = 0
        self._endpoint = full_endpoint(endpoint)
        self._encoding = encoding
        self._bind()

    def open(self) -> None:
        if self._socket.closed:
            self._bind()

    def send(self, record: Identification) -> None:
        number = {"sequence": self.sequence}
        if self._encoding == "json":
            self._socket.send(json.dumps(record.to_dict() | number).encode())
        else:
            self._socket.send(wire.encode(wire.record_fields(record) | number))
        self.sequence += 1

    def close(self) -> None:
        """Gives what is queued a moment to leave."""
        self._context.destroy(_LINGER_MS)

    def _bind(self) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUB)
        self._socket.sndhwm = _QUEUED_RECORDS
        try:
            self._socket.bind(self._endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise UsageError(
                f"ZeroMQ cannot publish on {self._endpoint}: {zmq.strerror(error.errno or 0)}. "
                "Give a free port, such as 5555, or an endpoint, such as tcp://127.0.0.1:5555."
            ) from error
