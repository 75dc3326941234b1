"""A stream from GNU Radio's ZMQ PUB Sink, or from any publisher of raw samples."""

import threading

import zmq

from gr_fssei.blocks.live.frames import FrameReader
from gr_fssei.blocks.live.source import LiveSource
from gr_fssei.blocks.publisher import full_endpoint
from gr_fssei.blocks.tags import Chunk
from gr_fssei.core.burst import Segment
from gr_fssei.core.errors import RecordingError, SourceLostError
from gr_fssei.recordings.datatypes import Datatype

_MAX_FRAME_BYTES = 64 << 20


class ZmqSource(LiveSource):
    def __init__(self, name: str, endpoint: str, given: Segment, datatype: Datatype) -> None:
        super().__init__(name, given)
        self._endpoint = full_endpoint(endpoint)
        self._datatype = datatype

    def open(self, stop: threading.Event) -> None:
        self._context = zmq.Context()
        socket = self._context.socket(zmq.SUB)
        socket.maxmsgsize = _MAX_FRAME_BYTES
        socket.subscribe(b"")
        self._disconnections = socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._reader = FrameReader(socket, self.timeline, self._datatype)
        try:
            socket.connect(self._endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise RecordingError(
                f"{self.name} cannot be opened: {zmq.strerror(error.errno or 0)}. "
                "Write it as zmq:tcp://127.0.0.1:5555."
            ) from error

    def read(self) -> list[Chunk]:
        gone = self._disconnections.poll(0)
        chunks = self._reader.read()
        if gone and not chunks:  # all that it sent before is taken
            raise SourceLostError("its publisher has gone")
        return chunks

    def close(self) -> None:
        self._reader.faults.show()
        self._context.destroy(0)
