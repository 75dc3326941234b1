import time

import numpy as np
import pytest

pytest.importorskip("gnuradio")

import pmt
from gnuradio import blocks, gr

import gr_fssei
from air import assert_same_records
from flowgraphs import finish, later_stages, listen, running, stored, tag, values
from gr_fssei.blocks import (
    burst_slicer,
    conditioner,
    encoder,
    fingerprinter,
    identifier,
    ports,
    sigmf_source,
    zscore,
)
from gr_fssei.blocks.base import Block
from gr_fssei.blocks.messages import from_message, from_pmt, to_pmt
from gr_fssei.core.errors import FsseiError
from support import until


def chain(gallery, *sources_and_slicers):
    flowgraph = gr.top_block()
    for source, slicer in sources_and_slicers:
        flowgraph.connect(source, slicer)
    stages = later_stages(flowgraph, gallery, *(slicer for _, slicer in sources_and_slicers))
    return flowgraph, stages, listen(flowgraph, stages[-1], "identity")


def records_of(flowgraph, sink):
    flowgraph.start()
    finish(flowgraph)
    return list(map(from_message, stored(sink)))


def pdu(fields, vector):
    return pmt.cons(to_pmt(fields), to_pmt(vector))


def every_stages_pdus(scene):
    """What goes into each of the four later stages."""
    slicer = burst_slicer(scene.gallery, **scene.tuning)
    flowgraph, stages, sink = chain(scene.gallery, (sigmf_source(scene.tomorrow), slicer))
    taps = [listen(flowgraph, block, "out") for block in [slicer, *stages[:-1]]]
    records_of(flowgraph, sink)
    return list(map(stored, taps))


def test_the_chain_gives_what_the_fingerprinter_gives(scene):
    samples, back = scene.air.samples[: scene.air.ends[-1]], int(scene.air.starts[8] - 200)
    tags = [
        tag(0, "rx_time", (100, 0.5)),
        tag(int(scene.air.starts[4] - 200), "rx_freq", scene.fleet.carrier + 100),
        tag(back, "rx_freq", scene.fleet.carrier),
    ]
    source = blocks.vector_source_c(samples, False, 1, tags)
    whole = fingerprinter(scene.gallery, **scene.tuning)
    flowgraph, _, sink = chain(scene.gallery, (source, burst_slicer(scene.gallery, **scene.tuning)))
    flowgraph.connect(source, whole)
    expected = listen(flowgraph, whole, "identity")
    records = records_of(flowgraph, sink)
    assert len(records) == len(scene.senders) and records[0].verdict == "known"
    assert_same_records(records, list(map(from_message, stored(expected))))


@pytest.mark.parametrize("folder", ["tyre-sensors/devices/d074d6f8", "wifi-frames"])
def test_the_chain_on_real_recordings(data, tmp_path, folder):
    gallery, profile = tmp_path / "g", "generic" if "tyre" in folder else "wifi"
    gr_fssei.enroll(gallery, data / folder, name="one", profile=profile)
    direct = list(gr_fssei.identify(gallery, data / folder))
    name = direct[0].source
    source = sigmf_source(name)
    flowgraph, _, sink = chain(
        gallery, (source, burst_slicer(gallery, source.sample_rate, source=name))
    )
    assert_same_records(records_of(flowgraph, sink), [r for r in direct if r.source == name])


def test_two_sensors_of_different_lengths_lose_nothing(wifi):
    feeds = [
        (
            blocks.vector_source_c(np.tile(wifi.air.samples, loops)),
            burst_slicer("wifi", 20e6, source=name),
        )
        for name, loops in (("short", 1), ("long", 60))
    ]
    flowgraph, _, sink = chain(wifi.gallery, *feeds)
    flowgraph.msg_connect(feeds[0][1], "out", sink, "store")  # a stock block that two of ours feed
    flowgraph.start()
    finish(flowgraph)
    records = [value for value in values(sink) if isinstance(value, dict)]
    for name, count in (("short", 12), ("long", 720)):
        assert [r["burst_id"] for r in records if r["source"] == name] == list(range(count))


def test_another_detectors_pdus_need_only_their_rate(scene):
    flowgraph, stages, sink = chain(scene.gallery)
    embedded, lead = listen(flowgraph, stages[2], "out"), scene.fleet.gap // 2
    with running(flowgraph):
        for start, end in zip(scene.air.starts, scene.air.ends, strict=True):
            fields = {"sample_rate": int(scene.fleet.sample_rate), "mine": (1, "x")}
            stages[0].post("in", pdu(fields, scene.air.samples[start - lead : end + lead]))
        until(lambda: sink.num_messages() == len(scene.senders))
    records = values(sink)
    assert sum(r["device"] == s for r, s in zip(records, scene.senders, strict=True)) >= 10
    assert [record["burst_id"] for record in records] == list(range(12))
    fields, vector = values(embedded)[0]
    assert (fields["stage"], fields["mine"], vector.dtype) == ("embedded", (1, "x"), np.float32)


def test_a_pdu_of_the_wrong_stage_or_model_is_refused(wifi, sensors, caplog):
    own, foreign = every_stages_pdus(wifi), every_stages_pdus(sensors)
    for index in range(4):
        flowgraph, stages, sink = chain(wifi.gallery)
        wrong = [foreign[index][0], *(own[other][0] for other in range(4) if other != index)]
        with running(flowgraph):
            for message in [*wrong, own[index][0]]:
                stages[index].post("in", message)
            until(sink.num_messages)
        assert (stages[index].malformed, sink.num_messages()) == (4, 1)
    assert "another model" in caplog.text and "The order is" in caplog.text


