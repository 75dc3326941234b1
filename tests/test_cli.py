import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from air import NAMES, save

ROOT = Path(__file__).parents[1]
DETECTION = (
    "source burst_id start_offset end_offset rx_time sample_rate center_frequency "
    "snr_db cfo_hz claimed_id"
)
VERDICT = "verdict device nearest score confidence emitter candidates measurements reason"
META = '{"global": {"core:datatype": "%s"%s}}'


def test_the_main_job(wifi, fssei, tmp_path):
    gallery = tmp_path / "g"
    first = fssei("enroll", gallery, wifi.today / "alpha", "--name", "alpha", "--profile", "wifi")
    assert first.out == "alpha: took 10 bursts, left out 0. The gallery keeps 10.\n"
    rest = fssei(
        "enroll",
        gallery,
        wifi.today / "bravo",
        wifi.today / "charlie",
        "--labels",
        "folder",
        "--json",
    )
    assert [(report["device"], report["taken"]) for report in rest.records] == [
        ("bravo", 10),
        ("charlie", 10),
    ]
    listed = fssei("gallery", "list", gallery, "--json").records
    assert [(device["device"], device["bursts"]) for device in listed] == [
        (name, 10) for name in NAMES
    ]

    identified = fssei("identify", gallery, wifi.tomorrow.with_suffix(".sigmf-data"), "--json")
    assert [record["device"] for record in identified.records] == wifi.senders
    assert list(identified.records[0]) == f"{DETECTION} {VERDICT}".split()
    assert identified.err.endswith("12 bursts: 9 known, 3 unknown; 0% with no readable address\n")
    detected = fssei("detect", wifi.tomorrow, "--profile", "wifi", "--json").records
    assert detected == [
        {key: record[key] for key in DETECTION.split()} for record in identified.records
    ]
    assert [(r["source"], r["burst_id"]) for r in detected] == [
        (str(wifi.tomorrow), n) for n in range(12)
    ]


def test_gallery_commands(gallery, wifi, fssei):
    path = gallery.path
    assert fssei("gallery", "rename", path, "alpha", "door").status == 0
    assert fssei("gallery", "remove", path, "bravo", "charlie").status == 0
    assert fssei("gallery", "migrate", path, "--model", "wifi").status == 0
    (shown,) = fssei("gallery", "show", path, "--json").records
    assert (shown["device"], shown["captures"][0]["bursts"]) == ("door", 10)
    assert shown["measurements"]["cfo_ppm"] == pytest.approx(wifi.radios[0].carrier_ppm, abs=2)
    assert "iq_gain_db" in fssei("gallery", "show", path, "door").out
    assert "no device named alpha" in fssei("gallery", "show", path, "alpha").error


def test_raw_files_take_what_they_lack_from_options(wifi, fssei, tmp_path):
    raw = shutil.copy(wifi.tomorrow.with_suffix(".sigmf-data"), tmp_path / "capture.bin")
    options = ("--format", "cf32", "--rate", "20e6", "--freq", "2.45G", "--json")
    assert [
        record["device"] for record in fssei("identify", wifi.gallery, raw, *options).records
    ] == wifi.senders


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "does not exist"),
        ({"x_250k.cu8": ""}, "is empty"),
        ({"x.cu8": "data"}, "does not say its sample rate"),
        ({"x.bin": "data"}, "does not say its sample format"),
        ({"x.sigmf-meta": "{", "x.sigmf-data": "12345678"}, "not valid JSON"),
        ({"x.sigmf-meta": "[" * 100_000, "x.sigmf-data": "12345678"}, "not valid JSON"),
        ({"x.sigmf-meta": "[]", "x.sigmf-data": "12345678"}, "not valid SigMF"),
        ({"x.sigmf-meta": '{"global": {}}', "x.sigmf-data": "12345678"}, "core:datatype"),
        ({"x.sigmf-meta": META % ("ri16_le", ""), "x.sigmf-data": "1234"}, "not complex IQ"),
        (
            {"x.sigmf-meta": META % ("ci8", ""), "x.sigmf-data": "1234"},
            "does not say its sample rate",
        ),
        (
            {"x.sigmf-meta": META % ("ci8", ', "core:sample_rate": -5'), "x.sigmf-data": "12"},
            "sample rate of -5",
        ),
        (
            {"x.sigmf-meta": META % ("ci8", ', "core:sample_rate": NaN'), "x.sigmf-data": "12"},
            "core:sample_rate",
        ),
        (
            {"x.sigmf-meta": META % ("ci8", ', "core:num_channels": 2'), "x.sigmf-data": "12"},
            "2 channels",
        ),
        ({"x.sigmf-meta": META % ("ci8", "")}, "x.sigmf-data cannot be read"),
        ({"x.sigmf-data": "1234"}, "x.sigmf-meta cannot be read"),
    ],
)
def test_a_bad_recording_gets_one_line_that_names_the_cause(sensors, fssei, tmp_path, files, cause):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    path = tmp_path / next(iter(files), "x.cu8")
    for command in (
        ("detect", path, "--profile", "generic"),
        ("identify", sensors.gallery, path),
        ("enroll", tmp_path / "g", path, "--name", "a", "--profile", "generic"),
    ):
        line = fssei(*command).error
        assert cause in line and str(tmp_path / "x") in line
    assert not (tmp_path / "g").exists()


