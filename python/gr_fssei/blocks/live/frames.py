"""The frames of GNU Radio's ZeroMQ stream sinks: samples, after a header if they pass tags."""

import struct
from itertools import groupby

import numpy as np
import zmq

from gr_fssei.blocks import wire
from gr_fssei.blocks.complaints import Complaints
from gr_fssei.blocks.live.source import POLL_S
from gr_fssei.blocks.tags import Chunk, Tag, Timeline
from gr_fssei.core.burst import Samples
from gr_fssei.core.errors import MessageError
from gr_fssei.recordings.datatypes import Datatype
from gr_fssei.recordings.recording import CHUNK_SAMPLES

_HEADER = struct.Struct("=3sQQ")  # the mark, the first sample's offset, and the number of tags
_MARK = struct.pack("=HB", 0x5FF0, 1)
_OFFSET = struct.Struct("=Q")
_MAX_TAGS = 1 << 20  # beyond it, these are samples that happen to begin like the mark
_FRAMES_A_READ = 256


def parse_frame(frame: bytes, datatype: Datatype) -> tuple[int | None, list[Tag], Samples]:
    """The sender's count of the samples before these, where it is given; their tags; and them."""
    first, tags, at = None, [], 0
    if frame.startswith(_MARK) and len(frame) >= _HEADER.size:
        _, offset, count = _HEADER.unpack_from(frame)
        if count < _MAX_TAGS:
            first, at = offset, _HEADER.size
            for _ in range(count):
                key, end = wire.decode(frame, at + _OFFSET.size)
                value, end = wire.decode(frame, end)
                tags.append(Tag(_OFFSET.unpack_from(frame, at)[0] - offset, str(key), value))
                at = wire.decode(frame, end)[1]  # past the tag's source
    if (len(frame) - at) % datatype.sample_bytes:
        raise MessageError("It is no whole number of samples. Check --format.")
    return first, tags, datatype.decode(memoryview(frame)[at:])


class FrameReader:
    """A frame that is missing or malformed is a break in the stream."""

    def __init__(self, socket: zmq.Socket, timeline: Timeline, datatype: Datatype) -> None:
        self.faults = Complaints("Frames refused")
        self._socket, self._timeline, self._datatype = socket, timeline, datatype
        self._expected: int | None = None

    def read(self) -> list[Chunk]:
        chunks: list[Chunk] = []
        wait_ms, first = int(1000 * POLL_S), self._timeline.offset
        for _ in range(_FRAMES_A_READ):
            if self._timeline.offset - first >= CHUNK_SAMPLES or not self._socket.poll(wait_ms):
                break
            wait_ms = 0
            try:
                self._take(self._socket.recv_multipart()[-1], chunks)  # a key may come before it
            except MessageError as error:
                self.faults.add(error)
                self._timeline.restart(self._timeline.offset)
                self._expected = None
        # A sender's frames may be tiny, and each chunk has a fixed cost.
        return [
            (segment, np.concatenate([samples for _, samples in run]))
            for segment, run in groupby(chunks, lambda chunk: chunk[0])
        ]

    def _take(self, frame: bytes, chunks: list[Chunk]) -> None:
        first, tags, samples = parse_frame(frame, self._datatype)
        if first is not None and self._expected is not None and first != self._expected:
            self._timeline.lose(first - self._expected)
        self._expected = None if first is None else first + samples.size
        chunks.extend(self._timeline.cut(samples, tags))
