from dataclasses import replace

import numpy as np
import pytest

from air import find, measure, shifted
from gr_fssei.core.burst import Segment
from gr_fssei.learning.reception import receive
from gr_fssei.signals.finder import BurstFinder
from gr_fssei.signals.registry import load_profile
from gr_fssei.signals.simulation import complex_normal
from gr_fssei.signals.wifi import ofdm
from gr_fssei.signals.wifi.synthesise import WifiFleet

STILL = WifiFleet(drift_ppm=0, image_drift=0, leak_drift=0)
MARGIN = 24  # of quiet before each simulated frame


def frames(rng, count=20, snr_db=25, fleet=STILL, **flaws):
    radio = replace(fleet.draw(1, np.random.default_rng(3))[0], **flaws)
    return receive(radio.transmit(count, rng), rng, gap=2000, snr_db=(snr_db, snr_db))


def test_the_preamble_is_the_standards():
    # The first samples of each field in the standard's worked example, at a power of 52/64^2.
    waveform = ofdm.preamble_waveform() * 52**0.5 / 64
    np.testing.assert_allclose(
        waveform[1:4], [-0.132 + 0.002j, -0.013 - 0.079j, 0.143 - 0.013j], atol=1e-3
    )
    np.testing.assert_allclose(
        waveform[192:195], [0.156, -0.005 - 0.120j, 0.040 - 0.111j], atol=1e-3
    )


@pytest.mark.parametrize("size", [64, 128, 512])
def test_the_compiled_fft_is_numpys(rng, size):
    values = complex_normal(size, rng).astype(complex)
    forward, backward = values.copy(), values.copy()
    ofdm.fft(forward)
    ofdm.inverse_fft(backward)
    np.testing.assert_allclose(
        [forward, backward], [np.fft.fft(values), size * np.fft.ifft(values)], atol=1e-9
    )


@pytest.mark.parametrize("rate_mbps", ofdm.RATES)
def test_start_and_end_at_every_rate(rng, rate_mbps):
    air = frames(rng, 5, fleet=replace(STILL, frames=((300, rate_mbps),)))
    found = [(s.start_offset, s.end_offset) for s in find("wifi", air.samples, 20e6)]
    np.testing.assert_allclose(
        found, np.stack([air.starts + MARGIN, air.ends - MARGIN], axis=1), atol=1
    )


def test_frames_with_no_gap_between_them(rng):
    sent = [burst[MARGIN:-MARGIN] for burst in STILL.draw(1, rng)[0].transmit(30, rng)]
    air = receive(sent, rng, gap=0)
    np.testing.assert_allclose(
        [s.start_offset for s in find("wifi", air.samples, 20e6)], air.starts, atol=1
    )


def test_a_neighbours_tail_is_not_taken_for_a_ramp(rng):
    sent = [burst[MARGIN:-MARGIN] for burst in STILL.draw(1, rng)[0].transmit(10, rng)]
    ramps = measure("wifi", receive(sent, rng, gap=0).samples, 20e6, 2.45e9)[1]["ramp_ns"]
    assert np.isnan(ramps).tolist() == [False] + [True] * 9


@pytest.mark.parametrize("ppm", [-100, 100])
def test_weak_frames_far_off_frequency_are_found(rng, ppm):
    assert len(find("wifi", frames(rng, 50, snr_db=5, carrier_ppm=ppm).samples, 20e6)) == 50


@pytest.mark.parametrize(
    ("amplitude", "turns"), [(0, 0), (1, 0), (1, 1 / 16), (1, 0.013), (30, 0), (30, 0.2)]
)
def test_nothing_is_found_in_100_million_samples_of_noise(rng, amplitude, turns):
    size = 1_000_000
    tone = amplitude * shifted(np.ones(size), turns)
    finder, found = BurstFinder(load_profile("wifi"), "noise"), []
    for _ in range(100):
        found += finder.feed(Segment(0, 20e6), complex_normal(size, rng) + tone)
    assert not found + finder.finish()


@pytest.mark.parametrize("turns", [0, 0.013])
def test_frames_are_found_beside_a_tone(rng, turns):
    samples = frames(rng, snr_db=15).samples
    assert len(find("wifi", samples + 0.003 * shifted(np.ones(samples.size), turns), 20e6)) == 20


