"""The blocks beside GNU Radio's stock Wi-Fi front end: `python benchmarks/block_speed.py`.

The air is simulated: 20 MS/s, with the gallery's 100 devices taking turns.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, gr

from gr_fssei.blocks import fingerprinter
from gr_fssei.blocks.burst_tap import BurstTap
from gr_fssei.blocks.tags import Timeline
from gr_fssei.blocks.watch import Watch
from gr_fssei.core.burst import Samples, Segment
from gr_fssei.learning.reception import receive
from gr_fssei.signals.finder import BurstFinder
from gr_fssei.signals.registry import load_profile
from gr_fssei.signals.wifi.synthesise import WifiFleet
from simulated_fleets import SEED, enrol

RATE = 20e6
PERIOD = 10_000  # 2,000 frames a second

Attach = Callable[[gr.top_block, Any], Callable[[], int]]
"""Connects what is measured to a source, and returns a way to count its bursts afterwards."""


def source_alone(flowgraph: gr.top_block, source: Any) -> Callable[[], int]:
    source.set_log_level("warn")
    source.set_min_output_buffer(1 << 18)
    flowgraph.connect(source, blocks.null_sink(gr.sizeof_gr_complex))
    return lambda: 0


def stock_front_end(flowgraph: gr.top_block, source: Any) -> Callable[[], int]:
    """Lag-16 autocorrelation over the moving power, with a threshold. It does not align."""
    product, ratio = blocks.multiply_conjugate_cc(), blocks.divide_ff()
    flowgraph.connect(source, (product, 0))
    flowgraph.connect(source, blocks.delay(gr.sizeof_gr_complex, 16), (product, 1))
    flowgraph.connect(product, blocks.moving_average_cc(48, 1), blocks.complex_to_mag(), (ratio, 0))
    flowgraph.connect(
        source, blocks.complex_to_mag_squared(), blocks.moving_average_ff(64, 1), (ratio, 1)
    )
    flowgraph.connect(ratio, blocks.threshold_ff(0.5, 0.56), blocks.null_sink(gr.sizeof_float))
    return lambda: 0


def our_front_end(flowgraph: gr.top_block, source: Any) -> Callable[[], int]:
    finder = BurstFinder(load_profile("wifi"), "air")
    watch = Watch(finder, Timeline(Segment(0, RATE)), lambda batch: None, "wait", show_status=False)
    flowgraph.connect(source, BurstTap(None, watch, lambda: None))
    return lambda: watch.worker.received


def whole_block(gallery: Path, **options: Any) -> Attach:
    def attach(flowgraph: gr.top_block, source: Any) -> Callable[[], int]:
        block, sink = (
            fingerprinter(gallery, RATE, 2.45e9, compute="cpu", **options),
            blocks.message_debug(),
        )
        flowgraph.connect(source, block)
        flowgraph.msg_connect(block, "identity", sink, "store")
        return sink.num_messages

    return attach


def run(air: Samples, loops: int, attach: Attach, paced: bool = False) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds and bursts."""
    flowgraph, source = gr.top_block(), blocks.head(gr.sizeof_gr_complex, loops * air.size)
    player = blocks.vector_source_c(air, True)
    player.set_log_level("warn")
    player.set_min_output_buffer(1 << 18)
    chain = (
        [player, blocks.throttle(gr.sizeof_gr_complex, RATE), source] if paced else [player, source]
    )
    if paced:
        chain[1].set_max_noutput_items(8192)
    flowgraph.connect(*chain)
    count = attach(flowgraph, source)
    wall, cpu = time.perf_counter(), time.process_time()
    flowgraph.run()
    return time.perf_counter() - wall, time.process_time() - cpu, count()


def measure(seconds: float = 5, repeats: int = 5, devices: int = 100) -> dict[str, float]:
    rng = np.random.default_rng(SEED)
    radios = WifiFleet().draw(devices, rng)
    air = receive(
        [burst for radio in radios for burst in radio.transmit(2, rng)], rng, gap=0, period=PERIOD
    ).samples
    loops = round(seconds * RATE / air.size)
    samples, frames = loops * air.size, loops * 2 * devices
    with tempfile.TemporaryDirectory() as scratch:
        gallery = Path(scratch) / "gallery"
        enrol(gallery, WifiFleet(), "wifi", radios, rng)
        contenders = (source_alone, stock_front_end, our_front_end, whole_block(gallery))
        rounds = [[run(air, loops, attach) for attach in contenders] for _ in range(repeats)]
        paced = run(air, loops, whole_block(gallery, on_overload="drop"), paced=True)
        source, stock, ours, whole = np.median(rounds, axis=0)
        figures = {
            "stock front end, ns of CPU a sample": 1e9 * (stock[1] - source[1]) / samples,
            "our detect, align and slice, ns of CPU a sample": 1e9
            * (ours[1] - source[1])
            / samples,
            "fingerprinter, ns of CPU a sample": 1e9 * (whole[1] - source[1]) / samples,
            "fingerprinter, times real time": samples / RATE / whole[0],
            "frames sent": frames,
            "frames reported, worst run": min(results[3][2] for results in rounds),
            "frames reported when paced, in drop mode": paced[2],
        }
        for rate_mbps, period in ((54, PERIOD), (6, 41_000)):
            long = (
                WifiFleet(frames=((1500, rate_mbps),)).draw(1, rng)[0].transmit(devices // 2, rng)
            )
            air = receive(long, rng, gap=0, period=period).samples
            loops = max(round(seconds * RATE / air.size), 1)
            wall = statistics.median(
                run(air, loops, whole_block(gallery))[0] for _ in range(repeats)
            )
            label = (
                f"1,500 bytes at {rate_mbps} Mb/s, {RATE / period:.0f} a second, times real time"
            )
            figures[label] = loops * air.size / RATE / wall
    return figures


if __name__ == "__main__":
    for name, figure in measure().items():
        print(f"{name}: {figure:.5g}")
