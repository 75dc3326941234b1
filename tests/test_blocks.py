import gc
import json
import subprocess
import sys
import threading
import time
from itertools import pairwise

import numpy as np
import pytest

pytest.importorskip("gnuradio")

import pmt
from gnuradio import blocks, gr

import gr_fssei
from air import assert_same_records, find, save
from flowgraphs import finish, messages_from, tag, wire
from gr_fssei.blocks import fingerprinter, sigmf_source
from gr_fssei.blocks.messages import from_message, to_message
from gr_fssei.blocks.worker import MAX_WAITING_BURSTS, Worker
from gr_fssei.core.errors import FsseiError
from gr_fssei.recordings.recording import Annotation


@pytest.mark.parametrize("chunk", [777, 1 << 20])
def test_a_stock_source_gives_every_burst_to_the_very_last(scene, chunk):
    samples = scene.air.samples[: scene.air.ends[-1]]
    block = fingerprinter(scene.gallery, **scene.tuning, source="array 0")
    records = list(map(from_message, messages_from(blocks.vector_source_c(samples), block, chunk)))
    assert [record.device for record in records] == scene.senders
    assert_same_records(records, scene.identify(samples))


def test_replay_gives_what_identify_gives(scene, fssei, tmp_path):
    last = save(tmp_path / "last", scene.air.samples[: scene.air.ends[-1]], scene.fleet)
    metadata = json.loads(last.read_text())
    retune = int(scene.air.starts[5] - 200)
    metadata["captures"] = [
        {
            "core:sample_start": 0,
            "core:frequency": scene.fleet.carrier,
            "core:datetime": "2026-05-01T10:00:00.25Z",
        },
        {"core:sample_start": retune},
    ]
    last.write_text(json.dumps(metadata))
    bounds = [0, *(scene.air.starts[1:] - 100).tolist(), scene.air.samples.size]
    pieces = [Annotation(start, end, None) for start, end in pairwise(bounds)]
    cut = save(tmp_path / "cut", scene.air.samples, scene.fleet, pieces)

    command = ("identify", scene.gallery, last, cut, "--json")
    direct = fssei(*command).records
    assert [record["device"] for record in direct] == scene.senders * 2
    assert direct[0]["rx_time"] == pytest.approx(
        1777629600.25 + direct[0]["start_offset"] / scene.fleet.sample_rate, abs=1e-6
    )
    assert (direct[5]["rx_time"], direct[5]["center_frequency"]) == (None, None)
    assert_same_records(fssei(*command, "--replay").records, direct)


@pytest.mark.parametrize(
    "folder", ["tyre-sensors/devices/d074d6f8", "wifi-frames", "wifi-preambles/position1"]
)
def test_replay_of_real_recordings(data, fssei, tmp_path, folder):
    profile = "generic" if "tyre" in folder else "wifi"
    gr_fssei.enroll(tmp_path / "g", data / folder, name="one", profile=profile)
    command = ("identify", tmp_path / "g", data / folder, "--json")
    direct = fssei(*command).records
    assert len(direct) > 30
    assert_same_records(fssei(*command, "--replay").records, direct)


def test_realtime_takes_as_long_as_the_recording(sensors, fssei):
    began = time.monotonic()
    records = fssei("identify", sensors.gallery, sensors.tomorrow, "--realtime", "--json").records
    assert time.monotonic() - began > 0.9 * sensors.air.samples.size / sensors.fleet.sample_rate
    assert [record["device"] for record in records] == sensors.senders


def test_messages_are_plain_pmt_dictionaries(wifi):
    record = wifi.identify(wifi.air.samples)[0]
    fields = record.to_dict() | {"claimed_id": "4d2023", "device": "café", "start_offset": 1 << 40}
    message = to_message(gr_fssei.Identification(**fields))

    def field(key):
        return pmt.dict_ref(message, pmt.intern(key), pmt.PMT_T)

    assert (
        pmt.is_dict(message)
        and pmt.is_null(field("emitter"))
        and pmt.is_u8vector(field("claimed_id"))
    )
    assert (
        pmt.to_long(field("start_offset")) == 1 << 40
        and pmt.symbol_to_string(field("device")) == "café"
    )
    assert from_message(message).to_dict() == fields


