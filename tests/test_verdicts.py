import numpy as np
import pytest

import gr_fssei
from gr_fssei.gallery.verdicts import threshold
from gr_fssei.learning.reception import receive
from gr_fssei.model.bundle import load_model, shipped_models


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
    gr_fssei.enroll(tmp_path / "g", wifi.air.samples, name="all", profile="wifi", sample_rate=20e6)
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
