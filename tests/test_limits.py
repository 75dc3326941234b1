"""Input that is too large, damaged, or points outside its folder ends in a clear error."""

import json
import os
import pickle
import tarfile

import numpy as np
import pytest

from forms import every_form, saved, write_pair, write_tar, written
from gr_fssei.core import limits
from gr_fssei.core.errors import FsseiError, ProfileError, RecordingError, UsageError
from gr_fssei.learning.recipe import SHIPPED_RECIPES, load_recipe
from gr_fssei.pipeline.detection import find_bursts
from gr_fssei.recordings.label_table import LABEL_COLUMNS, LabelTable
from gr_fssei.recordings.recording import Hints
from gr_fssei.recordings.sources import open_file, open_recordings
from gr_fssei.signals.registry import SHIPPED_PROFILES, load_profile
from gr_fssei.signals.simulation import complex_normal
from support import ROOT

GENERIC = SHIPPED_PROFILES["generic"].read_text()
ODD_VALUES = [None, True, -1, 0, 1e-300, 1e300, 10**30, "", "\0", "..", "a\nb", [], [[]], {}]


def refused(path, why):
    with pytest.raises(RecordingError, match=why):
        list(open_recordings(path, Hints(1e6)))


def hollow(path, size):
    path.touch()
    os.truncate(path, size + 1)
    return path


def test_the_docs_state_each_limit():
    page = (ROOT / "docs" / "recordings.md").read_text()
    for name in filter(str.isupper, dir(limits)):
        value = getattr(limits, name)
        sizes = (f"{value >> 20} MiB" if value >> 20 else f"{value >> 10} KiB",)
        assert any(text in page for text in (sizes if "BYTES" in name else (f"{value:,}",))), name


def test_files_past_a_limit_are_refused(tmp_path):
    refused(hollow(tmp_path / "big.sigmf-meta", limits.MAX_METADATA_BYTES), "over 256 MiB")
    for kind in ("captures", "annotations"):
        text = json.dumps({kind: [0] * (limits.MAX_PARTS + 1)})
        refused(written(tmp_path / "x.sigmf-meta", text.encode()), f"over 1,000,000 {kind}")
    many = np.zeros((limits.MAX_PARTS + 1, 1, 2), "i1")
    refused(saved(tmp_path / "x.npy", many), "over 1,000,000 bursts")
    headers = tarfile.TarInfo("x").tobuf() * (limits.MAX_ARCHIVE_MEMBERS + 1)
    refused(written(tmp_path / "x.sigmf", headers), "over 20,000 members")
    refused(write_tar(tmp_path / "x.sigmf", {"x" * 100_000: b""}), "header is too long")
    refused(write_pair(tmp_path / "x", bytes(8), num_channels=65), "65 channels")
    refused(written(tmp_path / "x.sigmf.gz", b"x"), "compressed. Unpack it")
    with pytest.raises(UsageError, match="over 64 MiB"):
        LabelTable(hollow(tmp_path / "x.csv", limits.MAX_TABLE_BYTES), LABEL_COLUMNS)
    with pytest.raises(ProfileError, match="over 256 KiB"):
        load_profile(hollow(tmp_path / "x.yml", limits.MAX_YAML_BYTES))


def test_a_source_far_slower_than_the_working_rate_is_refused(tmp_path):
    profile = load_profile("generic").model_copy(update={"sample_rate": 2e9})
    with pytest.raises(RecordingError, match="256 times as slow"):
        list(find_bursts(open_file(write_pair(tmp_path / "x", bytes(80)), Hints()), profile))


def test_no_file_reaches_outside_its_folder(tmp_path):
    outside, folder = written(tmp_path / "outside", bytes(80)), tmp_path / "in"
    folder.mkdir()
    for dataset in ("../outside", str(outside), "..\\outside", ".."):
        refused(write_pair(folder / "x", b"", dataset=dataset), "bare name of a file")
    (folder / "link").symlink_to(outside)
    refused(write_pair(folder / "x", b"", dataset="link"), "a link out of its folder")
    os.mkfifo(folder / "pipe")
    refused(write_pair(folder / "x", b"", dataset="pipe"), "not a regular file")

    meta = write_pair(folder / "x", b"").read_bytes()
    for name in ("../x.sigmf-meta", "/x.sigmf-meta"):
        refused(write_tar(folder / "x.sigmf", {name: meta}), "points outside")
    with tarfile.open(write_tar(folder / "x.sigmf", {"x.sigmf-meta": meta}), "a") as archive:
        archive.add(folder / "link", "x.sigmf-data")
    refused(folder / "x.sigmf", "lacks the file x.sigmf-data")


def test_no_file_runs_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    refused(saved(tmp_path / "x.npy", np.array([Touch()])), "array of numbers")
    objects = pickle.dumps({"tx_list": np.array([None])})
    refused(written(tmp_path / "x.pkl", objects), "neither numbers nor text")
    text = f"name: !!python/object/apply:builtins.open [{tmp_path / 'touched'}, w]"
    with pytest.raises(ProfileError, match="cannot be read"):
        load_profile(written(tmp_path / "x.yml", text.encode()))
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "x.yml").write_text(GENERIC, encoding, newline="\r\n")
    assert load_profile(tmp_path / "x.yml") == load_profile("generic")


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ("gap_s: 1", "line 11 gives gap_s again"),
        ("# 128 \N{MICRO SIGN}s", "not text in UTF-8"),
        ("carrier: 2024-13-45", "month must be"),
        ("carrier: &a [*a]", "expands to over"),
    ],
)
def test_yaml_that_is_ambiguous_or_endless(tmp_path, more, why):
    (tmp_path / "x.yml").write_text(GENERIC + more, "cp1252")
    with pytest.raises(ProfileError, match=why):
        load_profile(tmp_path / "x.yml")


