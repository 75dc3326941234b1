"""The commands on standard input and on ZeroMQ."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import sigmf
import zmq

import gr_fssei
from air import NAMES, assert_same_records
from gr_fssei.blocks import wire
from gr_fssei.blocks.publisher import Publisher, full_endpoint
from gr_fssei.learning.reception import receive
from support import PATIENCE_S, free_port, launch, until

WIFI = ("--rate", "20M", "--freq", "2.45G")
STATUS = r"\d+\.\d+ MS/s  noise (\S+) dBFS  clipped \S+%  bursts \d+  .*dropped \d+  overflows \d+"


@pytest.fixture
def piped(fssei, monkeypatch, tmp_path):
    """Runs a command with `cat` of some bytes on its standard input."""

    def command(data, *arguments):
        (tmp_path / "piped").write_bytes(bytes(data))
        with subprocess.Popen(["cat", tmp_path / "piped"], stdout=subprocess.PIPE) as cat:
            monkeypatch.setattr(sys, "stdin", cat.stdout)
            return fssei(*arguments)

    return command


@contextmanager
def socket_of(kind):
    with zmq.Context() as context, context.socket(kind) as socket:
        socket.linger, socket.rcvtimeo = 0, 1000 * PATIENCE_S
        yield socket


@contextmanager
def publishing(port):
    """A publisher, once it has a subscriber."""
    with socket_of(zmq.XPUB) as socket:
        socket.bind(f"tcp://127.0.0.1:{port}")
        socket.recv()
        yield socket


def frame(offset, samples, **tags):
    marks = [
        offset.to_bytes(8, "little") + b"".join(map(wire.encode, (*tag, False)))
        for tag in tags.items()
    ]
    counts = offset.to_bytes(8, "little") + len(marks).to_bytes(8, "little")
    return b"".join([b"\xf0\x5f\x01", counts, *marks, samples.tobytes()])


def test_a_pipe_gives_what_the_file_gives(scene, piped, fssei, tmp_path):
    scale = 100 / np.abs(scene.air.samples.view(np.float32)).max()
    data = np.rint(127.5 + scale * scene.air.samples.view(np.float32)).astype(np.uint8)
    (tmp_path / "x.cu8").write_bytes(data)
    given = ("--rate", scene.fleet.sample_rate, "--freq", scene.fleet.carrier, "--json")
    for verb, more in (("identify", [scene.gallery]), ("detect", ["--profile", scene.profile])):
        live = piped(data, verb, *more, "-", "--format", "cu8", *given)
        expected = fssei(verb, *more, tmp_path / "x.cu8", *given).records
        assert len(expected) == 12 and "12 bursts" in live.err and "0 dropped" in live.err
        expected = [record | {"source": "stdin"} for record in expected]
        if verb == "identify":
            assert_same_records(live.records, expected)
        else:
            assert live.records == expected


def test_a_fast_pipe_loses_nothing_and_duration_counts_its_samples(wifi, piped):
    command = ("identify", wifi.gallery, "-", "--format", "cf32", *WIFI, "--json")
    seconds = 150 * wifi.air.samples.size / 20e6
    outcome = piped(np.tile(wifi.air.samples, 160).data, *command, "--duration", seconds)
    assert len(outcome.records) == 1800


def test_enrol_from_a_pipe(scene, piped, rng, tmp_path):
    gallery, fleet = tmp_path / "g", scene.fleet
    given = ("--rate", fleet.sample_rate, "--freq", fleet.carrier, "--format", "cf32", "--json")
    first = receive(scene.radios[0].transmit(14, rng), rng, gap=fleet.gap).samples
    command = ("enroll", gallery, "-", *given, "--profile", scene.profile, "--name")
    assert piped(first.data, *command, "alpha", "--count", 10).records[0]["taken"] == 10
    mixed = np.concatenate(
        [first, receive(scene.radios[1].transmit(9, rng), rng, gap=fleet.gap).samples]
    )
    (report,) = piped(mixed.data, *command, "bravo").records
    assert 9 <= report["taken"] <= 11 and report["left_out"]["of another device"] >= 12
    records = gr_fssei.identify(gallery, scene.tomorrow)
    assert [record.nearest for record in records][:2] == NAMES[:2]
    quiet = piped(first[:300].data, *command, "nobody")
    assert quiet.status == 2 and "No burst of nobody" in quiet.err


@pytest.mark.parametrize("store", ["cf32", "cs16"])
def test_record_from_a_pipe(piped, rng, tmp_path, store):
    codes = rng.integers(0, 256, 200_001, np.uint8)
    command = ("record", "-", "--out", tmp_path / "r", "--format", "cu8", *WIFI, "--store", store)
    assert piped(codes, *command).status == 0
    saved = sigmf.fromfile(tmp_path / "r.sigmf-meta")
    saved.validate()
    assert saved.get_captures() == [{"core:sample_start": 0, "core:frequency": 2.45e9}]
    np.testing.assert_array_equal(saved.read_samples().view(np.float32), (codes[:-1] - 127.5) / 128)
    assert "already exists" in piped(codes, *command).error


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_with_its_last_burst_and_a_summary(wifi, number):
    with launch("identify", wifi.gallery, "-", "--format", "cf32", *WIFI, "--json") as run:
        run.says("Listening")
        data = wifi.air.samples[: wifi.air.ends[-1]].tobytes()
        for part in (data[:1003], data[1003:]):  # a read may end within a sample
            run.popen.stdin.write(part)
            run.popen.stdin.flush()
            run.says("MS/s", times=run.err.count("MS/s") + 1)
        run.until(lambda: len(run.records) >= 10)
        floors = [float(floor) for floor in re.findall(STATUS, run.err) if floor != "-"]
        assert floors and floors[-1] == pytest.approx(-50.5, abs=2)
        assert run.stop(number) == 0
        assert len(run.records) == 12 and run.err.splitlines()[-1].startswith("12 bursts: ")


def test_a_zeromq_stream_is_followed_through_gaps_retunes_and_a_restart(wifi):
    port, air = free_port(), wifi.air
    cut, resume = int(air.starts[2] + 100), int(air.starts[3] + 100)
    with launch("identify", wifi.gallery, f"zmq:{port}", *WIFI, "--json") as run:
        with publishing(port) as socket:
            socket.send(frame(0, air.samples[:cut], rx_time=(np.uint64(50), 0.0)))
            socket.send(frame(resume, air.samples[resume:]))  # these two halves would make a frame
            socket.send(b"odd")
            socket.send_multipart([b"key", frame(0, air.samples, rx_freq=2.412e9)])
            run.until(lambda: len(run.records) >= 20)
        run.says("is lost")
        with publishing(port) as socket:
            socket.send(air.samples.tobytes())
            run.until(lambda: len(run.records) >= 32)
        assert run.stop() == 0
        records = run.records
        assert "Frames refused (1 so far)" in run.err and "1 overflow," in run.err
    assert [record["burst_id"] for record in records] == list(range(len(records)))
    assert not any(r["start_offset"] < cut < r["end_offset"] and not r["reason"] for r in records)
    later = next(record for record in records if record["start_offset"] > cut)
    assert later["rx_time"] == pytest.approx(50 + air.starts[4] / 20e6, abs=5e-6)
    assert [record["center_frequency"] for record in records[-25:-23]] == [2.45e9, 2.412e9]


def test_the_stock_pub_sink_is_recorded_with_its_tags(wifi, tmp_path):
    zeromq = pytest.importorskip("gnuradio.zeromq")
    from gnuradio import gr

    from flowgraphs import running
    from gr_fssei.blocks import sigmf_source

    endpoint, flowgraph = f"tcp://127.0.0.1:{free_port()}", gr.top_block()
    sink = zeromq.pub_sink(8, 1, endpoint, pass_tags=True)
    flowgraph.connect(sigmf_source(wifi.tomorrow, repeat=True), sink)
    options = ("--out", tmp_path / "r", "--rate", "1M", "--duration", 0.1)
    with running(flowgraph), launch("record", f"zmq:{endpoint}", *options) as run:
        assert run.wait() == 0
    # The first samples may come before any tag, and so at the rate that was given.
    records = list(
        gr_fssei.detect(max(tmp_path.glob("r*-data"), key=lambda p: p.stat().st_size), "wifi")
    )
    assert len(records) > 50
    assert {(record.sample_rate, record.center_frequency) for record in records} == {(20e6, 2.45e9)}


def test_a_source_that_stays_dead_ends_the_run_with_a_failure(wifi):
    port = free_port()
    with launch("detect", f"zmq:{port}", "--profile", "wifi", *WIFI, "--reopen-for", 0.5) as run:
        with publishing(port) as socket:
            socket.send(wifi.air.samples.tobytes())
            run.until(lambda: run.out)
        assert run.wait() == 1
        assert "12 bursts" in run.err and "lost for good" in run.err.splitlines()[-1]


def test_bad_usage_gets_one_line_that_names_the_cause(wifi, fssei, piped, tmp_path):
    identify, pipe = ("identify", wifi.gallery), ("-", "--format", "cf32", *WIFI)
    for cause, command in {
        "does not say its sample rate": (*identify, "-", "--format", "cu8"),
        "does not say its sample format": (*identify, "-", *WIFI),
        "cannot hold the signal": (*identify, "-", "--format", "cu8", "--rate", "1M"),
        "by itself": (*identify, "-", wifi.tomorrow),
        "is no radio": (*identify, *pipe, "--gain", 3),
        "--lo-offset is for a live": (*identify, wifi.tomorrow, "--lo-offset", "1M"),
        "--save-bursts is for a live": (*identify, wifi.tomorrow, "--save-bursts", tmp_path),
        "are for files": (*identify, *pipe, "--annotate", tmp_path),
        "in seconds": (*identify, *pipe, "--duration", "nan"),
        "verdict to save": (*identify, *pipe, "--save-bursts", tmp_path, "--save-verdicts", "x"),
        "cannot be opened": (*identify, "zmq:nonsense://", *WIFI),
        "cannot publish": (*identify, wifi.tomorrow, "--zmq", "nonsense://"),
        "no valid port": (*identify, wifi.tomorrow, "--zmq", "70000"),
        "has no labels": ("enroll", wifi.gallery, *pipe, "--labels", "folder"),
        "folder exists": ("enroll", tmp_path / "no" / "g", *pipe, "--name", "a", "--model", "wifi"),
        "not a live source": ("record", wifi.tomorrow, "--out", tmp_path / "r"),
        "folder that exists": ("record", *pipe, "--out", tmp_path / "no" / "r"),
    }.items():
        assert cause in piped(b"", *command).error
    empty = piped(b"", *identify, *pipe)
    assert empty.status == 2 and empty.err.endswith("error: stdin gave no samples.\n")


def test_records_go_out_over_zeromq_in_sequence(wifi):
    port = free_port()
    command = ("identify", wifi.gallery, "-", "--format", "cf32", *WIFI, "--json", "--zmq", port)
    with socket_of(zmq.SUB) as socket, launch(*command) as run:
        socket.subscribe(b"")
        socket.connect(f"tcp://127.0.0.1:{port}")
        run.says("MS/s")
        run.popen.communicate(wifi.air.samples.tobytes(), PATIENCE_S)
        assert len(run.records) == 12
        for sequence, record in enumerate(run.records):
            assert json.loads(socket.recv()) == record | {"sequence": sequence}


@pytest.mark.parametrize("endpoint", [5555, ":5555", "tcp://:5555", "127.0.0.1:5555"])
def test_a_bare_port_is_on_loopback(endpoint):
    assert full_endpoint(endpoint) == "tcp://127.0.0.1:5555"


def test_a_subscriber_that_never_reads_stalls_nothing(wifi):
    record, port = wifi.identify(wifi.air.samples)[0], free_port()
    publisher = Publisher(port)
    with socket_of(zmq.SUB) as socket:
        socket.rcvhwm, socket.rcvbuf = 1, 4096
        socket.subscribe(b"")
        socket.connect(f"tcp://127.0.0.1:{port}")
        until(lambda: publisher.send(record) or socket.poll(10))
        for _ in range(40_000):
            publisher.send(record)
        received = sum(1 for _ in iter(lambda: socket.poll(500) and socket.recv(), 0))
        publisher.close()
    assert 0 < received < 40_000


def test_the_stock_sub_block_reads_the_publisher_block(wifi):
    zeromq = pytest.importorskip("gnuradio.zeromq")
    from gnuradio import gr

    from flowgraphs import listen, running, stored, values
    from gr_fssei.blocks import zmq_publisher
    from gr_fssei.blocks.messages import from_message, to_message, to_pmt

    record, port, flowgraph = wifi.identify(wifi.air.samples)[0], free_port(), gr.top_block()
    publisher = zmq_publisher(port, "pmt")
    flowgraph.connect(publisher)
    sink = listen(flowgraph, zeromq.sub_msg_source(f"tcp://127.0.0.1:{port}"), "out")
    with running(flowgraph):
        publisher.post("identity", to_pmt({"no": "record"}))
        until(lambda: publisher.post("identity", to_message(record)) or sink.num_messages() > 1)
    assert from_message(stored(sink)[0]) == record and publisher.malformed == 1
    assert values(sink)[1]["sequence"] == values(sink)[0]["sequence"] + 1


WARM = """
import gc, sys, numba, gr_fssei
from gr_fssei.pipeline.warming import warm_up
from gr_fssei.signals.registry import load_profile

def compiled():
    kernels = [o for o in gc.get_objects() if type(o) is numba.core.registry.CPUDispatcher]
    return {(k.__name__, s) for k in kernels for s in k.signatures}

warm_up(load_profile(sys.argv[1]))
warm = compiled()
for carrier in (None, float(sys.argv[2]) + 1000):
    assert list(gr_fssei.detect(sys.argv[3:], sys.argv[1], carrier=carrier))
sys.exit(str(compiled() - warm) if compiled() - warm else 0)
"""


def test_warming_leaves_no_adsb_kernel_to_compile(data):
    arguments = ("adsb", "1090e6", data / "adsb")
    done = subprocess.run([sys.executable, "-c", WARM, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_warming_leaves_no_kernel_to_compile(scene, data):
    real = [data / "tyre-sensors" / "mixed"] if scene.profile == "generic" else []
    arguments = map(str, (scene.profile, scene.fleet.carrier, scene.tomorrow, *real))
    done = subprocess.run([sys.executable, "-c", WARM, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
