"""Profiles of the user's own: learned from a capture, with a sync template, and given by path."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.image import imread

import gr_fssei
from air import find, shifted
from gr_fssei.core.errors import ProfileError
from gr_fssei.learning.reception import receive
from gr_fssei.signals.registry import SHIPPED_PROFILES, load_profile
from gr_fssei.signals.simulation import complex_normal
from support import ROOT
from test_docs import code_blocks

RATE, CARRIER, DEVIATION_HZ = 250e3, 433.92e6, 20e3
SYNC = "1010101000101101"
SYMBOL = {"ook": 100, "fsk": 25, "psk": 25}
BITS = 64
RESOLUTION_HZ = 5e3


def keyed(modulation, bits, rng):
    """A burst on a carrier of its own. OOK has Manchester data, so that no gap is long."""
    if modulation == "ook":
        data = [half for bit in rng.integers(2, size=BITS) for half in (bit, 1 - bit)]
    else:
        data = rng.integers(2, size=BITS).tolist()
    levels = np.repeat(np.append([*map(int, bits), *data][: BITS - 1], 1), SYMBOL[modulation])
    signs = 2.0 * levels - 1
    tones = np.exp(2j * np.pi * DEVIATION_HZ / RATE * np.cumsum(signs))
    waveform = {"ook": levels, "fsk": tones, "psk": signs}[modulation]
    return shifted(waveform * np.exp(2j * np.pi * rng.random()), rng.uniform(3e3, 6e3) / RATE)


def with_sync(folder, template):
    path = folder / "sync.yml"
    path.write_text(f"{SHIPPED_PROFILES['generic'].read_text()}sync: {template}")
    return load_profile(path)


@pytest.mark.parametrize("modulation", SYMBOL)
def test_learn_finds_length_band_gap_and_sync(modulation, fssei, tmp_path, rng):
    # Packets come closer together than `generic` can part them.
    gap, symbol = (2000 if modulation == "ook" else 1000), SYMBOL[modulation]
    air = receive([keyed(modulation, SYNC, rng) for _ in range(24)], rng, gap=gap)
    capture, out = tmp_path / "x_433.92M_250k.cf32", tmp_path / "my.yml"
    air.samples.tofile(capture)
    assert len(list(gr_fssei.detect(capture, "generic"))) == 1

    (found,) = fssei("profile", "learn", capture, "--out", out, "--json").records
    assert (found["modulation"], found["bursts"], found["bursts_with_sync"]) == (modulation, 24, 24)
    assert found["length_s"] == pytest.approx(BITS * symbol / RATE, rel=0.02)
    width_hz = RATE / symbol + 2 * DEVIATION_HZ * (modulation == "fsk")
    assert width_hz / 2 < found["bandwidth_hz"] < 2 * width_hz + RESOLUTION_HZ
    runs = np.array(load_profile(out).sync.runs_s) * RATE / symbol
    assert runs[:12] == pytest.approx([1, -1, 1, -1, 1, -1, 1, -3, 1, -1, 2, -1], abs=0.2)
    assert runs.size < 15 and imread(out.with_suffix(".png")).std() > 0.1
    records = fssei("detect", capture, "--profile", out, "--json").records
    assert [r["start_offset"] for r in records] == pytest.approx(air.starts, abs=4)


def test_learn_invents_nothing_and_replaces_nothing(fssei, tmp_path, rng):
    capture, out = tmp_path / "x_250k.cf32", tmp_path / "my.yml"
    learn = ("profile", "learn", capture, "--out", out)
    complex_normal(100_000, rng).tofile(capture)
    assert "0 usable bursts" in fssei(*learn).error and not out.exists()
    receive([keyed("fsk", "", rng) for _ in range(24)], rng, gap=4000).samples.tofile(capture)
    assert fssei(*learn).status == 0 and load_profile(out).sync is None
    assert "already exists" in fssei(*learn).error
    assert fssei("profile", "show", out).out == out.read_text()


def test_learn_on_real_sensors(data):
    tyres = gr_fssei.learn_profile(data / "tyre-sensors" / "devices")
    assert tyres.modulation == "fsk" and np.median(tyres.lengths_s) == pytest.approx(0.01, rel=0.05)
    assert tyres.synced > 0.9 * len(tyres.sightings)
    assert np.abs(tyres.profile.sync.runs_s).sum() * RATE < 560  # where the sensor's ID begins
    weather = gr_fssei.learn_profile(data / "weather-sensors")
    assert weather.modulation == "ook" and 0.009 < weather.profile.gap_s < 0.02
    assert weather.profile.sync is None  # the ID comes first


@given(st.sampled_from(list(SYMBOL)), st.integers(0, 2**32), st.integers(500, 9000))
def test_a_template_keeps_its_own_bursts_and_aligns_them(tmp_path, modulation, seed, chunk):
    rng, symbol = np.random.default_rng(seed), SYMBOL[modulation]
    template = f"modulation: {modulation}, bits: '{SYNC}', baud: {RATE / symbol}"
    profile = with_sync(tmp_path, f"{{{template}, within_s: {5 * symbol / RATE}}}")
    openings = [SYNC, "1100" * 6, "1100" + SYNC]
    air = receive([keyed(modulation, bits, rng) for bits in openings], rng, gap=4000)
    starts = [s.start_offset for s in find(profile, air.samples, RATE, sizes=(chunk,))]
    assert starts == pytest.approx([air.starts[0], air.starts[2] + 4 * symbol], abs=3)
    piece = air.samples[air.starts[1] : air.ends[1]]
    assert [s.defect for s in find(profile, piece, RATE, ready_cut=True)] == ["no preamble"]


@pytest.mark.parametrize(
    ("template", "why"),
    [
        ("bits: 0101, baud: 1k", "in quotes"),
        ("bits: '0101'", "either bits with baud, or runs_us"),
        ("runs_us: [5, 5]", "both levels"),
        ("runs_us: [1.0e+300, -5]", "under 60 s"),
    ],
)
def test_a_template_that_cannot_be_meant(tmp_path, template, why):
    with pytest.raises(ProfileError, match=why):
        with_sync(tmp_path, f"{{modulation: ook, {template}}}")


def test_the_template_in_the_docs_is_valid(tmp_path):
    (block,) = code_blocks(ROOT / "docs" / "profiles.md", "yaml")
    assert with_sync(tmp_path, block.removeprefix("sync:")).sync.runs_s[:2] == [
        1 / 19200,
        -1 / 19200,
    ]


def test_a_gallery_keeps_a_learned_profile_with_its_template(fssei, tmp_path, rng):
    capture, out, gallery = tmp_path / "x_433.92M_250k.cf32", tmp_path / "my.YML", tmp_path / "g"
    burst = keyed("fsk", SYNC, rng)
    receive([burst] * 8 + [keyed("fsk", "1100" * 6, rng)], rng, gap=4000).samples.tofile(capture)
    assert fssei("profile", "learn", capture, "--out", out).status == 0
    for option in ("--profile", "--model"):
        assert fssei("enroll", gallery, capture, "--name", "one", option, out).status == 0
    assert fssei("gallery", "migrate", gallery, "--profile", out).status == 0
    out.unlink()
    assert [r.device for r in gr_fssei.identify(gallery, capture)] == ["one"] * 8


def test_a_profile_without_a_template_is_stored_as_it_always_was():
    assert "sync" not in load_profile("generic").model_dump_json()


def test_commands_and_blocks_take_a_profiles_path(fssei, tmp_path):
    path, fleet = tmp_path / "mine.yaml", tmp_path / "fleet"
    path.write_text(SHIPPED_PROFILES["wifi"].read_text().replace("name: wifi", "name: mine"))
    labelled = (fleet, "--labels", "folder")
    for command in (
        ("simulate", fleet, "--devices", 3, "--bursts", 12),
        ("evaluate", *labelled, "--episodes", 1, "--shots", 1),
        ("train", *labelled, "--steps", 1, "--out", tmp_path / "m"),
    ):
        outcome = fssei(*command, "--profile", path)
        assert outcome.status == 0, outcome.err
    assert '"name": "mine"' in (tmp_path / "m" / "model.json").read_text()
    pytest.importorskip("gnuradio")
    from gr_fssei.blocks.parameters import method_of

    assert method_of(path).profile.name == "mine"
