import tracemalloc

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st

import gr_fssei
from forms import write_pair
from gr_fssei.core.errors import RecordingError
from gr_fssei.core.units import format_hertz, parse_hertz
from gr_fssei.recordings.labels import labeller
from gr_fssei.recordings.recording import Hints
from gr_fssei.recordings.sources import open_recordings
from gr_fssei.signals.simulation import complex_normal

VALUES = np.array([0.5 - 0.25j, -0.75 + 0.125j, 0.0 + 0.875j])
DATATYPES = ["ci8", "cu8"] + [
    f"c{kind}_{order}"
    for kind in ("f32", "f64", "i16", "i32", "u16", "u32")
    for order in ("le", "be")
]


def opened(path, **hints):
    (recording,) = open_recordings(path, Hints(**hints))
    return recording


def samples_of(recording):
    return np.concatenate([chunk for _, chunk in recording.chunks()])


@pytest.mark.parametrize("datatype", DATATYPES)
@pytest.mark.parametrize("suffix", [".sigmf-meta", ".sigmf-data"])
def test_every_complex_datatype_by_either_name(tmp_path, datatype, suffix):
    kind, bits = datatype[1], int(datatype[2:].split("_")[0])
    values = VALUES.view(float)
    if kind != "f":
        values = (values + (kind == "u")) * 2 ** (bits - 1)
    order = ">" if datatype.endswith("be") else "<"
    path = write_pair(
        tmp_path / "x", values.astype(f"{order}{kind}{bits // 8}").tobytes(), datatype=datatype
    )
    recording = opened(path.with_suffix(suffix))
    assert recording.name == str(path)
    half_code = (0.5 + 0.5j) / 2 ** (bits - 1) if kind == "u" else 0
    np.testing.assert_allclose(samples_of(recording), VALUES + half_code, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "rate", "frequency"),
    [
        ("g001_433.92M_250k.cu8", 250e3, 433.92e6),
        ("1461418024_868M_1024k.cs8", 1024e3, 868e6),
        ("door-315MHz-2.4Msps.cs16", 2.4e6, 315e6),
        ("at_3m_433920kHz_250ksps.CU8", 250e3, 433.92e6),
        ("g001_433.92M_250k (copy).cu8", 250e3, 433.92e6),
        ("g001_250k.cf32", 250e3, None),
    ],
)
def test_raw_names_give_rate_and_frequency(tmp_path, name, rate, frequency):
    (tmp_path / name).write_bytes(bytes(16))
    (segment,) = opened(tmp_path / name).segments
    assert (segment.sample_rate, segment.center_frequency) == (rate, frequency)


def test_two_frequencies_in_a_name_are_not_guessed_between(tmp_path):
    path = tmp_path / "x_2450M_20M.cf32"
    path.write_bytes(bytes(16))
    with pytest.raises(RecordingError, match="both 2450M and 20M"):
        opened(path, sample_rate=20e6)
    assert (
        opened(path, sample_rate=20e6, center_frequency=2.45e9).segments[0].center_frequency
        == 2.45e9
    )


def test_what_a_source_says_wins_over_a_hint(tmp_path, caplog):
    path = write_pair(tmp_path / "x", bytes(16))
    assert opened(path, sample_rate=2e6).segments[0].sample_rate == 1e6
    assert "--rate" in caplog.text


@pytest.mark.parametrize("missing", range(1, 8))
def test_a_file_cut_mid_sample_is_read_as_far_as_it_goes(tmp_path, missing):
    path = write_pair(tmp_path / "x", VALUES.astype("<c8").tobytes()[:-missing])
    np.testing.assert_array_equal(samples_of(opened(path)), VALUES[:2])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_metadata_as_windows_saves_it(tmp_path, encoding):
    assert opened(write_pair(tmp_path / "x", bytes(16), encoding=encoding)).length == 2


