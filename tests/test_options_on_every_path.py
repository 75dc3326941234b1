"""Pooling, adapting and a calibrated receiver, in the blocks and on a live source."""

import json

import pytest

pytest.importorskip("gnuradio")

from gnuradio import blocks, gr

import gr_fssei
from air import assert_same_records, save
from flowgraphs import finish, later_stages, listen, stored
from gr_fssei.blocks import burst_slicer, fingerprinter
from gr_fssei.blocks.messages import from_message
from gr_fssei.learning.reception import Receiver, receive
from support import PATIENCE_S, launch


def through(path, gallery, samples, receiver=None, **options):
    if path == "pipe":
        flags = [f"--{name}" for name in options] + (["--receiver", receiver] if receiver else [])
        given = ("--format", "cf32", "--rate", "20M", "--freq", "2.45G", "--json")
        with launch("identify", gallery.path, "-", *given, *flags) as run:
            run.popen.communicate(samples.tobytes(), PATIENCE_S)
            return [record | {"source": "array 0"} for record in run.records]
    flowgraph, stream = gr.top_block(), {"source": "array 0", "receiver": receiver}
    if path == "fingerprinter":
        first = last = fingerprinter(gallery, 20e6, 2.45e9, **stream, **options)
    else:
        first = burst_slicer(gallery, 20e6, 2.45e9, **stream)
        last = later_stages(flowgraph, gallery, first, **options)[-1]
    flowgraph.connect(blocks.vector_source_c(samples), first)
    sink = listen(flowgraph, last, "identity")
    flowgraph.start()
    finish(flowgraph)
    return list(map(from_message, stored(sink)))


@pytest.fixture
def far(gallery, wifi, rng):
    """Air from a receiver that is 40 ppm off, and that the gallery knows as `far`."""
    off = Receiver(40, wifi.fleet.carrier / wifi.fleet.sample_rate)
    reference, air = (
        receive(radio.transmit(8, rng), rng, gap=600, receiver=off).samples
        for radio in wifi.radios[:2]
    )
    gr_fssei.calibrate(gallery, reference, name="alpha", receiver="far", **wifi.tuning)
    return air


@pytest.mark.parametrize("path", ["fingerprinter", "stages", "pipe"])
def test_the_options_do_what_they_do_on_a_file(path, gallery, wifi, far):
    options = {"receiver": "far", "pool": True, "adapt": True}
    expected = list(gr_fssei.identify(gallery, far, **wifi.tuning, **options))
    assert sum(record.device == "bravo" for record in expected) >= 6 and gallery.unadapt() == 1
    assert_same_records(through(path, gallery, far, **options), expected)
    assert gallery.unadapt() == 1  # the end of the run saved it


def test_replay_follows_the_receiver_that_a_recording_names(gallery, wifi, far, fssei, tmp_path):
    path = save(tmp_path / "far", far, wifi.fleet)
    metadata = json.loads(path.read_text())
    metadata["global"]["core:hw"] = "far"
    path.write_text(json.dumps(metadata))
    direct = fssei("identify", gallery.path, path, "--json").records
    assert sum(record["device"] == "bravo" for record in direct) >= 6
    assert_same_records(fssei("identify", gallery.path, path, "--json", "--replay").records, direct)
