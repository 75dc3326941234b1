"""However a recording was saved, its bursts get the same names."""

import shutil

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

import gr_fssei
from air import NAMES, make_scene, shifted
from forms import auxi, coded, every_form, saved, wav_bytes, write_pair, write_tar, written
from gr_fssei.core.errors import RecordingError
from gr_fssei.learning.reception import receive
from gr_fssei.recordings.recording import Hints
from gr_fssei.recordings.sources import open_file, open_recordings
from gr_fssei.signals.adsb.synthesise import AdsbFleet
from gr_fssei.signals.generic.synthesise import SensorFleet
from gr_fssei.signals.simulation import complex_normal
from test_recordings import samples_of


def names(records):
    return [record.device for record in records]


def test_every_form_gives_the_same_names(scene, fssei, tmp_path):
    fleet, air = scene.fleet, scene.air
    quiet = int(air.ends[5] + air.starts[6]) // 2
    starts = [record.start_offset for record in scene.identify(air.samples)]
    forms = every_form(tmp_path, air.samples, fleet.sample_rate, fleet.carrier, quiet)
    for form, arguments in forms.items():
        records = fssei("identify", scene.gallery, *arguments, "--json").records
        assert [record["device"] for record in records] == scene.senders, form
        assert [r["start_offset"] for r in records] == pytest.approx(starts, abs=1), form
        assert records[0]["center_frequency"] == fleet.carrier, form


@pytest.mark.parametrize("kind", ["wifi", "sensors", "fsk", "psk", "adsb"])
def test_one_burst_to_a_file_with_no_quiet_around_it(kind, request, tmp_path):
    if kind in ("fsk", "psk"):
        scene = make_scene(tmp_path, SensorFleet(kind, roughness=0.3), "generic", seed=16)
    elif kind == "adsb":
        scene = make_scene(tmp_path, AdsbFleet(), "adsb", seed=16)
    else:
        scene = request.getfixturevalue(kind)
    whole = scene.identify(scene.air.samples)
    assert set(names(whole)) >= set(NAMES)
    for margin in (0, 20):
        folder = tmp_path / str(margin)
        folder.mkdir()
        for r in whole:
            piece = scene.air.samples[r.start_offset - margin : r.end_offset + margin]
            piece.tofile(folder / f"{r.burst_id:02}.cf32")
        assert names(scene.identify(folder)) == names(whole)


def test_a_short_file_of_noise_or_a_spur_is_no_burst(rng):
    noise = complex_normal(20_000, rng)
    coarse = np.sign(noise.view(np.float32)).view(np.complex64)
    for samples in (noise, coarse, noise + 10, shifted(noise + 10, 0.1)):
        assert not list(gr_fssei.detect(samples, "generic", sample_rate=250e3))


@pytest.mark.parametrize("megasamples", [25, 30, 40])
def test_wifi_at_other_rates(wifi, megasamples):
    samples = resample_poly(wifi.air.samples, megasamples, 20, window=("kaiser", 8))
    assert names(wifi.identify(samples, sample_rate=megasamples * 1e6)) == wifi.senders


@pytest.mark.parametrize("off_hz", [100e3, -100e3])
def test_a_sensor_enrolled_at_250k_is_heard_at_2400k_and_off_tune(sensors, off_hz, rng):
    samples = shifted(resample_poly(sensors.air.samples, 48, 5), -off_hz / 2.4e6)
    samples += 0.003 * complex_normal(samples.size, rng)
    tuning = {"sample_rate": 2.4e6, "center_frequency": sensors.fleet.carrier + off_hz}
    assert names(sensors.identify(samples, **tuning)) == sensors.senders


def test_real_valued_sigmf_says_why_it_cannot_be_used(data, fssei):
    error = fssei("detect", data / "sigmf", "--profile", "generic").error
    assert "ri16_le" in error and "real samples have no phase" in error


def test_an_archive_that_the_sigmf_package_wrote(wifi, tmp_path):
    sigmf.fromfile(str(wifi.tomorrow)).archive(str(tmp_path / "x.sigmf"))
    recording = open_file(tmp_path / "x.sigmf", Hints())
    assert recording.name == str(tmp_path / "x.sigmf")
    np.testing.assert_array_equal(samples_of(recording), wifi.air.samples)


