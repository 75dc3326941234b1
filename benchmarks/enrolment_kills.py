"""Killing a process while it enrols: `python benchmarks/enrolment_kills.py [KILLS]`.

A process enrols simulated radios one after another, through a flowgraph's `command` port or with
`fssei enroll`, and gets SIGKILL at a random moment. The next one takes the gallery as it was left.
"""

import contextlib
import io
import multiprocessing
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
from gnuradio import blocks, gr

import gr_fssei
from gr_fssei.blocks import fingerprinter
from gr_fssei.blocks.messages import from_pmt, to_pmt
from gr_fssei.cli.app import run
from gr_fssei.core.burst import Samples
from gr_fssei.learning.reception import receive
from gr_fssei.signals.wifi.synthesise import WifiFleet
from overload_soak import RATE, demo_gallery

SHOTS = 10
_DEVICES_A_RUN = 60
_LONGEST_RUN_S = 0.15


def air_of(devices: int, rng: np.random.Generator) -> Samples:
    bursts = [b for radio in WifiFleet().draw(devices, rng) for b in radio.transmit(SHOTS, rng)]
    return receive(bursts, rng, gap=600).samples


def by_command_port(gallery: Path, turn: int) -> Iterator[str]:
    """Each name, once its enrolment is acknowledged."""
    air = air_of(_DEVICES_A_RUN, np.random.default_rng([1, turn]))
    source = blocks.vector_source_c(np.pad(air, (0, 50_000)), True)
    flowgraph, block, status = gr.top_block(), fingerprinter(gallery, RATE), blocks.message_debug()
    # The stream stays open on a trickle of zeros, once the air has gone by.
    trickle = blocks.throttle(gr.sizeof_gr_complex, 1e5)
    both = blocks.stream_mux(gr.sizeof_gr_complex, [air.size + 50_000, 1 << 30])
    flowgraph.connect(source, (both, 0), block)
    flowgraph.connect(blocks.null_source(gr.sizeof_gr_complex), trickle, (both, 1))
    flowgraph.msg_connect(block, "status", status, "store")
    flowgraph.start()
    while block.published < _DEVICES_A_RUN * SHOTS:
        time.sleep(0.01)
    for device in range(_DEVICES_A_RUN):
        ids = list(range(device * SHOTS, (device + 1) * SHOTS))
        command = {"command": "enroll", "device": f"port {turn} {device}", "burst_ids": ids}
        block.post("command", to_pmt(command))
    for answered in count():
        while status.num_messages() <= answered:
            time.sleep(0.0005)
        answer = from_pmt(status.get_message(answered))
        assert answer["ok"], answer
        yield answer["device"]


def by_command_line(gallery: Path, turn: int) -> Iterator[str]:
    rng, capture = np.random.default_rng([2, turn]), gallery.with_name("x_2450M_20000k.cf32")
    for device in count():
        air_of(1, rng).tofile(capture)
        with contextlib.redirect_stdout(io.StringIO()):
            name = f"line {turn} {device}"
            assert run(["enroll", str(gallery), str(capture), "--name", name]) == 0
        yield name


Way = Callable[[Path, int], Iterator[str]]


def victim(way: Way, gallery: Path, turn: int, pipe: Connection) -> None:
    for name in way(gallery, turn):
        pipe.send(name)


def kill_once(way: Way, gallery: Path, turn: int, delay_s: float) -> set[str]:
    """The names that were acknowledged."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["gr_fssei.model.runtime", "gr_fssei.pipeline.on_air"])
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=victim, args=(way, gallery, turn, writer))
    process.start()
    writer.close()
    names = {reader.recv()}
    time.sleep(delay_s)
    process.kill()
    process.join()
    assert process.exitcode == -9
    with contextlib.suppress(EOFError):
        while True:
            names.add(reader.recv())
    return names


def measure(way: Way, kills: int) -> Counter[str]:
    rng, tally, acknowledged = np.random.default_rng(0), Counter[str](), set[str]()
    with tempfile.TemporaryDirectory() as scratch:
        gallery = demo_gallery(Path(scratch))
        for turn in range(kills):
            acknowledged |= kill_once(way, gallery, turn, rng.uniform(0, _LONGEST_RUN_S))
            tally["kills"] += 1
            tally["kills within a write"] += Path(f"{gallery}-journal").exists()
            kept = {device.name: device.bursts for device in gr_fssei.Gallery(gallery).devices()}
            with contextlib.closing(sqlite3.connect(gallery)) as database:
                tally["damaged"] += database.execute("PRAGMA integrity_check").fetchone() != ("ok",)
                rows = database.execute("SELECT count(*) FROM bursts").fetchone()[0]
                bare = database.execute("SELECT 1 FROM devices WHERE prototype IS NULL").fetchall()
            whole = set(kept.values()) == {SHOTS} and rows == SHOTS * len(kept) and not bare
            tally["half enrolled"] += not whole
            tally["lost"] += len(acknowledged - kept.keys())
    tally["acknowledged"] = len(acknowledged)
    return tally


if __name__ == "__main__":
    for way in (by_command_port, by_command_line):
        print(
            way.__name__, dict(measure(way, int(sys.argv[1]) if sys.argv[1:] else 100)), flush=True
        )
