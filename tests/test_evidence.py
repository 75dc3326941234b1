"""Saved bursts and annotations."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st

import gr_fssei
from air import NAMES, find, save
from gr_fssei.blocks.evidence import Evidence
from gr_fssei.learning.reception import receive
from gr_fssei.recordings.burst_archive import folder_name
from gr_fssei.signals.wifi.synthesise import WifiFleet
from support import launch


def through_the_sink(gallery, samples, tuning, *arguments):
    pytest.importorskip("gnuradio")
    from gnuradio import blocks

    from flowgraphs import finish, values, wire
    from gr_fssei.blocks import burst_sink, fingerprinter

    block, sink = fingerprinter(gallery, **tuning), burst_sink(*arguments)
    flowgraph, identity = wire(blocks.vector_source_c(samples), block)
    flowgraph.msg_connect(block, "bursts", sink, "bursts")
    flowgraph.start()
    finish(flowgraph)
    return sink, values(identity)


def valid_annotations(folder):
    recordings = [sigmf.fromfile(path) for path in sorted(folder.rglob("*.sigmf-meta"))]
    for recording in recordings:
        recording.validate()
    return [note for recording in recordings for note in recording.get_annotations()]


def bytes_in(folder):
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*") if path.is_file())


def saved_by(evidence, wifi, loops=1, **changes):
    pairs = list(
        zip(find("wifi", wifi.air.samples, 20e6), wifi.identify(wifi.air.samples), strict=True)
    )
    evidence.open()
    for number, (sighting, record) in enumerate(pairs * loops):
        evidence.save(sighting.burst, replace(record, burst_id=number, **changes))
    evidence.close()
    return evidence


def test_a_saved_stranger_can_be_enrolled(scene, tmp_path, rng):
    air = receive(scene.radios[3].transmit(10, rng), rng, gap=scene.fleet.gap).samples
    with_dc = np.concatenate([scene.air.samples, air]) + np.complex64(0.002)
    sink, records = through_the_sink(scene.gallery, with_dc, scene.tuning, tmp_path / "saved")
    unknown = [record["burst_id"] for record in records if record["verdict"] == "unknown"]
    notes = valid_annotations(tmp_path / "saved" / "unknown")
    assert [note["fssei:record"]["burst_id"] for note in notes] == unknown
    assert sink.saved == len(unknown) >= 10

    gallery = shutil.copy(scene.gallery, tmp_path / "g")
    (report,) = gr_fssei.enroll(gallery, tmp_path / "saved" / "unknown", name="delta")
    assert report.taken == len(unknown)
    again = gr_fssei.identify(gallery, air, **scene.tuning)
    assert sum(record.device == "delta" for record in again) >= 8


def test_saved_bursts_can_be_trained_on(fleet, tmp_path):
    gallery, tuning = tmp_path / "g", {"sample_rate": 20e6, "center_frequency": 2.45e9}
    gr_fssei.enroll(gallery, fleet, labels="folder", profile="wifi")
    samples = np.concatenate([np.fromfile(p, np.complex64) for p in sorted(fleet.rglob("*-data"))])
    sink, _ = through_the_sink(gallery, samples, tuning, tmp_path / "saved", "known")
    assert sink.saved > 600
    gr_fssei.train(
        tmp_path / "saved", tmp_path / "m", profile="wifi", labels="annotations", steps=2
    )
    assert (tmp_path / "m" / "model.safetensors").exists()


def test_long_frames_keep_their_labels(wifi, tmp_path, rng):
    long = WifiFleet(frames=((1500, 6),)).draw(1, rng)[0].transmit(3, rng)
    air = receive(long, rng, gap=600).samples
    evidence = Evidence(tmp_path / "saved", "known")
    evidence.open()
    for sighting, record in zip(find("wifi", air, 20e6), wifi.identify(air), strict=True):
        evidence.save(sighting.burst, replace(record, verdict="known", device="../a/b"))
    evidence.close()
    (report,) = gr_fssei.enroll(
        tmp_path / "g", tmp_path / "saved" / "known", labels="annotations", profile="wifi"
    )
    assert (report.device, report.taken) == ("../a/b", 3)


@given(st.text(min_size=1, max_size=200), st.text(min_size=1, max_size=200))
def test_each_device_has_a_folder_of_its_own(one, other):
    name = folder_name(one)
    assert Path(name).name == name and name[0] != "." and len(name.encode()) < 256
    assert (name == folder_name(other)) == (one == other)


@pytest.mark.parametrize("when_full", ["stop", "rotate"])
def test_the_cap_holds_over_several_runs(wifi, tmp_path, when_full):
    save(tmp_path / "mine", wifi.air.samples[:10], wifi.fleet)
    own = bytes_in(tmp_path)
    for _ in range(2):
        evidence = saved_by(Evidence(tmp_path, "known unknown", 1, when_full), wifi, loops=20)
        assert 0.5e6 < bytes_in(tmp_path) - own <= 1e6
    ids = [note["fssei:record"]["burst_id"] for note in valid_annotations(tmp_path)]
    assert (0 in ids, 239 in ids) == (when_full == "stop", when_full == "rotate")
    assert (evidence.skips.count > 200) == (when_full == "stop")
    assert (tmp_path / "mine.sigmf-data").exists()


def test_a_full_folder_takes_bursts_again_once_it_is_cleared(wifi, tmp_path):
    assert saved_by(Evidence(tmp_path / "saved", "known", 0.5), wifi, loops=20).skips.count
    evidence = Evidence(tmp_path / "saved", "known", 0.5)
    shutil.rmtree(tmp_path / "saved" / "known")
    assert saved_by(evidence, wifi).saved == len(valid_annotations(tmp_path)) >= 6


def test_a_disk_that_takes_nothing_is_counted_and_ends_nothing(wifi, tmp_path):
    (tmp_path / "unknown").write_text("in the way")
    evidence = saved_by(Evidence(tmp_path), wifi, verdict="unknown", device=None)
    assert (evidence.saved, evidence.skips.count) == (0, 12)


def test_the_command_saves_bursts_as_it_runs(wifi, tmp_path):
    options = ("--format", "cf32", "--rate", "20M", "--save-verdicts", "known")
    with launch("identify", wifi.gallery, "-", *options, "--save-bursts", tmp_path) as run:
        run.popen.stdin.write(wifi.air.samples.tobytes())
        run.popen.stdin.flush()
        run.until(lambda: {path.parent.name for path in tmp_path.rglob("*-meta")} == set(NAMES))
    assert {note["core:label"] for note in valid_annotations(tmp_path)} == set(NAMES)


def test_annotations_lie_beside_the_samples_and_leave_the_originals(wifi, fssei, tmp_path):
    sources, out = tmp_path / "in", tmp_path / "out"
    for folder in ("a", "b"):
        (sources / folder).mkdir(parents=True)
        save(sources / folder / "same", wifi.air.samples, wifi.fleet)
    wifi.air.samples.astype(np.complex128).tofile(sources / "wide_2450M_20000k.cf64")
    before = {path: path.read_bytes() for path in sources.rglob("*.*")}
    for _ in range(2):
        records = fssei("identify", wifi.gallery, sources, "--annotate", out, "--json").records
    notes = valid_annotations(out)
    assert [note["fssei:record"] for note in notes] == records and len(notes) == 36
    assert (notes[0]["core:sample_start"], notes[0]["core:label"]) == (
        records[0]["start_offset"],
        "alpha",
    )
    assert (notes[0]["core:freq_lower_edge"], notes[0]["core:freq_upper_edge"]) == (
        2441.7e6,
        2458.3e6,
    )
    for path in out.rglob("*-meta"):
        assert json.loads(path.read_text())["global"]["core:datatype"] == "cf32_le"
        np.testing.assert_array_equal(
            np.fromfile(path.with_suffix(".sigmf-data"), "c8"), wifi.air.samples
        )

    one = sources / "a" / "same.sigmf-meta"
    for source, folder in (
        (one, one.parent),
        (one, sources / "b"),
        (sources, sources / "new"),
        (out / "a" / "same.sigmf-meta", out / "a"),
    ):
        assert "--annotate" in fssei("identify", wifi.gallery, source, "--annotate", folder).error
    assert {path: path.read_bytes() for path in sources.rglob("*.*")} == before