def test_an_archive_of_several_goes_on_past_a_bad_one(wifi, fssei, tmp_path):
    files = [path for path in sorted(wifi.today.rglob("*")) if path.is_file()]
    members = {str(path.relative_to(wifi.today)): path.read_bytes() for path in files}
    archive = write_tar(tmp_path / "all.sigmf", members | {"bad/x.sigmf-meta": b"{"})
    outcome = fssei("enroll", tmp_path / "g", archive, "--labels", "folder", "--profile", "wifi")
    assert outcome.status == 2 and "all.sigmf/bad/x.sigmf-meta is not valid JSON" in outcome.err
    assert names(gr_fssei.identify(tmp_path / "g", wifi.tomorrow)) == wifi.senders


def test_a_non_conforming_dataset_in_a_folder_counts_once(tmp_path):
    meta = write_pair(tmp_path / "x", b"", dataset="y_250k.cu8")
    meta.with_suffix(".sigmf-data").rename(tmp_path / "y_250k.cu8").write_bytes(bytes(16))
    assert [(r.name, r.length) for r in open_recordings(tmp_path, Hints())] == [(str(meta), 2)]


@pytest.mark.parametrize("detached", [False, True])
def test_what_a_file_meta_sink_writes(wifi, tmp_path, detached):
    gr, pmt = pytest.importorskip("gnuradio.gr"), pytest.importorskip("pmt")
    from gnuradio import blocks

    samples, quiet = wifi.air.samples, int(wifi.air.starts[6]) - 300
    tags = [
        gr.tag_utils.python_to_tag((offset, pmt.intern(key), value, pmt.PMT_F))
        for offset, key, value in (
            (0, "rx_freq", pmt.from_double(2.45e9)),
            (quiet, "rx_time", pmt.make_tuple(pmt.from_uint64(60), pmt.from_double(0.5))),
        )
    ]
    sink = blocks.file_meta_sink(
        8,
        str(tmp_path / "x.dat"),
        20e6,
        1,
        blocks.GR_FILE_FLOAT,
        True,
        1000,
        pmt.make_dict(),
        detached,
    )
    flowgraph = gr.top_block()
    flowgraph.connect(blocks.vector_source_c(samples, False, 1, tags), sink)
    flowgraph.run()
    sink.close()
    (recording,) = open_recordings(tmp_path, Hints())
    np.testing.assert_array_equal(samples_of(recording), samples)
    facts = [(s.start_offset, s.center_frequency, s.start_time_s) for s in recording.segments]
    assert facts == [(0, 2.45e9, 0), (quiet, 2.45e9, 60.5)]
    assert names(gr_fssei.identify(wifi.gallery, tmp_path)) == wifi.senders


@given(st.sampled_from([None, 0, 8, 100, 2**31, 2**32 - 1]), st.integers(0, 2**32))
def test_a_wav_is_read_whole_whatever_size_its_header_gives(tmp_path, size, seed):
    values = coded(complex_normal(64, np.random.default_rng(seed)), "<i2")
    recording = open_file(written(tmp_path / "x.wav", wav_bytes(values, 1e6, size=size)), Hints())
    np.testing.assert_array_equal(samples_of(recording).view(np.float32) * 2**15, values.ravel())


@pytest.mark.parametrize(
    ("name", "noted", "meant"),
    [("x_433920kHz.wav", 433_920_250, 433_920_250), ("x_5800000kHz.wav", 5.8e9 % 2**32, 5.8e9)],
)
def test_a_wavs_header_refines_its_name(tmp_path, name, noted, meant):
    path = written(tmp_path / name, wav_bytes(np.ones((4, 2), "<i2"), 1e6, before=auxi(noted)))
    assert open_file(path, Hints()).segments[0].center_frequency == meant


