"""The project's accuracy targets, through the benchmarks' own code."""

import pytest

import accuracy
import real_captures
import simulated_fleets
from gr_fssei.signals.wifi.synthesise import WifiFleet


def test_every_real_target(data, monkeypatch):
    monkeypatch.setattr(real_captures, "DATA", data)
    monkeypatch.setattr(real_captures, "shuffled_tyres", lambda *_: 0.25)  # slow, and has no target
    rows = {name: (figures, targets) for name, figures, targets in accuracy.real()}
    assert {
        name: accuracy.missed(*row) for name, row in rows.items() if accuracy.missed(*row)
    } == {}
    assert rows["tyre-sensors"][0]["queries"] == 37 and rows["weather-sensors"][0]["queries"] == 25
    assert rows["wifi-preambles"][0]["bursts"] == 444 + 437


def test_a_miss_is_reported():
    targets = {"high": (">=", 0.5), "low": ("<=", 0.5), "met": (">=", 0.5)}
    assert accuracy.missed({"high": 0.4, "low": 0.6, "met": 0.5}, targets) == ["high", "low"]


def test_real_wifi_frames(data):
    tally = real_captures.wifi_frames(data)
    assert tally["within 2 samples"] >= 307 and tally["found"] <= tally["listed"] == 310


def test_real_sigmf_that_is_not_iq(data, fssei):
    assert "not complex IQ" in fssei("detect", data / "sigmf", "--profile", "generic").error


@pytest.fixture(scope="module")
def galleries():
    return simulated_fleets.Galleries(WifiFleet(), "wifi", devices=16, count=10)


@pytest.mark.parametrize(
    ("options", "nearest", "named"),
    [
        ({}, 0.997, 0.985),
        ({"receiver": "another"}, 0.995, 0.97),
        ({"receiver": "calibrated"}, 0.995, 0.97),
        ({"adapt": True}, 0.997, 0.985),
        ({"snr_db": (10, 15)}, 0.98, 0.7),
        ({"snr_db": (10, 15), "pool": True}, 0.98, 0.85),
    ],
)
def test_the_reference_fleet_in_another_session(galleries, options, nearest, named):
    figures = galleries.another_session(5, **options)
    assert figures["nearest right"] >= nearest and figures["named"] >= named
    assert figures["strangers named"] <= 0.03  # 160 strangers are too few to test for 0.01
    assert figures["calibration error"] <= 0.05 and figures["wrong name"] <= 0.005


def test_the_encoder_halves_the_errors_on_a_flaw_that_it_never_saw():
    errors = simulated_fleets.twins(simulated_fleets.clock_spur, galleries=3)
    assert errors["measurements alone"] >= max(200, 2 * errors["with the encoder"])


def test_the_reference_fleet_by_the_encoder_alone():
    assert simulated_fleets.encoder_alone(galleries=8) >= 0.90


def test_the_speed_benchmark_runs_and_loses_no_frame():
    pytest.importorskip("gnuradio")
    import block_speed

    figures = block_speed.measure(seconds=0.1, repeats=1, devices=4)
    assert figures["frames reported, worst run"] == figures["frames sent"] > 150
