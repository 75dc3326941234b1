"""Enrolling while a flowgraph runs."""

import shutil
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("gnuradio")

import pmt
from gnuradio import gr

import gr_fssei
from air import NAMES
from flowgraphs import Valve, later_stages, listen, running, values
from gr_fssei.blocks import burst_slicer, fingerprinter
from gr_fssei.blocks.messages import to_pmt
from gr_fssei.learning.reception import receive
from support import launch, until


@contextmanager
def on_the_air(gallery, scene, staged=False, **options):
    flowgraph, valve = gr.top_block(), Valve()
    first = (burst_slicer if staged else fingerprinter)(gallery, **scene.tuning, **options)
    flowgraph.connect(valve, first)
    block = later_stages(flowgraph, gallery, first)[-1] if staged else first
    identity, status = listen(flowgraph, block, "identity"), listen(flowgraph, block, "status")

    def hear(bursts):
        """The records of these bursts."""
        before, rng = identity.num_messages(), np.random.default_rng(1)
        valve.play(receive(bursts, rng, gap=scene.fleet.gap).samples)
        valve.play(receive([np.zeros(80_000, np.complex64)], rng, gap=0).samples)
        until(lambda: identity.num_messages() == before + len(bursts))
        return values(identity)[before:]

    def ask(message):
        before = status.num_messages()
        block.post("command", pmt.to_pmt(message) if isinstance(message, dict) else message)
        return until(lambda: values(status)[before:])[0]

    def enrol_next(device, count):
        block.post("command", to_pmt({"command": "enroll", "device": device, "count": count}))
        ask({"command": "reload"})  # commands are taken in order

    with running(flowgraph):
        yield SimpleNamespace(
            valve=valve, block=block, status=status, hear=hear, ask=ask, enrol_next=enrol_next
        )


def named(records, device):
    return sum(record["device"] == device for record in records)


def kept(gallery):
    return {device.name: device.bursts for device in gr_fssei.Gallery(gallery).devices()}


@pytest.mark.parametrize("staged", [False, True], ids=["fingerprinter", "stages"])
def test_enrol_the_next_bursts_then_remove(gallery, wifi, rng, staged):
    stranger, alpha = wifi.radios[3], wifi.radios[0]
    with on_the_air(gallery.path, wifi, staged) as air:
        air.enrol_next("délta", 10)
        others = named(air.hear(alpha.transmit(1, rng) + stranger.transmit(12, rng)), "alpha")
        answer = until(lambda: values(air.status)[1:])[0]
        assert (answer["ok"], answer["device"], answer["taken"]) == (True, "délta", 10)
        assert answer["left_out"] == {"of another device": others} and others == 1
        assert kept(gallery)["délta"] == 10
        assert named(air.hear(stranger.transmit(6, rng)), "délta") >= 4
        assert air.ask({"command": "remove", "device": "délta"})["ok"]
        assert not named(air.hear(stranger.transmit(6, rng)), "délta")
    assert list(kept(gallery)) == NAMES


@pytest.mark.parametrize("staged", [False, True], ids=["fingerprinter", "stages"])
def test_enrol_bursts_by_their_ids(gallery, wifi, rng, staged):
    with on_the_air(gallery.path, wifi, staged) as air:
        heard = air.hear(wifi.radios[0].transmit(2, rng) + wifi.radios[3].transmit(8, rng))
        ids = np.array([record["burst_id"] for record in heard[2:]] + [999], np.int32)
        answer = air.ask({"command": "enroll", "device": "delta", "burst_ids": ids})
        assert (answer["taken"], answer["left_out"]) == (8, {"no longer kept": 1})
        assert named(air.hear(wifi.radios[3].transmit(6, rng)), "delta") >= 4
        again = air.ask({"command": "enroll", "device": "echo", "burst_ids": [3, 4]})
        assert not again["ok"] and "already enrolled as delta" in again["error"]


def test_a_new_gallery_starts_empty_and_is_filled_on_the_air(scene, rng, tmp_path):
    with on_the_air(tmp_path / "new", scene, model=scene.profile) as air:
        air.enrol_next("first", 8)
        assert not named(air.hear(scene.radios[0].transmit(8, rng)), "first")
        until(lambda: air.status.num_messages() == 2)
        assert {record["nearest"] for record in air.hear(scene.radios[0].transmit(2, rng))} == {
            "first"
        }
    assert kept(tmp_path / "new") == {"first": 8}


def test_bad_commands_are_answered_counted_and_change_nothing(gallery, wifi, rng):
    enroll = {"command": "enroll", "device": "x"}
    malformed = [pmt.PMT_NIL, pmt.intern("reload"), {"command": "explode"}, {"command": "enroll"}]
    malformed += [enroll | more for more in ({"count": 0}, {"count": 2.5}, {"cuont": 3})]
    malformed += [enroll | {"burst_ids": ["a"]}, enroll | {"count": 1, "burst_ids": [1]}]
    refused = {
        "no device named x": enroll | {"command": "remove"},
        "still kept": enroll | {"burst_ids": [5]},
        "from 1 to": enroll | {"count": 10**9},
        "not all blank": enroll | {"device": " "},
    }
    revision = gallery.revision()
    with on_the_air(gallery.path, wifi) as air:
        assert not any(air.ask(message)["ok"] for message in malformed)
        for cause, command in refused.items():
            assert cause in air.ask(command)["error"]
        assert air.block.malformed == len(malformed) + len(refused)
        assert named(air.hear(wifi.radios[1].transmit(6, rng)), "bravo") >= 4
    assert gallery.revision() == revision


def test_a_gallery_of_another_signal_is_not_reloaded(gallery, wifi, sensors):
    with on_the_air(gallery.path, wifi) as air:
        shutil.copy(sensors.gallery, gallery.path)
        assert "another kind of signal" in air.ask({"command": "reload"})["error"]


def test_an_enrolment_that_is_cut_short_is_answered(gallery, wifi, rng):
    with on_the_air(gallery.path, wifi) as air:
        air.enrol_next("first", 10)
        air.block.post("command", to_pmt({"command": "enroll", "device": "second"}))
        assert "Another enrolment" in until(lambda: values(air.status)[1:])[0]["error"]
        air.valve.end()
        assert "input ended" in until(lambda: values(air.status)[2:])[0]["error"]
    assert list(kept(gallery)) == NAMES


def test_another_process_changes_the_gallery_within_a_second(gallery, wifi, rng, tmp_path):
    bursts = wifi.radios[3].transmit(16, rng)
    receive(bursts[:10], rng, gap=600).samples.tofile(tmp_path / "d_2450M_20000k.cf32")
    with on_the_air(gallery.path, wifi) as air:
        air.hear(bursts[:1])
        with launch(
            "enroll", gallery.path, tmp_path / "d_2450M_20000k.cf32", "--name", "d"
        ) as other:
            assert other.wait() == 0
        time.sleep(0.5)
        assert named(air.hear(bursts[10:]), "d") >= 4
