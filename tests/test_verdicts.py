from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gr_fssei
from gr_fssei.gallery.evidence import Panel, log_odds, rarity
from gr_fssei.gallery.verdicts import threshold
from gr_fssei.learning.reception import receive
from gr_fssei.model.bundle import load_model, shipped_models
from gr_fssei.signals.wifi import synthesise
from gr_fssei.signals.wifi.frames import random_frames


def test_enrolled_radios_are_named_in_another_session_and_the_stranger_is_not(scene):
    records = scene.identify(scene.air.samples)
    assert [record.device for record in records] == scene.senders
    assert [record.verdict for record in records] == ["known", "known", "known", "unknown"] * 3
    for record in records:
        scores = [candidate["score"] for candidate in record.candidates]
        assert record.candidates[0] == {"device": record.nearest, "score": record.score}
        assert scores == sorted(scores, reverse=True) and len(scores) == 3
        assert (record.confidence > 0.5) == (record.verdict == "known")


@pytest.mark.parametrize("gain", [1e-4, 0.1, 10, 3e4])
def test_the_level_changes_no_score(scene, gain):
    plain, scaled = (scene.identify(scene.air.samples * factor) for factor in (1, gain))
    assert [record.device for record in scaled] == scene.senders
    np.testing.assert_allclose([r.score for r in scaled], [r.score for r in plain], atol=0.3)


def test_one_radio_under_two_names_is_ambiguous(wifi, tmp_path, rng):
    bursts = wifi.radios[0].transmit(30, rng)
    for index, name in enumerate(("one", "two")):
        samples = receive(bursts[index:20:2], rng, gap=600).samples
        gr_fssei.enroll(tmp_path / "g", samples, name=name, profile="wifi", **wifi.tuning)
    records = list(
        gr_fssei.identify(tmp_path / "g", receive(bursts[20:], rng, gap=600).samples, **wifi.tuning)
    )
    assert [(record.verdict, record.device) for record in records] == [("ambiguous", None)] * 10


def test_a_weak_burst_is_unusable(wifi, rng):
    records = wifi.identify(
        receive(wifi.radios[0].transmit(20, rng), rng, gap=600, snr_db=(2, 2)).samples
    )
    assert {(r.verdict, r.reason, r.device) for r in records} == {("unusable", "too weak", None)}


def test_ppm_is_reported_only_against_a_known_carrier(wifi, tmp_path):
    first = wifi.air.samples[: wifi.air.starts[1]]
    gr_fssei.enroll(tmp_path / "g", first, name="one", profile="wifi", sample_rate=20e6)
    untuned = next(gr_fssei.identify(tmp_path / "g", wifi.air.samples, sample_rate=20e6))
    tuned = wifi.identify(wifi.air.samples)[0]
    assert "cfo_ppm" not in untuned.measurements and untuned.center_frequency is None
    assert tuned.measurements["cfo_ppm"] == pytest.approx(untuned.cfo_hz / 2450, abs=1e-3)


@pytest.mark.parametrize("name", shipped_models())
def test_the_threshold_follows_the_rate_and_the_gallerys_size(name):
    for spread in load_model(name).card.calibration.spreads:
        by_size = [threshold(spread, 0.01, devices) for devices in (1, 16, 1000, 100_000)]
        assert np.all(np.diff(by_size) > 0)
        assert threshold(spread, 0.001, 100) == pytest.approx(by_size[2])


@pytest.mark.parametrize("frame", [(63, 12), (14, 6), (200, 54), (1500, 6)])
def test_the_bits_neither_give_a_name_nor_take_one_away(wifi, tmp_path, rng, monkeypatch, frame):
    same_bits = random_frames(1, 63, 12, rng)
    with monkeypatch.context() as patch:
        patch.setattr(synthesise, "random_frames", lambda count, *_: same_bits.repeat(count, 0))
        sessions = [receive(r.transmit(10, rng), rng, gap=600).samples for r in wifi.radios[:2]]
        clones = receive([b for r in wifi.radios for b in r.transmit(2, rng)], rng, gap=600).samples
    for name, samples in zip("ab", sessions, strict=True):
        gr_fssei.enroll(tmp_path / "g", samples, name=name, profile="wifi", **wifi.tuning)
    changed = replace(wifi.radios[0], fleet=replace(wifi.fleet, frames=(frame,)))
    other_bits = receive(changed.transmit(6, rng), rng, gap=600, snr_db=(25, 30)).samples
    records = gr_fssei.identify(tmp_path / "g", [clones, other_bits], **wifi.tuning)
    assert [r.device for r in records] == [*"aabb", None, None, None, None, *"aaaaaa"]


def test_a_gallery_of_twins_lowers_what_a_match_is_worth(tmp_path, rng):
    """These radios share their flaws but for the carrier, where the model expects all to differ."""
    fleet = synthesise.WifiFleet(twins=True)
    tuning = {"sample_rate": fleet.sample_rate, "center_frequency": fleet.carrier}
    radios = [replace(r, carrier_ppm=rng.uniform(-10, 10)) for r in fleet.draw(60, rng)]
    sessions = [receive(radio.transmit(4, rng), rng, gap=600).samples for radio in radios]
    for name, samples in enumerate(sessions[:30]):
        gr_fssei.enroll(tmp_path / "g", samples, name=str(name), profile="wifi", **tuning)
    strangers = [r.device for r in gr_fssei.identify(tmp_path / "g", sessions[30:], **tuning)]
    assert len(strangers) == 120 and strangers.count(None) >= 116


@given(st.integers(0, 2**32), st.integers(1, 9), st.floats(0.5, 6))
@settings(max_examples=25, deadline=None, derandomize=True)
def test_rarity_is_near_the_share_of_strangers_that_score_as_high(seed, dimensions, loss):
    rng = np.random.default_rng(seed)
    gaps = rng.uniform(2, 9, dimensions) ** (4 / np.sqrt(dimensions))
    ones = np.ones((dimensions, 1))
    panel = Panel(0 * ones, ones, ones, gaps, gaps, 1e-12)
    strangers = rng.standard_normal((200_000, dimensions)) * np.sqrt(1 + gaps)
    score = 0.5 * np.log1p(gaps).sum() - loss
    share = np.mean(log_odds(panel, strangers, 0 * strangers) > score)
    predicted = np.exp(-rarity(panel, 0 * ones.T, np.array([0]), np.array([score]))[0])
    assert share < 1e-4 or 0.6 < predicted / share < 1.6