def test_bad_usage_gets_one_line_that_names_the_cause(wifi, fssei, tmp_path):
    new, quiet = tmp_path / "g", save(tmp_path / "quiet", wifi.air.samples[:500], wifi.fleet)
    (tmp_path / "empty").mkdir()
    (tmp_path / "typo.yml").write_text(
        "family: wifi\nname: x\nsample_rate: 5M\nband: [-2M, 2M]\nmin_snr_db: 5\ngapp: 1"
    )
    for cause, command in {
        "is not a gallery": ("identify", wifi.tomorrow, wifi.tomorrow),
        "Name a file": ("enroll", wifi.tomorrow, wifi.tomorrow, "--name", "a"),
        "does not exist": ("gallery", "list", new),
        "is not a file": ("gallery", "list", tmp_path),
        "its folder exists": (
            "enroll",
            new / "g",
            wifi.today / "alpha",
            "--name",
            "a",
            "--profile",
            "wifi",
        ),
        "has no wifi bursts": ("enroll", new, quiet, "--name", "a", "--profile", "wifi"),
        "either --profile": ("enroll", new, wifi.tomorrow, "--name", "a"),
        "either --name": ("enroll", new, wifi.tomorrow, "--profile", "wifi"),
        "is not a model": ("enroll", new, wifi.tomorrow, "--name", "a", "--model", tmp_path),
        "no annotation": (
            "enroll",
            new,
            wifi.tomorrow,
            "--labels",
            "annotations",
            "--profile",
            "wifi",
        ),
        "holds no recordings": ("detect", tmp_path / "empty", "--profile", "wifi"),
        "is not a profile": ("detect", wifi.tomorrow, "--profile", "wiffi"),
        "gapp": ("detect", wifi.tomorrow, "--profile", tmp_path / "typo.yml"),
        "is not a frequency": ("detect", wifi.tomorrow, "--profile", "wifi", "--rate", "fast"),
        "Missing option": ("detect", wifi.tomorrow),
        "between 0 and 1": ("identify", wifi.gallery, wifi.tomorrow, "--false-accept", "5"),
        "is not empty": ("demo", "--keep", tmp_path),
    }.items():
        assert cause in fssei(*command).error
    assert not new.exists()


def test_one_bad_file_is_named_and_the_rest_are_read(wifi, fssei, tmp_path):
    outcome = fssei("identify", wifi.gallery, tmp_path / "gone.cu8", wifi.tomorrow, "--json")
    assert (outcome.status, len(outcome.out.splitlines())) == (2, 12) and "gone.cu8" in outcome.err


def test_names_reach_the_terminal_as_text(gallery, wifi, fssei):
    name = "[bold]\x1b[2J\nx"
    outputs = [fssei("gallery", "rename", gallery.path, "alpha", name)]
    outputs += [fssei("gallery", verb, gallery.path) for verb in ("list", "show")]
    outputs += [fssei("identify", gallery.path, wifi.tomorrow)]
    for outcome in outputs:
        assert (
            r"[bold]\x1b[2J\nx" in outcome.out + outcome.err
            and "\x1b" not in outcome.out + outcome.err
        )
    assert fssei("identify", gallery.path, wifi.tomorrow, "--json").records[0]["device"] == name


def test_the_demo_names_the_fleet_and_not_the_stranger(fssei):
    records = fssei("demo", "--json").records
    assert len(records) == 18
    assert all(r["device"] == (None if r["truth"] == "stranger" else r["truth"]) for r in records)


def test_all_but_the_blocks_works_without_gnu_radio():
    script = (
        "import sys; sys.modules['gnuradio'] = sys.modules['pmt'] = None; import gr_fssei.__main__"
    )
    done = subprocess.run([sys.executable, "-c", script, "demo"], capture_output=True, text=True)
    assert done.returncode == 0 and "no GNU Radio" in done.stderr and "18 of 18" in done.stderr


@pytest.mark.skipif(
    not (ROOT / ".venv" / ".ready").exists(), reason="./run has not set up this checkout"
)
def test_run_is_fssei_from_any_folder(wifi, fssei, tmp_path):
    (tmp_path / "link").symlink_to(ROOT / "run")
    command = [tmp_path / "link", "gallery", "list", "gallery"]
    done = subprocess.run(command, cwd=wifi.gallery.parent, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (fssei("gallery", "list", wifi.gallery).out, "")


def test_run_leaves_an_environment_that_it_did_not_make(tmp_path):
    for name in ("run", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv" / "mine").touch()
    done = subprocess.run([tmp_path / "run", "demo"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "") and (tmp_path / ".venv" / "mine").exists()
