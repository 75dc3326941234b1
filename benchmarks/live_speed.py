"""The stages, the sinks and the live sources: `python benchmarks/live_speed.py`.

The air is simulated Wi-Fi at 20 MS/s, with 2,000 frames a second. Figures are times real time.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zmq
from gnuradio import blocks, gr

from block_speed import PERIOD, run
from gr_fssei.blocks import burst_sink, zmq_publisher
from gr_fssei.core.burst import Samples
from gr_fssei.learning.reception import receive
from gr_fssei.signals.wifi.synthesise import WifiFleet
from overload_soak import RATE, demo_gallery, wire


def through_blocks(
    air: Samples, loops: int, gallery: Path, path: str, port: str, sink: Callable[[], Any] | None
) -> float:
    def attach(flowgraph: gr.top_block, source: Any) -> Callable[[], int]:
        first, last = wire(flowgraph, path, gallery)
        flowgraph.connect(source, first)
        if sink:
            flowgraph.msg_connect(last, port, sink(), port)
        else:
            flowgraph.msg_connect(last, port, blocks.message_debug(), "store")
        return lambda: last.published

    return run(air, loops, attach)[0]


def through_a_command(air: Samples, loops: int, gallery: Path, over_zeromq: bool) -> float:
    """From its word that it is listening to its summary."""
    endpoint = f"ipc://{gallery.parent}/samples"
    command = [sys.executable, "-m", "gr_fssei", "identify", str(gallery), "--json"]
    command += [f"zmq:{endpoint}" if over_zeromq else "-", "--rate", str(RATE), "--format", "cf32"]
    command += ["--on-overload", "wait", "--reopen-for", "0"]
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with zmq.Context() as context, subprocess.Popen(command, **pipes) as process:
        assert process.stdin and process.stderr
        socket = context.socket(zmq.XPUB)
        socket.sndhwm, socket.xpub_nodrop = 16, 1
        socket.bind(endpoint)
        assert process.stderr.readline().startswith(b"Listening")
        if over_zeromq:
            socket.recv()
        began = time.perf_counter()
        for _ in range(loops):
            for piece in np.array_split(air, air.size // 32768 + 1):
                (socket.send if over_zeromq else process.stdin.write)(piece.tobytes())
        socket.close()
        process.stdin.close()
        summary = next(line for line in process.stderr if b"s of samples" in line)
        seconds = time.perf_counter() - began
        assert summary.startswith(f"{loops * (air.size // PERIOD):,} bursts".encode()), summary
        return seconds


def measure(seconds: float = 5, repeats: int = 5) -> dict[str, float]:
    rng = np.random.default_rng(0)
    frames = WifiFleet().draw(1, rng)[0].transmit(100, rng)
    air = receive(frames, rng, gap=600, period=PERIOD).samples
    loops = max(round(seconds * RATE / air.size), 1)
    with tempfile.TemporaryDirectory() as scratch:
        gallery = demo_gallery(Path(scratch))
        in_blocks = partial(through_blocks, air, loops, gallery)
        in_command = partial(through_a_command, air, loops, gallery)
        publisher = partial(zmq_publisher, f"ipc://{scratch}/records")
        saver = partial(burst_sink, Path(scratch, "saved"), "known,unknown", 100, "rotate")
        works = {
            "fingerprinter": partial(in_blocks, "fingerprinter", "identity", None),
            "the five stages": partial(in_blocks, "stages", "identity", None),
            "with zmq_publisher": partial(in_blocks, "fingerprinter", "identity", publisher),
            "with burst_sink saving all": partial(in_blocks, "fingerprinter", "bursts", saver),
            "identify from standard input": partial(in_command, False),
            "identify from ZeroMQ, as radios come": partial(in_command, True),
        }
        return {
            name: loops * air.size / RATE / statistics.median(work() for _ in range(repeats))
            for name, work in works.items()
        }


if __name__ == "__main__":
    for name, figure in measure().items():
        print(f"{name}: {figure:.3g}")
