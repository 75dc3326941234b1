"""What holds for every family: chunks, tuning and invalid samples."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from air import find, shifted
from gr_fssei.core.errors import RecordingError
from gr_fssei.learning.reception import receive
from gr_fssei.signals.buffer import SampleBuffer
from gr_fssei.signals.registry import load_profile
from gr_fssei.signals.tuner import Tuner, Tuning
from gr_fssei.signals.zscore import zscore

chunk_sizes = st.lists(st.integers(1, 40) | st.integers(1, 70_000), max_size=5).map(
    lambda sizes: (*sizes, 700)
)


def everything(sighting):
    burst = sighting.burst
    facts = (
        burst.samples.tobytes(),
        burst.sync,
        burst.noise_power,
        burst.receiver_dc,
        burst.clipped_share,
    )
    return sighting.burst_id, sighting.start_offset, sighting.end_offset, sighting.defect, facts


@pytest.mark.parametrize("retuned", [False, True])
@given(sizes=chunk_sizes, trim=st.integers(0, 5000))
def test_chunk_sizes_change_nothing(scene, retuned, sizes, trim):
    rate, carrier = scene.fleet.sample_rate, scene.fleet.carrier
    profile = load_profile(scene.profile).model_copy(
        update={"sample_rate": rate, "carrier": carrier}
    )
    samples = scene.air.samples[: scene.air.ends[8] - trim].copy()
    samples[scene.air.starts[2] + 700] = np.nan
    if retuned:
        samples, rate, carrier = (
            shifted(resample_poly(samples, 3, 2), 0.1),
            1.5 * rate,
            carrier - 0.15 * rate,
        )
    whole = find(profile, samples, rate, carrier, sizes=[samples.size])
    assert len(whole) >= 6
    assert list(map(everything, find(profile, samples, rate, carrier, sizes))) == list(
        map(everything, whole)
    )


@pytest.mark.parametrize(
    ("up", "down", "offset"), [(2, 1, 0.0), (5, 4, 0.1), (3, 1, -0.7), (251, 125, 0.3)]
)
def test_another_rate_or_tuning_gives_the_same_names_at_its_own_offsets(scene, up, down, offset):
    rate, ratio = scene.fleet.sample_rate, up / down
    samples = shifted(resample_poly(scene.air.samples, up, down), offset / ratio)
    moved = scene.identify(
        samples, sample_rate=rate * ratio, center_frequency=scene.fleet.carrier - offset * rate
    )
    plain = scene.identify(scene.air.samples)
    assert [record.device for record in moved] == scene.senders
    for one, other in zip(moved, plain, strict=True):
        assert one.start_offset == pytest.approx(other.start_offset * ratio, abs=2 * ratio)
        assert one.cfo_hz == pytest.approx(other.cfo_hz, abs=60)
        assert one.sample_rate == rate * ratio


def test_a_source_that_cannot_hold_the_signal_is_refused(wifi, sensors):
    with pytest.raises(RecordingError, match="cannot hold the signal"):
        wifi.identify(wifi.air.samples, sample_rate=10e6)
    with pytest.raises(RecordingError, match="cannot hold the signal"):
        wifi.identify(wifi.air.samples, carrier=2.46e9)
    with pytest.raises(RecordingError, match=r"cannot hold the signal.*314\.875 MHz"):
        sensors.identify(sensors.air.samples, center_frequency=315e6)


def test_a_wifi_device_may_change_channel(wifi, rng):
    radio = replace(wifi.radios[1], fleet=replace(wifi.fleet, carrier=2.412e9))
    air = receive(radio.transmit(4, rng), rng, gap=600)
    assert [record.device for record in wifi.identify(air.samples, center_frequency=2.412e9)] == [
        "bravo"
    ] * 4


def tuned(samples, tuning):
    source, working = SampleBuffer(), SampleBuffer()
    source.extend(samples.size)[:] = samples
    Tuner(tuning).run(source, working, final=True)
    return working.samples


@given(st.floats(0.3, 8), st.floats(-0.1, 0.1), st.floats(-0.1, 0.1))
def test_a_tone_comes_out_where_it_should(ratio, shift, tone):
    output = tuned(
        shifted(np.ones(6000), shift + tone / max(ratio, 1)),
        Tuning(1e6 * ratio, 1e6, None, 1e6 * ratio * shift),
    )
    expected = shifted(np.ones(output.size), tone * min(ratio, 1))
    middle = slice(output.size // 4, -output.size // 4)
    assert np.abs(output - expected)[middle].max() < 5e-3


def test_a_shift_does_not_wrap_one_edge_of_the_band_to_the_other():
    output = tuned(shifted(np.ones(4000), -0.45), Tuning(1e6, 1e6, None, 0.2e6))
    assert np.abs(output[500:-500]).max() < 1e-3


@pytest.mark.parametrize("value", [np.nan, np.inf, complex(0, -np.inf), 1e30])
def test_an_invalid_sample_spoils_only_its_own_burst(scene, value):
    samples = scene.air.samples.copy()
    samples[[5, scene.air.starts[1] + 600, scene.air.starts[4] - 300]] = value
    records = scene.identify(samples)
    assert (records[1].verdict, records[1].reason) == ("unusable", "invalid samples")
    assert [record.device for record in records] == [scene.senders[0], None, *scene.senders[2:]]


@given(st.floats(1e-6, 1e6), st.complex_numbers(max_magnitude=3))
def test_zscore_takes_out_one_complex_mean_and_one_real_scale(scale, mean):
    slices = np.random.default_rng(0).normal(size=(2, 64, 2)) @ [1, 0.3j]
    scored = zscore((scale * (slices + mean)).astype(np.complex64))
    centred = slices - slices.mean(1, keepdims=True)
    np.testing.assert_allclose(scored, centred / centred.std(1, keepdims=True), atol=1e-4)
