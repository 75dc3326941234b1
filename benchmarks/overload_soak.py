"""Memory and bookkeeping under lasting overload: `python benchmarks/overload_soak.py [SECONDS]`.

Simulated Wi-Fi frames come back to back, as fast as they can be found, with `on_overload="drop"`.
"""

import logging
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, gr

import gr_fssei
from gr_fssei.blocks import burst_slicer, conditioner, encoder, fingerprinter, identifier, zscore
from gr_fssei.blocks.base import Block
from gr_fssei.learning.demo_fleet import record_demo
from gr_fssei.learning.reception import receive
from gr_fssei.signals.wifi.synthesise import WifiFleet

RATE = 20e6
PATHS = ("fingerprinter", "stages")


class Subscriber(Block):
    def __init__(self) -> None:
        super().__init__()
        self.count = 0
        self._listen("identity", self._take)

    def _take(self, messages: list[Any]) -> None:
        self.count += len(messages)


def wire(flowgraph: gr.top_block, path: str, gallery: Path, **options: Any) -> tuple[Any, Any]:
    """The first and the last block of one of `PATHS`."""
    if path == "fingerprinter":
        return (fingerprinter(gallery, RATE, 2.45e9, **options),) * 2
    stages = [burst_slicer(gallery, RATE, 2.45e9, **options)]
    stages += [stage(gallery) for stage in (conditioner, zscore, encoder, identifier)]
    for before, after in pairwise(stages):
        flowgraph.msg_connect(before, "out", after, "in")
    return stages[0], stages[-1]


def demo_gallery(folder: Path) -> Path:
    gallery = folder / "gallery"
    gr_fssei.enroll(gallery, record_demo(folder, 0).today, labels="folder", profile="wifi")
    return gallery


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def soak(path: str, seconds: float) -> dict[str, float]:
    rng = np.random.default_rng(0)
    air = receive(WifiFleet().draw(1, rng)[0].transmit(200, rng), rng, gap=100).samples
    with tempfile.TemporaryDirectory() as scratch:
        flowgraph, subscriber = gr.top_block(), Subscriber()
        first, last = wire(flowgraph, path, demo_gallery(Path(scratch)), on_overload="drop")
        source = blocks.vector_source_c(air, True)
        flowgraph.connect(source, first)
        flowgraph.msg_connect(last, "identity", subscriber, "identity")
        flowgraph.start()
        readings = []
        for _ in range(100):
            time.sleep(seconds / 100)
            readings.append(resident_mb())
        flowgraph.stop()
        flowgraph.wait()
    return {
        "bursts in": first.found,
        "identified": subscriber.count,
        "dropped": first.dropped,
        "unaccounted for": first.found - subscriber.count - first.dropped,
        "times what it handled": first.found / subscriber.count,
        # The first tenth fills the queues and the bursts that are kept for enrolment.
        "most MB, second tenth": max(readings[10:20]),
        "most MB, last tenth": max(readings[90:]),
        "most MB, whole run": max(readings),
    }


if __name__ == "__main__":
    duration = float(sys.argv[1]) if sys.argv[1:] else 600
    for path in sys.argv[2:] or PATHS:
        with ProcessPoolExecutor(
            1, get_context("spawn"), logging.disable, (logging.WARNING,)
        ) as fresh:
            for name, figure in fresh.submit(soak, path, duration).result().items():
                print(f"{path}, {name}: {figure:,.1f}".removesuffix(".0"), flush=True)