@pytest.mark.parametrize(
    ("length", "rate_mbps", "snr_db"), [(63, 12, 25), (1500, 6, 20), (400, 54, 35), (400, 54, 15)]
)
def test_flaws_come_back_in_their_units_within_their_uncertainty(rng, length, rate_mbps, snr_db):
    gain, phase = 10 ** (0.3 / 20), np.exp(1j * np.radians(-2))
    air = frames(
        rng,
        150,
        snr_db,
        replace(STILL, frames=((length, rate_mbps),), jitter_ppm=0, rician_k_db=(15, 15)),
        carrier_ppm=-7,
        image=(gain * phase - 1) / (gain * phase + 1),
        leak=0.02 - 0.01j,
        cubic=-0.02 + 0.01j,
        ramp_s=200e-9,
        startup_ppm=0,
    )
    analysis, flaws = measure("wifi", air.samples + 0.003, 20e6, 2.45e9)
    truth = {
        "cfo_ppm": (-7, 0.03),
        "iq_gain_db": (0.3, 0.04),
        "iq_phase_deg": (-2, 0.25),
        "leak_i_percent": (2, 0.2),
        "leak_q_percent": (-1, 0.2),
        "am_am_percent": (-2, 0.4),
        "am_pm_deg": (0.573, 0.25),
        "startup_phase_deg": (0, 0.3),
        "clock_ppm": (-7, 7),
        "ramp_ns": (200, 20),
    }
    for name, (value, tolerance) in truth.items():
        assert flaws[name].mean() == pytest.approx(value, abs=tolerance), name
    ratios = analysis.values.std(axis=0) / analysis.sigmas.mean(axis=0)
    assert np.all((ratios > 0.6) & (ratios < 1.6)), ratios
    assert analysis.snr_db.mean() == pytest.approx(snr_db, abs=1)


def test_clipping_leaves_compression_and_the_encoder_out(rng):
    values = frames(rng).samples.view(np.float32)
    analysis, flaws = measure("wifi", np.clip(values, -0.07, 0.07).view(np.complex64), 20e6, 2.45e9)
    assert np.isnan([flaws["am_am_percent"], analysis.slice_noise]).all()
    assert np.isfinite(flaws["iq_gain_db"]).all()


def test_the_encoders_window_does_not_follow_the_payload(rng):
    fleet = replace(STILL, jitter_ppm=0)
    slices = measure("wifi", frames(rng, 10, 70, fleet).samples, 20e6, 2.45e9)[0].slices
    other = measure(
        "wifi", frames(rng, 1, 70, fleet, leak=0.03j, image=0.02).samples, 20e6, 2.45e9
    )[0].slices
    assert np.std(slices - slices.mean(0)) < 0.15 * np.std(other - slices.mean(0))


def test_a_frame_cut_after_its_preamble_is_still_usable(wifi):
    start = wifi.air.starts[-2] + MARGIN
    last = wifi.identify(wifi.air.samples[: start + 700])[-1]
    assert (last.nearest, last.reason, last.end_offset) == ("charlie", None, start + 700)


def test_a_ready_cut_piece_with_no_preamble_is_reported(rng):
    (sighting,) = find("wifi", complex_normal(480, rng), 30e6, ready_cut=True)
    assert (sighting.start_offset, sighting.end_offset, sighting.defect) == (0, 480, "no preamble")


@pytest.mark.parametrize(
    ("rate_mbps", "snr_db"), [(9, 9), (12, 9), (18, 12), (24, 15), (48, 23), (54, 24)]
)
def test_the_code_makes_every_subcarrier_known_where_decisions_alone_would_fail(
    rng, rate_mbps, snr_db
):
    length = 12 * rate_mbps // 2
    fleet = replace(STILL, frames=((length, rate_mbps),), rician_k_db=(15, 15))
    air = frames(rng, 60, snr_db, fleet, cubic=-0.02)
    analysis, flaws = measure("wifi", air.samples, 20e6, 2.45e9)
    bound = 100 * np.sqrt(10 ** (-snr_db / 10) / (2 * 1.3 * 64 * 17))  # of 17 known symbols
    assert np.median(analysis.sigmas[:, 5]) < 1.25 * bound
    assert flaws["am_am_percent"].mean() == pytest.approx(-2, abs=0.35)


def test_a_payload_that_is_no_codeword_falls_back_on_the_preamble(rng):
    air = frames(rng, 20, 12)
    for start in air.starts:
        air.samples[start + 430 : start + 1300] = air.samples[start + 430 : start + 1300][
            ::-1
        ].copy()
    whole, broken = (
        measure("wifi", a.samples, 20e6, 2.45e9)[0] for a in (frames(rng, 20, 12), air)
    )
    assert np.isfinite(broken.values).all()
    assert np.median(broken.sigmas[:, 5]) > 1.7 * np.median(whole.sigmas[:, 5])