def test_a_burst_that_was_cut_for_another_carrier_is_refused(sensors):
    off_carrier = burst_slicer("generic", sensors.fleet.sample_rate, sensors.fleet.carrier + 5e3)
    source = blocks.vector_source_c(sensors.air.samples)
    flowgraph, stages, sink = chain(sensors.gallery, (source, off_carrier))
    assert not records_of(flowgraph, sink) and stages[0].malformed == 12


@pytest.mark.filterwarnings("ignore:Conversion of an array")
def test_malformed_pdus_are_counted_and_the_flowgraph_goes_on(scene, rng):
    nan, samples = float("nan"), scene.air.samples[:2000]
    junk = [pmt.PMT_NIL, pmt.intern("x"), pmt.cons(pmt.PMT_T, pmt.PMT_F), pdu(None, samples)]
    junk += [pdu({"sample_rate": rate}, samples) for rate in (0, -1.0, nan, "fast", 1e3, None)]
    junk += [pdu({"sample_rate": 20e6}, other) for other in (b"bytes", samples.real.copy())]
    odd = [None, "x", -1, 1 << 61, 1e300, nan, [], {"a": 1}, 1j, samples[:1], np.float64([nan])]
    for index, good in enumerate(pdus[0] for pdus in every_stages_pdus(scene)):
        flowgraph, stages, sink = chain(scene.gallery)
        with running(flowgraph):
            for message in junk:
                stages[index].post("in", message)
            until(lambda: stages[index].malformed == len(junk))  # noqa: B023
            for _ in range(300):
                fields, vector = from_pmt(good)
                part = rng.choice([fields, fields["burst"], fields.get("analysis", fields)])
                part[rng.choice(list(part))] = odd[rng.integers(len(odd))]
                cut = rng.choice([vector.size, vector.size, 1, 17, 200])
                stages[index].post("in", pdu(fields, vector[:cut]))
            last = pmt.dict_add(pmt.car(good), pmt.intern("source"), pmt.intern("last"))
            stages[index].post("in", pmt.cons(last, pmt.cdr(good)))
            until(lambda: any(record["source"] == "last" for record in values(sink)))  # noqa: B023
        assert values(sink)[-1]["device"] == scene.senders[0]


class Slow(Block):
    def __init__(self):
        super().__init__()
        self.count = 0
        self._listen("identity", self._take)

    def _take(self, messages):
        self.count += len(messages)
        time.sleep(0.001 * len(messages))


@pytest.mark.parametrize("on_overload", ["wait", "drop"])
def test_the_bursts_in_flight_are_bounded_and_all_accounted_for(wifi, on_overload):
    flowgraph, slow = gr.top_block(), Slow()
    slicer = burst_slicer(wifi.gallery, 20e6, on_overload=on_overload)
    flowgraph.connect(blocks.vector_source_c(wifi.air.samples, True), slicer)
    flowgraph.msg_connect(
        later_stages(flowgraph, wifi.gallery, slicer)[-1], "identity", slow, "identity"
    )
    in_flight = []
    with running(flowgraph):
        until(lambda: in_flight.append(slicer.published - slow.count) or slow.count > 2500)
    assert max(in_flight) <= 5 * (256 + 64)
    assert slicer.found == slow.count + slicer.dropped
    assert (slicer.dropped > 0) == (on_overload == "drop")


def test_a_flood_from_a_block_that_cannot_wait_is_dropped_and_counted(wifi, monkeypatch):
    monkeypatch.setattr(ports, "_MAX_BACKLOG_BYTES", 1 << 20)
    message = every_stages_pdus(wifi)[0][0]
    flowgraph, stages, sink = chain(wifi.gallery)
    for _ in range(1000):
        stages[0].post("in", message)
    with running(flowgraph):
        until(lambda: sink.num_messages() + stages[0].dropped == 1000)
    assert stages[0].dropped > 900


def test_the_chain_goes_on_after_a_lock(wifi):
    slicer = burst_slicer(wifi.gallery, 20e6)
    flowgraph, stages, _ = chain(wifi.gallery, (sigmf_source(wifi.tomorrow, repeat=True), slicer))
    with running(flowgraph):
        until(lambda: stages[-1].published)
        flowgraph.lock()
        flowgraph.unlock()
        found = slicer.found
        until(lambda: stages[-1].published > found + 100)
    assert slicer.found == stages[-1].published


def test_the_stages_share_one_copy_of_their_model(wifi):
    assert conditioner(wifi.gallery)._method is zscore(str(wifi.gallery))._method
    assert encoder(wifi.gallery)._encoder is encoder("wifi")._encoder


def test_wrong_parameters_are_refused_at_once(wifi, tmp_path):
    for cause, make in {
        "does not exist": lambda: conditioner("wiffi"),
        "model '' does": lambda: zscore(""),
        "is not a model": lambda: encoder(tmp_path),
        "is not a gallery": lambda: zscore(wifi.tomorrow),
        "Make one with": lambda: identifier("wifi"),
        "compute must be": lambda: encoder("wifi", "gpu"),
        "cannot hold": lambda: burst_slicer("wifi", 1e6),
        "sample_rate must be": lambda: burst_slicer("wifi", "fast"),
        "center_frequency must be": lambda: burst_slicer("wifi", 20e6, float("nan")),
        "on_overload must be": lambda: burst_slicer("wifi", 20e6, on_overload="skip"),
    }.items():
        with pytest.raises(FsseiError, match=cause):
            make()
