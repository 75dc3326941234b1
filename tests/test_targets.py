"""The project's accuracy targets, through the benchmarks' own code."""

import pytest

import gr_fssei
import real_captures
import simulated_fleets
from gr_fssei.signals.wifi.synthesise import WifiFleet


@pytest.mark.parametrize(
    ("kind", "queries", "least"), [("tyre-sensors", 37, 35), ("weather-sensors", 25, 23)]
)
def test_real_sensors(data, tmp_path, kind, queries, least):
    tally = real_captures.sensors(data, kind, tmp_path)
    assert tally["queries"] == queries and tally["nearest right"] >= least
    assert tally["wrong name"] == 0 and tally["foreign known"] <= 1


def test_real_wifi_frames(data):
    tally = real_captures.wifi_frames(data)
    assert tally["within 2 samples"] >= 307 and tally["found"] <= tally["listed"] == 310


def test_a_real_access_point_keeps_its_name(data, tmp_path):
    verdicts = real_captures.access_point(data, tmp_path)
    assert verdicts["known"] >= 0.95 * sum(verdicts.values())


def test_ready_cut_preambles_of_two_alike_devices(data, tmp_path):
    assert (
        len(
            list(
                gr_fssei.detect(data / "wifi-preambles" / "position1" / "lenovo.sigmf-meta", "wifi")
            )
        )
        == 448
    )
    verdicts = real_captures.wifi_preambles(data, tmp_path)
    assert sum(verdicts.values()) == 444 + 437 and verdicts.get("wrong name", 0) <= 44


def test_real_sigmf_that_is_not_iq(data, fssei):
    assert "not complex IQ" in fssei("detect", data / "sigmf", "--profile", "generic").error


def test_the_reference_fleet_in_another_session():
    figures = simulated_fleets.another_session(
        WifiFleet(), "wifi", devices=16, galleries=8, queries=10
    )
    assert figures["nearest right"] >= 0.99 and figures["named"] >= 0.97
    assert figures["strangers named"] <= 0.03  # 128 strangers are too few to test for 0.01


def test_the_reference_fleet_by_the_encoder_alone():
    assert simulated_fleets.encoder_alone(galleries=8) >= 0.90


def test_the_speed_benchmark_runs_and_loses_no_frame():
    pytest.importorskip("gnuradio")
    import block_speed

    figures = block_speed.measure(seconds=0.1, repeats=1, devices=4)
    assert figures["frames reported, worst run"] == figures["frames sent"] > 150
