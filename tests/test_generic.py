from dataclasses import replace

import numpy as np
import pytest

import gr_fssei
from air import find, measure, shifted
from gr_fssei.learning.reception import receive
from gr_fssei.signals.generic.measure import MODULATIONS
from gr_fssei.signals.generic.synthesise import SensorFleet
from gr_fssei.signals.simulation import complex_normal

RATE, CARRIER = 250e3, 433.92e6


def in_noise(rng, *bursts, snr_db=25, gap=20_000):
    return receive(
        [burst.astype(np.complex64) for burst in bursts], rng, gap=gap, snr_db=(snr_db, snr_db)
    )


def fsk(bits, hertz=5000, deviation=30_000, symbol=13):
    tones = hertz + deviation * np.repeat(2 * np.array(bits) - 1, symbol)
    return np.exp(2j * np.pi * np.cumsum(tones) / RATE)


def ook(gaps, hertz=-20_000, width=120):
    return shifted(
        np.concatenate([np.arange(width + gap) < width for gap in [*gaps, 0]]), hertz / RATE
    )


def test_a_pulse_train_is_one_burst(rng):
    air = in_noise(rng, ook([500, 1000, 2250] * 5), ook([500] * 8), snr_db=12)
    found = [(s.start_offset, s.end_offset) for s in find("generic", air.samples, RATE)]
    np.testing.assert_allclose(found, np.stack([air.starts, air.ends], axis=1), atol=3)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_floor_is_found_at_any_scale_and_followed_as_it_moves(rng, scale):
    air = in_noise(rng, *[fsk([0, 1] * 50)] * 8, snr_db=15, gap=100_000)
    samples = scale * air.samples * np.logspace(0, 1.5, air.samples.size)
    np.testing.assert_allclose(
        [s.start_offset for s in find("generic", samples, RATE)], air.starts, atol=3
    )


def test_noise_dc_silence_and_a_gain_step_are_no_bursts(rng):
    noise = complex_normal(1_000_000, rng)
    stepped = noise * np.where(np.arange(noise.size) < 400_000, 1, 5)
    for samples in (noise, noise + 20, np.zeros(100_000), stepped, noise[:5]):
        assert not find("generic", samples, RATE)


def test_a_burst_longer_than_the_floors_memory_stays_whole(rng):
    air = in_noise(rng, fsk(rng.integers(2, size=20_000)))
    (sighting,) = find("generic", air.samples, RATE)
    assert sighting.end_offset - sighting.start_offset == pytest.approx(260_000, abs=3)


def test_a_carrier_that_stays_on_becomes_the_floor(rng):
    samples = complex_normal(2_000_000, rng)
    samples[100_000:] += 10 * shifted(np.ones(1_900_000), 0.1)
    samples[1_500_000:1_501_300] += 200 * fsk([0, 1] * 50)
    np.testing.assert_allclose(
        [s.start_offset for s in find("generic", samples, RATE)], [100_000, 1_500_000], atol=3
    )


def test_bursts_at_either_end_of_a_recording_are_cut_off(rng):
    air = in_noise(rng, *[fsk([0, 1] * 100)] * 3)
    samples = air.samples[air.starts[0] + 500 : air.ends[2] - 500]
    assert [sighting.defect for sighting in find("generic", samples, RATE)] == [
        "cut off",
        None,
        "cut off",
    ]


@pytest.mark.parametrize("burst", [fsk([0, 1, 1] * 60), ook([300] * 12)])
def test_a_ready_cut_burst_needs_no_quiet_around_it(rng, burst):
    (sighting,) = find("generic", in_noise(rng, burst, gap=0).samples, RATE, ready_cut=True)
    assert sighting.defect is None and sighting.start_offset < 3
    assert 10 * np.log10(sighting.burst.noise_power / 0.003**2) == pytest.approx(0, abs=3)


@pytest.mark.parametrize("ones", [0.25, 0.5, 0.75])
@pytest.mark.parametrize("rail", [1, 0.03])
def test_fsk_flaws_follow_neither_the_bits_nor_clipping(rng, ones, rail):
    values = in_noise(rng, fsk(rng.random(200) < ones)).samples.view(np.float32)
    analysis, flaws = measure(
        "generic", np.clip(values, -rail, rail).view(np.complex64), RATE, CARRIER
    )
    assert analysis.cfo_hz == pytest.approx([5000], abs=80)
    assert flaws["cfo_ppm"] == pytest.approx(analysis.cfo_hz / 433.92)
    assert flaws["deviation_hz"] == pytest.approx([30_000], rel=0.005)
    assert flaws["symbol_period_us"] == pytest.approx([52], rel=2e-4)
    assert np.isnan(flaws["rise_us"]) == (rail < 1)


