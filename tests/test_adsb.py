from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gr_fssei
import simulated_fleets
from air import find, measure
from gr_fssei.core.errors import RecordingError
from gr_fssei.learning.reception import receive
from gr_fssei.signals.adsb import mode_s, synthesise
from gr_fssei.signals.adsb.synthesise import AdsbFleet
from gr_fssei.signals.simulation import complex_normal
from gr_fssei.signals.zscore import zscore

CARRIER = 1090e6


def replies(rng, radio, count=20, snr_db=25):
    return receive(radio.transmit(count, rng), rng, gap=radio.fleet.gap, snr_db=(snr_db, snr_db))


def bits_of(text):
    return np.unpackbits(np.frombuffer(bytes.fromhex(text), np.uint8))


def test_parity_on_a_published_message():
    bits = bits_of("8d4840d6202cc371c32ce0576098")
    assert mode_s.syndrome(bits) == 0
    assert all(mode_s.syndrome(bits ^ np.eye(112, dtype=np.uint8)[n]) for n in range(112))


@pytest.mark.parametrize("rate", [2e6, 2.048e6, 2.4e6, 3.2e6, 6e6, 10e6, 20e6, 50e6])
def test_replies_are_found_once_and_read_at_any_rate(rng, rate):
    radios = AdsbFleet(rate).draw(30, rng)
    air = receive([b for r in radios for b in r.transmit(2, rng)], rng, gap=radios[0].fleet.gap)
    right = 0
    for sighting in (found := find("adsb", air.samples, rate, CARRIER)):
        index = air.burst_at(sighting.start_offset, sighting.end_offset)
        assert sighting.claimed_id in (None, f"{radios[index // 2].address:06x}")
        right += sighting.claimed_id is not None
        assert (
            abs((sighting.start_offset - air.starts[index] - 0.5) / rate - 2e-6) < 0.2e-6 + 1 / rate
        )
    assert len(found) <= 60 and right >= (59 if rate > 2.1e6 else 50)


def test_a_slower_source_is_refused(rng):
    with pytest.raises(RecordingError, match="at least 2 MS/s"):
        list(gr_fssei.detect(complex_normal(1000, rng), "adsb", sample_rate=1e6))


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=4), st.sampled_from([2.4e6, 10e6]))
def test_chunks_change_nothing(sizes, rate):
    rng = np.random.default_rng(1)
    samples = replies(rng, AdsbFleet(rate).draw(1, rng)[0], 3).samples
    whole, cut = (
        find("adsb", samples, rate, sizes=s) for s in ([samples.size], [9 + n for n in sizes])
    )
    assert len(whole) == 3
    for one, other in zip(whole, cut, strict=True):
        assert (one.start_offset, one.claimed_id) == (other.start_offset, other.claimed_id)
        assert (
            one.burst.sync == other.burst.sync and one.burst.noise_power == other.burst.noise_power
        )
        np.testing.assert_array_equal(one.burst.samples, other.burst.samples)


@pytest.mark.parametrize("rate", [2e6, 2.4e6, 20e6])
def test_noise_gives_no_burst_and_no_address(rng, rate):
    assert find("adsb", complex_normal(20_000_000, rng), rate) == []


def test_a_reply_whose_parity_fails_is_measured_but_claims_nothing(rng, monkeypatch):
    monkeypatch.setattr(mode_s, "squitter", lambda *_: bits_of("8d4840d6202cc371c32ce0576099"))
    air = replies(rng, AdsbFleet().draw(1, rng)[0], 4)
    records = list(gr_fssei.detect(air.samples, "adsb", sample_rate=20e6))
    assert [(r.claimed_id, round(r.snr_db / 5)) for r in records] == [(None, 5)] * 4


def test_flaws_come_back_in_their_units_within_their_uncertainty(rng):
    plain = AdsbFleet(50e6, drift_hz=0, doppler_hz=0).draw(1, rng)[0]
    radio = replace(
        plain, carrier_hz=109e3, rise_s=90e-9, fall_s=180e-9, width_s=30e-9, droop_db=0.7, am_pm=0.2
    )
    analysis, flaws = measure("adsb", replies(rng, radio, 60).samples, 50e6, CARRIER)
    truth = {
        "cfo_ppm": (100, 0.02),
        "rise_ns": (95, 10),
        "fall_ns": (190, 15),
        "pulse_width_ns": (530, 2),
        "droop_db": (0.7, 0.03),
        "edge_phase_deg": (11.5, 2),
        "clock_ppm": (0, 5),
    }
    for name, (value, tolerance) in truth.items():
        assert flaws[name].mean() == pytest.approx(value, abs=tolerance), name
    ratios = analysis.values.std(axis=0) / analysis.sigmas.mean(axis=0)
    assert np.all((ratios > 0.4) & (ratios < 1.5)), ratios


def test_the_fingerprint_does_not_see_the_bits(rng, monkeypatch):
    radio, found = AdsbFleet(drift_hz=0, doppler_hz=0).draw(1, rng)[0], []
    for tail in ("00" * 13, "ff" * 13, "5a" * 13):
        monkeypatch.setattr(synthesise.mode_s, "squitter", lambda *_, t=tail: bits_of("8d" + t))
        found.append(measure("adsb", replies(rng, radio, 30).samples, 20e6, CARRIER)[0])
    for other in found[1:]:
        gaps = np.abs(other.values.mean(axis=0) - found[0].values.mean(axis=0))
        assert np.all(gaps < 1.5 * other.sigmas.mean(axis=0))
        assert np.abs((zscore(other.slices) - zscore(found[0].slices)).mean(axis=0)).max() < 0.03


def test_aircraft_are_named_in_another_session():
    figures = simulated_fleets.Galleries(AdsbFleet(), "adsb", 100, 1).another_session(3)
    assert figures["nearest right"] >= 0.995 and figures["named"] >= 0.97
    assert figures["strangers named"] <= 0.04


def test_evaluation_has_a_control_that_sees_only_the_bits(fssei, tmp_path):
    arguments = ("--profile", "adsb", "--devices", 6, "--bursts", 30)
    assert fssei("simulate", tmp_path / "fleet", *arguments).status == 0
    evaluation = gr_fssei.evaluate(
        tmp_path / "fleet", profile="adsb", labels="claimed", shots=[10], episodes=20
    )
    accuracy = {row["method"]: row["accuracy"] for row in evaluation.tables["episodes"]}
    assert accuracy["bits alone"] > 0.8 and accuracy["model"] > 0.99