def test_captures_headers_and_offset(tmp_path):
    first, second = VALUES[:2].astype("<c8").tobytes(), VALUES[2:].astype("<c8").tobytes()
    captures = [
        {
            "sample_start": 100,
            "header_bytes": 3,
            "frequency": 1e8,
            "datetime": "1970-01-01T00:01:00.5Z",
        },
        {"sample_start": 102, "header_bytes": 5, "frequency": 2e8},
    ]
    data = b"abc" + first + b"defgh" + second + bytes(9)
    recording = opened(write_pair(tmp_path / "x", data, captures, offset=100, trailing_bytes=9))
    np.testing.assert_array_equal(samples_of(recording), VALUES)
    facts = [(s.start_offset, s.center_frequency, s.start_time_s) for s in recording.segments]
    assert facts == [(0, 1e8, 60.5), (2, 2e8, None)]


def test_only_annotations_that_tile_the_file_mark_ready_cut_bursts(tmp_path):
    def pieces(spans):
        notes = [{"sample_start": start, "sample_count": count} for start, count in spans]
        recording = opened(write_pair(tmp_path / "x", bytes(80), annotations=notes))
        return [(segment.start_offset, segment.ready_cut) for segment in recording.segments]

    assert pieces([(0, 4), (4, 6)]) == [(0, True), (4, True)]
    assert pieces([(0, 4), (5, 5)]) == [(0, False)]


def test_folders_are_searched_in_order_and_a_pair_counts_once(tmp_path):
    (tmp_path / "b").mkdir()
    write_pair(tmp_path / "b" / "x", bytes(8))
    for name in ("a_250k.cu8", "._a_250k.cu8", "notes.txt"):
        (tmp_path / name).write_bytes(bytes(8))
    names = [recording.name for recording in open_recordings(tmp_path, Hints())]
    assert names == [str(tmp_path / "a_250k.cu8"), str(tmp_path / "b" / "x.sigmf-meta")]


def test_labels(tmp_path):
    notes = [
        {"sample_start": 0, "sample_count": 60, "label": "long"},
        {"sample_start": 10, "sample_count": 10, "label": "inner"},
        {"sample_start": 70, "sample_count": 10, "label": 7},
    ]
    recording = opened(write_pair(tmp_path / "unit42_run1", bytes(800), annotations=notes))
    by_note = labeller("annotations")(recording)
    assert [by_note(start, start + 4) for start in (0, 12, 40, 62, 72)] == [
        "long",
        None,
        "long",
        None,
        "7",
    ]
    assert labeller("folder")(recording)(0, 1) == tmp_path.name
    assert labeller(r"filename:unit(\d+)")(recording)(0, 1) == "42"


def test_written_sigmf_is_valid(wifi):
    recording = sigmf.fromfile(str(wifi.tomorrow))
    recording.validate()
    np.testing.assert_array_equal(recording.read_samples(), wifi.air.samples)


@pytest.mark.parametrize(
    ("profile", "name"), [("wifi", "x_20000k.cf32"), ("generic", "x_250k.cf32")]
)
def test_a_long_file_is_never_held_whole(tmp_path, rng, profile, name):
    complex_normal(1 << 22, rng).tofile(tmp_path / name)
    assert not list(gr_fssei.detect(tmp_path / name, profile))  # compiles
    tracemalloc.start()
    list(gr_fssei.detect(tmp_path / name, profile))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / name).stat().st_size / 5


@pytest.mark.parametrize(
    ("text", "hertz"),
    [("2.45G", 2.45e9), ("250k", 250e3), ("20e6", 20e6), ("433.92 MHz", 433.92e6)],
)
def test_frequencies_as_people_type_them(text, hertz):
    assert parse_hertz(text) == hertz


@given(st.integers(1, 9_999_999), st.sampled_from([1, 1000]))
def test_a_printed_frequency_reads_back(digits, scale):
    assert parse_hertz(format_hertz(digits * scale)) == digits * scale