@pytest.mark.parametrize("long_gaps", [0.2, 0.7])
def test_ook_flaws_do_not_follow_the_bits(rng, long_gaps):
    air = in_noise(rng, ook(np.where(rng.random(40) < long_gaps, 980, 480)))
    analysis, flaws = measure("generic", air.samples, RATE, CARRIER)
    assert analysis.cfo_hz == pytest.approx([-20_000], abs=5)
    assert flaws["pulse_width_us"] == pytest.approx([480], abs=2)
    assert flaws["symbol_period_us"] == pytest.approx([2400], abs=1)
    assert analysis.snr_db == pytest.approx([25], abs=1)


@pytest.mark.parametrize("points", [2, 4])
def test_psk_carrier_and_clock(rng, points):
    symbols = np.repeat(np.exp(2j * np.pi * rng.integers(points, size=300) / points), 16)
    burst = shifted(np.convolve(symbols, np.ones(6) / 6), 12_345 / RATE)
    analysis, flaws = measure("generic", in_noise(rng, burst).samples, RATE, CARRIER)
    assert analysis.cfo_hz == pytest.approx([12_345], abs=5)
    assert flaws["symbol_period_us"] == pytest.approx([64], rel=1e-3)


@pytest.mark.parametrize("modulation", MODULATIONS)
def test_the_modulation_is_recognised(rng, modulation):
    bursts = [SensorFleet(modulation).draw(1, rng)[0].transmit(1, rng)[0] for _ in range(60)]
    analysis, _ = measure(
        "generic", receive(bursts, rng, gap=4000, snr_db=(12, 30)).samples, RATE, CARRIER
    )
    assert [MODULATIONS[index] for index in analysis.modulations] == [modulation] * 60


def test_interleaved_trains_are_collided(rng):
    both = ook([880] * 20) + np.roll(ook([880] * 20, hertz=10_000), 400)
    assert measure("generic", in_noise(rng, both).samples, RATE, CARRIER)[0].defects == ["collided"]


def test_another_modulation_on_the_same_carrier_is_never_known(sensors, rng):
    clone = replace(
        SensorFleet("fsk").draw(1, rng)[0],
        carrier_ppm=sensors.radios[0].carrier_ppm,
        deviation_hz=2e4,
    )
    records = sensors.identify(
        receive(clone.transmit(5, rng), rng, gap=4000).samples, false_accept=0.99
    )
    assert [record.verdict for record in records] == ["unknown"] * 5


def test_odd_signals_give_records_and_no_crash(sensors, rng):
    sweep = np.exp(1j * 1e-4 * np.arange(9000) ** 2)
    odd = [
        complex_normal(3000, rng),
        sweep,
        np.ones(100),
        np.ones(3000),
        ook([4] * 300, width=3),
        fsk([0, 1] * 3),
    ]
    records = sensors.identify(in_noise(rng, *odd).samples)
    assert len(records) == len(odd) and not any(record.device for record in records)
    assert (
        len(
            list(gr_fssei.detect(np.pad(odd[3], 9000).astype(complex), "generic", sample_rate=RATE))
        )
        == 1
    )


@pytest.mark.parametrize("modulation", ["fsk", "psk"])
@pytest.mark.parametrize("apart_ppm", [0, 3, 40])
def test_two_packets_in_one_burst_collide_unless_they_share_a_carrier(rng, modulation, apart_ppm):
    fleet = SensorFleet(modulation, roughness=0.1)
    for first in (fleet.draw(1, rng)[0] for _ in range(6)):
        second = replace(first, carrier_ppm=first.carrier_ppm + apart_ppm)
        air = receive(
            [*first.transmit(1, rng), *second.transmit(1, rng)], rng, gap=500, snr_db=(25, 25)
        )
        quiet = receive([np.zeros(9000, np.complex64)], rng, gap=0).samples
        analysis, _ = measure(
            "generic", np.concatenate([quiet, air.samples, quiet]), 250e3, fleet.carrier
        )
        assert analysis.defects == ["collided" if apart_ppm else None]


@pytest.mark.parametrize("modulation", ["ook", "fsk", "psk"])
def test_the_start_up_transient_is_measured(rng, modulation):
    fleet = SensorFleet(modulation, roughness=0)
    radio, found = fleet.draw(1, rng)[0], []
    for hertz in (0, 600):
        air = receive(
            replace(radio, startup_hz=hertz).transmit(10, rng), rng, gap=fleet.gap, snr_db=(30, 30)
        )
        found.append(
            np.median(measure("generic", air.samples, 250e3, fleet.carrier)[1]["startup_hz"])
        )
    # The line takes up part of the transient, most of all where it has few points.
    assert abs(found[0]) < 25 and 50 < found[1] < 600
