"""A UHD or Soapy radio.

Its driver runs in a process of its own. No Python lies between the radio and the socket that it
fills, and a driver that hangs or crashes when its device goes away can be ended and started again.
"""

import json
import os
import select
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from dataclasses import asdict, dataclass

import zmq

from gr_fssei.blocks.live.frames import FrameReader
from gr_fssei.blocks.live.source import POLL_S, LiveSource
from gr_fssei.blocks.tags import Chunk
from gr_fssei.core.burst import Segment
from gr_fssei.core.errors import RecordingError, SourceLostError
from gr_fssei.core.units import format_hertz
from gr_fssei.recordings.datatypes import RAW_FORMATS

QUEUED_FRAMES = 128  # at each end; beyond them the radio overflows, and says so
_OPENING_S = 180  # a USB radio may first load its FPGA
_CLOSING_S = 3
_DRIVER = "gr_fssei.blocks.live.driver"
_QUIET = {
    "UHD_LOG_CONSOLE_LEVEL": "warning",
    "UHD_LOG_FASTPATH_DISABLE": "1",
    "SOAPY_SDR_LOG_LEVEL": "WARNING",
}


@dataclass(frozen=True, slots=True)
class Settings:
    driver: str
    arguments: str
    sample_rate: float
    center_frequency: float
    gain_db: float | None = None
    antenna: str | None = None
    channel: int = 0
    clock_source: str | None = None
    lo_offset_hz: float = 0


@dataclass(frozen=True, slots=True)
class Readback:
    """What the radio really gives."""

    sample_rate: float
    center_frequency: float
    gain_db: float
    hardware: str


class RadioSource(LiveSource):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, Segment(0, settings.sample_rate, settings.center_frequency))
        self._settings = settings
        self._resources = ExitStack()

    def open(self, stop: threading.Event) -> None:
        with ExitStack() as resources:
            # The folder is private, so no other user can read the samples or send any.
            folder = resources.enter_context(tempfile.TemporaryDirectory(prefix="fssei-"))
            endpoint = f"ipc://{folder}/radio"
            self._driver = subprocess.Popen(
                [sys.executable, "-Pm", _DRIVER, json.dumps(asdict(self._settings)), endpoint],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=_QUIET | os.environ,
                start_new_session=True,  # Ctrl-C is for this process, which then ends that one
            )
            resources.callback(self._end_driver)
            readback = self._await_readback(stop)
            context = zmq.Context()
            resources.callback(context.destroy, 0)
            socket = context.socket(zmq.PULL)
            socket.rcvhwm = QUEUED_FRAMES
            socket.connect(endpoint)
            self._resources = resources.pop_all()
        self._reader = FrameReader(socket, self.timeline, RAW_FORMATS["cf32"])
        rate, frequency = readback.sample_rate, readback.center_frequency
        self.timeline.restart(self.timeline.offset, sample_rate=rate, center_frequency=frequency)
        self.receiver = readback.hardware
        self.description = (
            f"{readback.hardware} gives {format_hertz(rate, 'S/s')} on {format_hertz(frequency)}, "
            f"with a gain of {readback.gain_db:g} dB."
        )

    def read(self) -> list[Chunk]:
        chunks = self._reader.read()
        if not chunks and self._driver.poll() is not None:
            raise SourceLostError(f"its driver ended with status {self._driver.returncode}")
        return chunks

    def close(self) -> None:
        self._resources.close()

    def _await_readback(self, stop: threading.Event) -> Readback:
        assert self._driver.stdout
        deadline = time.monotonic() + _OPENING_S
        while not select.select([self._driver.stdout], [], [], POLL_S)[0]:
            if stop.is_set() or time.monotonic() > deadline:
                raise RecordingError(f"{self.name} did not answer. Try `fssei doctor --radios`.")
        answer = json.loads(self._driver.stdout.readline() or '{"error": "its driver crashed."}')
        if "error" in answer:
            raise RecordingError(f"{self.name} cannot be opened: {answer['error']}")
        return Readback(**answer)

    def _end_driver(self) -> None:
        try:
            self._driver.communicate(timeout=_CLOSING_S)  # it ends when its input does
        except subprocess.TimeoutExpired:
            self._driver.kill()
            self._driver.communicate()