def test_every_command_takes_a_channel_and_none_is_guessed(wifi, fleet, fssei, tmp_path):
    for meta in sorted(fleet.glob("*/session[12].sigmf-meta"))[:12]:
        samples = samples_of(open_file(meta, Hints()))
        folder = tmp_path / "two" / meta.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        saved(folder / f"{meta.stem}_2450M_20000k.npy", np.stack([0 * samples, samples]))
    two, gallery, how = tmp_path / "two", tmp_path / "g", ("--profile", "wifi")
    for command in (
        ("detect", folder, *how),
        ("enroll", gallery, two, *how, "--labels", "folder"),
        ("identify", gallery, folder, "--annotate", tmp_path / "notes"),
        ("gallery", "calibrate", gallery, folder, "--name", folder.name, "--receiver", "other"),
        ("evaluate", two, *how, "--labels", "folder", "--episodes", 1, "--shots", 1),
        ("train", two, *how, "--labels", "folder", "--steps", 1, "--out", tmp_path / "m"),
    ):
        refused, taken = fssei(*command), fssei(*command, "--channel", 1)
        assert refused.status == 2 and "has 2 channels. Choose one with --channel" in refused.err
        assert taken.status == 0 and taken.out, taken.err
    assert "only one channel" in fssei("detect", wifi.tomorrow, *how, "--channel", 1).error


def test_an_array_and_the_source_block_take_a_channel(wifi, tmp_path):
    two = np.stack([0 * wifi.air.samples, wifi.air.samples], axis=1)
    assert names(wifi.identify(two, channel=1)) == wifi.senders
    gr = pytest.importorskip("gnuradio.gr")
    from gnuradio import blocks

    from gr_fssei.blocks import sigmf_source

    path = write_pair(tmp_path / "x", two.tobytes(), num_channels=2)
    flowgraph, sink = gr.top_block(), blocks.vector_sink_c()
    flowgraph.connect(sigmf_source(path, channel=1), sink)
    flowgraph.run()
    np.testing.assert_array_equal(sink.data(), wifi.air.samples)


@pytest.fixture
def few_shot(tmp_path, rng):
    """Three aircraft, in the layout of the few-shot ADS-B set."""
    fleet = AdsbFleet()
    replies = [reply for radio in fleet.draw(3, rng) for reply in radio.transmit(4, rng)]
    pieces = [receive([reply], rng, gap=40, period=4800).samples[:4800] for reply in replies]
    np.save(tmp_path / "Y_test_3Class.npy", np.repeat([0.0, 1.0, 2.0], 4))
    return saved(tmp_path / "X_test_3Class.npy", coded(np.array(pieces), "<f8"))


def test_the_few_shot_arrays_are_labelled_ready_cut_bursts(few_shot, fssei):
    (recording,) = open_recordings(few_shot.parent, Hints(20e6))
    assert [note.label for note in recording.annotations] == list("000011112222")
    assert [(s.start_offset, s.ready_cut) for s in recording.segments] == [
        (4800 * row, True) for row in range(12)
    ]
    assert "--rate" in fssei("detect", few_shot, "--profile", "adsb").error
    records = fssei(
        "detect", few_shot.parent, "--profile", "adsb", "--rate", "20M", "--json"
    ).records
    claims = np.array([record["claimed_id"] for record in records]).reshape(3, 4)
    assert (claims == claims[:, :1]).all() and len(set(claims[:, 0])) == 3
    options = {"labels": "annotations", "profile": "adsb", "sample_rate": 20e6}
    evaluation = gr_fssei.evaluate(few_shot, shots=[1], episodes=2, **options)
    assert (evaluation.devices, evaluation.bursts) == (3, 12)


def test_labels_that_do_not_go_with_their_array(few_shot):
    np.save(few_shot.with_name("Y_test_3Class.npy"), np.arange(11))
    with pytest.raises(RecordingError, match="one label for each of the 12 bursts"):
        open_file(few_shot, Hints(20e6))


def test_one_bad_file_is_named_and_the_rest_are_used(fleet, fssei, tmp_path):
    for folder in sorted(fleet.iterdir())[:4]:
        copy = shutil.copytree(folder, tmp_path / "fleet" / folder.name)
    written(copy / "broken.wav", b"RIFF")
    sources, gallery = (
        (tmp_path / "fleet", "--labels", "folder", "--profile", "wifi"),
        tmp_path / "g",
    )
    for command in (
        ("enroll", gallery, *sources),
        ("identify", gallery, copy),
        ("gallery", "calibrate", gallery, copy, "--name", copy.name),
        ("evaluate", *sources, "--episodes", 1, "--shots", 1),
        ("train", *sources, "--steps", 1, "--out", tmp_path / "m"),
    ):
        outcome = fssei(*command)
        assert outcome.status == 2 and outcome.out, outcome.err
        assert f"error: {copy / 'broken.wav'} is not a whole WAV file" in outcome.err
    assert len(gr_fssei.Gallery(gallery).devices()) == 4
