import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from gr_fssei.blocks import wire
from gr_fssei.blocks.live.frames import parse_frame
from gr_fssei.blocks.meter import Meter
from gr_fssei.blocks.tags import Tag, Timeline
from gr_fssei.core.burst import Segment
from gr_fssei.core.errors import MessageError
from gr_fssei.recordings.datatypes import RAW_FORMATS
from gr_fssei.signals.simulation import complex_normal

TEXT = st.text(st.characters(codec="utf-8"))
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(1 << 63), (1 << 63) - 1)
    | st.floats(allow_nan=False)
    | st.complex_numbers(allow_nan=False)
    | TEXT
    | st.binary(min_size=1),
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(TEXT, inner, min_size=1)
    ),
    max_leaves=12,
)


def through_gnu_radio(value):
    pmt = pytest.importorskip("pmt")
    return wire.decode(pmt.serialize_str(pmt.deserialize_str(wire.encode(value))))[0]


@given(VALUES)
def test_values_come_back_from_gnu_radio_as_they_were(value):
    assert through_gnu_radio(value) == value


@given(arrays.arrays(st.sampled_from(["i2", "u8", "f4", "f8", "c8", "c16"]), st.integers(1, 9)))
def test_arrays_come_back_from_gnu_radio_as_they_were(array):
    np.testing.assert_array_equal(through_gnu_radio(array), array, strict=True)


@given(VALUES, st.data())
def test_a_message_that_is_cut_short_is_refused(value, data):
    serial = wire.encode(value)
    with pytest.raises(MessageError):
        wire.decode(serial[: data.draw(st.integers(0, len(serial) - 1))])


@pytest.mark.parametrize("tags", [1, 3, 1000])
def test_a_frame_with_fewer_tags_than_it_says_is_refused(tags):
    header = b"\xf0\x5f\x01" + bytes(8) + tags.to_bytes(8, "little")
    with pytest.raises(MessageError):
        parse_frame(header + bytes(range(40, 72)), RAW_FORMATS["cf32"])


RADIO = {"rx_rate": 1e6, "rx_freq": 1e9}


@pytest.mark.parametrize(
    ("tags", "segment", "overflows"),
    [
        (RADIO | {"rx_time": (5, 0.0001)}, Segment(0, 1e6, 1e9, 5.0), 0),
        (RADIO | {"rx_time": (5, 0.25)}, Segment(100, 1e6, 1e9, 5.25), 1),
        (RADIO, Segment(100, 1e6, 1e9), 1),  # gr-soapy, on a radio with no clock
        ({"rx_freq": 1e9}, Segment(0, 1e6, 1e9, 5.0), 0),
        ({"rx_freq": 2e9}, Segment(100, 1e6, 2e9, 5.0001), 0),
        ({"rx_rate": 2e6, "rx_time": 7.0}, Segment(100, 2e6, 1e9, 7.0), 0),
    ],
)
def test_what_a_radios_tags_mean(tags, segment, overflows):
    timeline = Timeline(Segment(0, 5e5))
    marks = [Tag(0, *tag) for tag in (RADIO | {"rx_time": (5, 0.0)}).items()]
    marks += [Tag(100, *tag) for tag in tags.items()]
    chunks = list(timeline.cut(np.zeros(300, np.complex64), marks))
    assert [samples.size for _, samples in chunks] == [100, 200]
    assert (chunks[1][0], timeline.overflows) == (segment, overflows)


@pytest.mark.parametrize("value", [0, -1e6, float("nan"), "fast", None, (1, "x")])
def test_a_rate_that_is_none_is_refused(value):
    with pytest.raises(MessageError, match="rx_rate"):
        list(Timeline(Segment(0, 1e6)).cut(np.zeros(9, np.complex64), [Tag(3, "rx_rate", value)]))


def test_the_status_line_reads_the_floor_under_bursts_and_dc(rng, capsys):
    meter = Meter()
    for _ in range(200):
        samples = np.float32(0.01) * complex_normal(20_000, rng) + np.complex64(0.1)
        samples[:2000] = np.resize([1 + 0.5j, -1 - 0.5j], 2000)
        meter.measure(samples)
    meter.show(overflows=2, bursts=1200, dropped=3)
    _, noise, rest = capsys.readouterr().err.split("  ", 2)
    assert float(noise.split()[1]) == pytest.approx(-40, abs=0.3)
    assert rest == "clipped 5.00%  bursts 1,200  dropped 3  overflows 2\n"