def test_a_radios_tags_are_followed(sensors):
    air, rate = sensors.air, sensors.fleet.sample_rate
    steady, overflow = int(air.starts[0] + 900), int(air.starts[2] + 50 + 20)
    away, back = int(air.starts[6] - 100), int(air.starts[9] - 2000)
    tags = [
        tag(0, "rx_time", (100, 0.5)),
        tag(steady, "rx_time", (100, 0.5 + steady / rate)),
        tag(overflow, "rx_time", (200, 0.0)),
        tag(away, "rx_freq", 868e6),
        tag(back, "rx_freq", sensors.fleet.carrier),
    ]
    block = fingerprinter(sensors.gallery, **sensors.tuning)
    records = list(
        map(from_message, messages_from(blocks.vector_source_c(air.samples, False, 1, tags), block))
    )
    assert records[0].rx_time == pytest.approx(100.5 + records[0].start_offset / rate)
    assert records[-1].rx_time == pytest.approx(200 + (records[-1].start_offset - overflow) / rate)
    assert not any(
        r.start_offset < overflow < r.end_offset or away < r.start_offset < back for r in records
    )
    assert [record.device for record in records[:2] + records[-3:]] == sensors.senders[
        :2
    ] + sensors.senders[-3:]


def test_the_source_plays_a_recording_with_its_tags(wifi):
    flowgraph, sink, size = gr.top_block(), blocks.vector_sink_c(), wifi.air.samples.size
    flowgraph.connect(sigmf_source(wifi.tomorrow, repeat=True), blocks.head(8, 2 * size), sink)
    gc.collect()
    flowgraph.run()
    np.testing.assert_array_equal(sink.data(), np.tile(wifi.air.samples, 2))
    tags = {(t.offset, str(t.key), pmt.to_python(t.value)) for t in sink.tags()}
    assert {(0, "rx_rate", 20e6), (0, "rx_freq", 2.45e9), (size, "fssei_segment", False)} <= tags


def test_it_ends_with_nothing_listening_and_nothing_referring_to_it(wifi):
    flowgraph = gr.top_block()
    flowgraph.connect(sigmf_source(wifi.tomorrow), fingerprinter(wifi.gallery, 20e6))
    gc.collect()
    flowgraph.start()
    finish(flowgraph)


def test_it_goes_on_after_a_lock_and_ends_on_stop(wifi):
    block = fingerprinter(wifi.gallery, 20e6)
    flowgraph, sink = wire(sigmf_source(wifi.tomorrow, repeat=True), block)
    flowgraph.start()
    for turn in range(3):
        if turn:
            flowgraph.lock()
            flowgraph.unlock()
        wanted, deadline = block.published + 3000, time.monotonic() + 30
        while sink.num_messages() < wanted:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    flowgraph.stop()
    finish(flowgraph)
    records = [from_message(sink.get_message(n)) for n in range(0, sink.num_messages(), 25)]
    assert block.error is None
    assert {record.device for record in records[-24:]} == set(wifi.senders)
    # Offsets follow the scheduler's own count, which each `unlock()` starts again.
    assert np.count_nonzero(np.diff([record.start_offset for record in records]) < 0) == 2


@pytest.mark.parametrize("on_overload", ["wait", "drop"])
def test_under_overload_every_burst_is_reported_or_counted(wifi, on_overload):
    block = fingerprinter(wifi.gallery, 20e6, on_overload=on_overload)
    messages = messages_from(blocks.vector_source_c(np.tile(wifi.air.samples, 400)), block)
    assert len(messages) + block.dropped == 4800
    assert (block.dropped > 0) == (on_overload == "drop")


def test_the_bursts_in_flight_are_bounded(wifi):
    release, taken = threading.Event(), []
    worker = Worker(lambda batch: (release.wait(), taken.extend(batch)), "drop")
    worker.open()
    worker.put(find("wifi", wifi.air.samples, 20e6) * 100)
    release.set()
    worker.close()
    assert (len(taken), worker.drops.count) == (MAX_WAITING_BURSTS, 1200 - MAX_WAITING_BURSTS)


def test_a_failure_ends_the_flowgraph_instead_of_hanging_it(wifi):
    source = blocks.vector_source_c(wifi.air.samples, True, 1, [tag(5000, "rx_rate", "fast")])
    block = fingerprinter(wifi.gallery, 20e6)
    messages_from(source, block)
    assert "rx_rate" in str(block.error)


@pytest.mark.parametrize(
    "wrong",
    [{"sample_rate": 1e6}, {"on_overload": "skip"}, {"compute": "gpu"}, {"false_accept": 1}],
)
def test_wrong_parameters_are_refused_at_once(wifi, wrong):
    with pytest.raises(FsseiError):
        fingerprinter(wifi.gallery, **wifi.tuning | wrong)


def test_importing_the_blocks_loads_no_torch():
    script = "import sys, gr_fssei, gr_fssei.blocks, gr_fssei.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