def test_a_spreadsheets_exponent_is_read_unless_it_lost_digits(tmp_path):
    table = written(tmp_path / "x.csv", b"file;label;start_sample\r\na.cu8;x;1,2960E+04\r\n")
    assert LabelTable(table, LABEL_COLUMNS).entries("a.cu8") == [(12960, None, "x")]
    table.write_bytes(b"file,label,start_sample\na.cu8,x,1.23457E+11")
    with pytest.raises(UsageError, match=r"line 2: start_sample is 1\.23457E"):
        LabelTable(table, LABEL_COLUMNS)


def test_an_accent_matches_however_it_is_spelt(tmp_path):
    table = written(tmp_path / "x.csv", "file,label\n\xe9.cu8,Zoe\u0308".encode())
    assert LabelTable(table, LABEL_COLUMNS).entries("e\u0301.cu8") == [(None, None, "Zo\xeb")]


def damaged(content, rng):
    """Cut short, or with a few bytes changed, dropped or repeated, mostly near the start."""
    content = bytearray(content)
    for _ in range(rng.integers(1, 4)):
        at = int(len(content) * rng.random() ** 2)
        choices = [rng.bytes(1), b"\xff" * 4, bytes(4), b"9" * 4, b"-", b"", content[at : at + 9]]
        choice = choices[rng.integers(len(choices))]
        content[at : at + (len(choice) if rng.random() < 0.8 else 1)] = choice
    return content[: rng.integers(len(content) + 1)] if rng.random() < 0.15 else content


def is_read(read, *arguments):
    """Any other exception fails the test."""
    try:
        read(*arguments)
    except FsseiError as error:
        assert "\n" not in str(error) and str(error).endswith(".")
        return False
    return True


def scan(path, hints):
    for recording in open_recordings(path, hints):
        assert sum(samples.size for _, samples in recording.chunks()) == recording.length
        list(find_bursts(recording, GENERIC_PROFILE))


GENERIC_PROFILE = load_profile("generic")


def fuzz(path, rng, read, *arguments):
    original, outcomes = path.read_bytes(), []
    assert is_read(read, *arguments), path
    for _ in range(int(os.environ.get("FSSEI_FUZZ_ROUNDS", "40"))):
        path.write_bytes(damaged(original, rng))
        outcomes.append(is_read(read, *arguments))
    path.write_bytes(original)
    return outcomes


@pytest.mark.filterwarnings("ignore:invalid escape", "ignore:Reading `.npy`")
def test_damaged_recordings_end_in_clear_errors(tmp_path, rng):
    samples, outcomes = complex_normal(48, rng), []
    for path, *options in every_form(tmp_path, samples, 250e3, 433.92e6, 20).values():
        hints = Hints(250e3, None, "cf32", 1 if "--channel" in options else None)
        outcomes += fuzz(path, rng, scan, path, hints)
    pieces = saved(tmp_path / "X_a.npy", rng.random((3, 8, 2)))
    outcomes += fuzz(saved(tmp_path / "Y_a.npy", np.arange(3)), rng, scan, pieces, Hints(1e6))
    lists = {f"{kind}_list": ["a"] for kind in ("tx", "rx", "capture_date")}
    wisig = lists | {"equalized_list": [np.int64(0)], "data": [[[[np.load(pieces)]]]]}
    for protocol in (2, 4, 5):
        path = written(tmp_path / "x.pkl", pickle.dumps(wisig, protocol))
        outcomes += fuzz(path, rng, scan, path, Hints())
    assert 0.2 < np.mean(outcomes) < 0.8


def test_damaged_meta_sink_files_end_in_clear_errors(tmp_path, rng):
    gr = pytest.importorskip("gnuradio.gr")
    from gnuradio import blocks

    path, flowgraph = tmp_path / "x.dat", gr.top_block()
    sink = blocks.file_meta_sink(8, str(path), 250e3, 1, blocks.GR_FILE_FLOAT, True, 8)
    flowgraph.connect(blocks.vector_source_c(complex_normal(20, rng)), sink)
    flowgraph.run()
    sink.close()
    assert not all(fuzz(path, rng, scan, path, Hints()))


def test_any_value_in_any_sigmf_field_ends_in_a_clear_error(tmp_path):
    fields = {
        "whole": "datatype sample_rate hw dataset metadata_only num_channels offset trailing_bytes",
        "captures": "sample_start frequency datetime header_bytes",
        "annotations": "sample_start sample_count label",
    }
    outcomes = []
    for part, keys in fields.items():
        for change in ({key: value} for key in keys.split() for value in ODD_VALUES):
            parts = {part: [{"sample_start": 0}, {"sample_start": 4} | change]}
            path = write_pair(tmp_path / "x", bytes(800), **(change if part == "whole" else parts))
            outcomes.append(is_read(scan, path, Hints()))
    assert 0.1 < np.mean(outcomes) < 0.9


def test_damaged_tables_and_yaml_end_in_clear_errors(tmp_path, rng):
    table = written(tmp_path / "x.csv", b'file,label,start_sample\nb/a.cu8,"x, y",10\nc.cu8,z,\n')
    profile = written(tmp_path / "x.yml", GENERIC.encode())
    recipe = written(tmp_path / "r.yml", SHIPPED_RECIPES["default"].read_bytes())
    assert not all(fuzz(table, rng, LabelTable, table, LABEL_COLUMNS))
    assert not all(fuzz(profile, rng, load_profile, profile))
    assert not all(fuzz(recipe, rng, load_recipe, recipe))
