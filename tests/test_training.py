import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

import gr_fssei
from air import assert_same_records, find
from gr_fssei.core.errors import FsseiError
from gr_fssei.learning import splits
from gr_fssei.learning.corpus import Corpus, row_type
from gr_fssei.learning.impairments import perturb
from gr_fssei.learning.recipe import load_recipe
from gr_fssei.model.bundle import load_model
from gr_fssei.model.runtime import build_encoder, load_encoder
from gr_fssei.signals.registry import load_profile
from gr_fssei.signals.simulation import complex_normal

APP = Path(__file__).parents[1] / "apps" / "train_fssei.py"
WIFI = ("--profile", "wifi", "--labels", "folder")


def train(sources, out, **options):
    return gr_fssei.train(
        sources, out, **{"profile": "wifi", "labels": "folder", "steps": 30} | options
    )


def names_in_another_session(model, wifi, tmp_path):
    gr_fssei.enroll(tmp_path / "g", wifi.today, labels="folder", model=model)
    return [record.device for record in gr_fssei.identify(tmp_path / "g", wifi.tomorrow)]


def test_a_fine_tuned_model_drops_into_a_gallery(trained, wifi, tmp_path):
    assert (trained.split_by, trained.devices) == (
        "device",
        {"training": 8, "validation": 2, "test": 2},
    )
    assert trained.comparison.baseline == "wifi" and not trained.comparison.better
    assert names_in_another_session(trained.model, wifi, tmp_path) == wifi.senders
    assert [path.name for path in Path(trained.model).parent.iterdir()] == ["model"]


def test_a_handful_of_devices_is_enough_and_no_gain_is_said_plainly(fleet, wifi, fssei, tmp_path):
    outcome = fssei(
        "train", *sorted(fleet.iterdir())[:3], *WIFI, "--steps", 30, "--out", tmp_path / "m"
    )
    assert "Split by time" in outcome.out and "is no better than the model wifi" in outcome.out
    assert names_in_another_session(tmp_path / "m", wifi, tmp_path) == wifi.senders


def test_from_scratch_learns(fleet, tmp_path):
    train(fleet, tmp_path / "m", from_scratch=True, steps=200)
    history = load_model(tmp_path / "m").card.history
    assert (
        history[-1].training_accuracy > 0.7
        and history[-1].validation_loss < 0.8 * history[0].validation_loss
    )


def test_a_seed_repeats_the_run(fleet, trained, tmp_path):
    for seed in (0, 1):
        train(fleet, tmp_path / str(seed), seed=seed)
    assert (
        load_model(tmp_path / "0").digest
        == load_model(trained.model).digest
        != load_model(tmp_path / "1").digest
    )


def test_a_killed_run_resumes_to_the_same_model(fleet, tmp_path):
    (tmp_path / "r.yml").write_text("steps: 80\nvalidate_every: 20\nways: 16\nfrom_scratch: true")
    arguments = [fleet, *WIFI, "--recipe", tmp_path / "r.yml", "--out"]
    with subprocess.Popen([sys.executable, APP, *arguments, tmp_path / "killed"]) as process:
        while not (tmp_path / "killed.training" / "checkpoint.pt").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not (tmp_path / "killed").exists()
    # Each in a fresh process, as a user's would be: earlier tests may change thread counts.
    resumed, whole = (
        subprocess.run(
            [sys.executable, APP, *arguments, tmp_path / name], capture_output=True, check=True
        )
        for name in ("killed", "whole")
    )
    assert b"Resuming from step" in resumed.stderr and b"Resuming" not in whole.stderr
    assert load_model(tmp_path / "killed").digest == load_model(tmp_path / "whole").digest


def test_it_stops_early_and_keeps_the_best_weights(fleet, tmp_path):
    (tmp_path / "r.yml").write_text("learning_rate: 1\nvalidate_every: 5\npatience: 2")
    trained = train(fleet, tmp_path / "m", recipe=tmp_path / "r.yml", steps=100)
    assert (trained.steps, trained.best_step) == (10, 0)
    np.testing.assert_array_equal(
        load_model(tmp_path / "m").tensors["stem.weight"], load_model("wifi").tensors["stem.weight"]
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA card")
def test_it_trains_on_cuda_in_mixed_precision(fleet, tmp_path):
    train(fleet, tmp_path / "m", from_scratch=True, steps=200, compute="cuda")
    assert load_model(tmp_path / "m").card.history[-1].training_accuracy > 0.7


def test_nothing_is_overwritten_unasked(fleet, trained, tmp_path):
    model = Path(shutil.copytree(trained.model, tmp_path / "model"))
    (tmp_path / "notes.training").mkdir()
    (tmp_path / "notes.training" / "mine.txt").write_text("mine")
    for out, force, cause in (
        (model, False, "--force"),
        (tmp_path, True, "other files"),
        (tmp_path / "notes", True, "in the way"),
    ):
        with pytest.raises(FsseiError, match=cause):
            train(fleet, out, force=force)
    assert load_model(model).digest == load_model(trained.model).digest
    train(fleet, model, force=True, steps=1)
    assert load_model(model).card.recipe["steps"] == 1


def test_hopeless_input_is_named_before_training(fleet, fssei, tmp_path):
    first, second, *_ = sorted(fleet.iterdir())
    (tmp_path / "typo.yml").write_text("impairments:\n  drift_pmm: 1")
    (tmp_path / "large.yml").write_text("shots: 100")
    by_name = ("--sessions", r"filename:session\d")
    for cause, arguments in {
        "at least two devices": (first,),
        "needs 104 training bursts": (first, second, "--recipe", tmp_path / "large.yml"),
        "impairments.drift_pmm": (fleet, "--recipe", tmp_path / "typo.yml"),
        "is not a recipe": (fleet, "--recipe", "papers"),
        "needs --sessions": (fleet, "--train-sessions", "session1"),
        "sessions are: session1, session2, session3": (
            first,
            second,
            *by_name,
            "--train-sessions",
            "monday",
        ),
        "can be fine-tuned": (fleet, "--model", "generic"),
        "does not exist": (tmp_path / "gone",),
    }.items():
        assert cause in fssei("train", *arguments, *WIFI, "--out", tmp_path / "m").error
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".yml", ".yml"]


def test_a_bad_file_among_many_is_named_and_mixed_rates_are_resampled(fleet, fssei, tmp_path):
    first, second, *_ = sorted(fleet.iterdir())
    extra = tmp_path / second.name
    extra.mkdir()
    (extra / "broken.sigmf-meta").write_text("{")
    shutil.copy(second / "session1.sigmf-data", extra / "copy_2450M_20000k.cf32")
    samples = np.fromfile(second / "session2.sigmf-data", np.complex64)
    resample_poly(samples, 2, 1).astype(np.complex64).tofile(extra / "fast_2450M_40000k.cf32")
    samples[::2].tofile(extra / "slow_2450M_10000k.cf32")
    outcome = fssei(
        "train", first, second, extra, *WIFI, "--steps", 1, "--out", tmp_path / "m", "--json"
    )
    assert outcome.status == 2 and sum(json.loads(outcome.out)["bursts"].values()) == 7 * 24
    for words in (
        "broken.sigmf-meta",
        "has the same samples as",
        "rates are mixed",
        "10000k.cf32 cannot hold",
    ):
        assert words in outcome.err


def test_the_cap_and_train_sessions_choose_the_bursts(fleet, tmp_path):
    (tmp_path / "r.yml").write_text("cap: 10")
    chosen = {"sessions": r"filename:session\d", "train_sessions": ["session1", "session3"]}
    assert (
        sum(
            train(
                fleet, tmp_path / "m", recipe=tmp_path / "r.yml", steps=1, **chosen
            ).bursts.values()
        )
        == 12 * 2 * 10
    )


def test_a_printed_recipe_is_the_shipped_one(fssei, tmp_path):
    for name in ("default", "paper"):
        (tmp_path / "r.yml").write_text(fssei("recipe", name).out)
        assert load_recipe(tmp_path / "r.yml") == load_recipe(name)


@given(
    st.integers(2, 14),
    st.integers(1, 7),
    st.integers(0, 400),
    st.booleans(),
    st.sampled_from(["device", "time"]),
)
def test_no_stretch_of_time_lies_in_two_parts(devices, captures, reach, interleaved, by):
    rows = np.zeros(devices * captures * 40, row_type(1))
    rows["device"], rows["capture"], place = np.unravel_index(
        np.arange(len(rows)), (devices, captures, 40)
    )
    rows["start"] = 100 * (place * devices + rows["device"] if interleaved else place)
    rows["capture"] += 0 if interleaved else captures * rows["device"]
    rows["end"] = rows["start"] + 50 + reach
    corpus = Corpus(rows, list(map(str, range(devices))), [""], [], np.empty(0))
    parts, _ = splits.split(corpus, by, False, np.random.default_rng(0))
    for capture in np.unique(rows["capture"]):
        kept = (rows["capture"] == capture) & (parts != splits.DROPPED)
        start, end, part = rows["start"][kept], rows["end"][kept], parts[kept]
        assert not np.any((start[:, None] < end) & (end[:, None] > start) & (part[:, None] != part))
    if reach < 50:
        np.testing.assert_allclose(np.bincount(parts) / len(parts), [0.7, 0.2, 0.1], atol=0.11)


def test_a_cell_of_the_grid_has_the_stated_units(rng):
    tone = np.exp(0.2j * np.pi * np.arange(4000)).astype(np.complex64)[None]
    spectrum = np.fft.fft(perturb(tone, (50, 20, 10, 0), 100e3, rng)[0], norm="forward")
    assert abs(spectrum[402]) == pytest.approx(1.05, abs=0.01) and abs(
        spectrum[-402]
    ) == pytest.approx(0.05, abs=0.01)
    assert np.sum(np.abs(spectrum[500:-500]) ** 2) == pytest.approx(0.75 * 0.011, rel=0.1)


@pytest.fixture(scope="module")
def raw_model(fleet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw")
    train(fleet, folder / "model", recipe="paper", steps=25)
    return folder / "model"


def test_the_papers_recipe_learns_and_its_model_enrols(raw_model, fleet, gallery, fssei, tmp_path):
    model = load_model(raw_model)
    assert (
        model.card.architecture.window == 4800 and model.card.history[-1].validation_accuracy > 0.6
    )
    assert sum(weights.numel() for weights in build_encoder(model).parameters()) <= 145_000
    sources = sorted(fleet.glob("*/session1.sigmf-meta"))[:3]
    gr_fssei.enroll(tmp_path / "g", sources, labels="folder", model=raw_model)
    records = fssei("identify", tmp_path / "g", *sources, "--json").records
    assert np.mean([record["nearest"] in record["source"] for record in records]) > 0.9
    assert (
        "did not keep the 4800 samples"
        in fssei("gallery", "migrate", gallery.path, "--model", raw_model).error
    )
    pytest.importorskip("gnuradio")
    assert_same_records(
        fssei("identify", tmp_path / "g", *sources, "--json", "--replay").records, records
    )


@given(st.lists(st.integers(200, 9000), min_size=1, max_size=4))
def test_a_raw_window_is_the_air_around_the_burst_however_it_is_chunked(scene, sizes):
    profile = load_profile(scene.profile).model_copy(update={"raw_window": 6000})
    padded = np.pad(scene.air.samples, 6000)
    sightings = find(profile, scene.air.samples, scene.fleet.sample_rate, sizes=sizes)
    assert len(sightings) == 12
    for sighting in sightings:
        np.testing.assert_array_equal(
            sighting.burst.context, padded[sighting.start_offset + 5250 :][:6000]
        )


def test_an_exported_encoder_runs_in_plain_torch(trained, raw_model, fssei, tmp_path, rng):
    script = "import sys, torch as t; _, e, io = sys.argv; t.save(t.jit.load(e)(t.load(io)), io)"
    for model in (trained.model, raw_model):
        assert fssei("export", model, "--out", tmp_path / "e.pt", "--force").status == 0
        loaded = load_model(model)
        slices = complex_normal(3 * loaded.card.architecture.window, rng).reshape(3, -1)
        torch.save(torch.view_as_real(torch.from_numpy(slices)), tmp_path / "io.pt")
        subprocess.run(
            [sys.executable, "-c", script, tmp_path / "e.pt", tmp_path / "io.pt"], check=True
        )
        outputs = torch.stack(torch.load(tmp_path / "io.pt")).detach()
        np.testing.assert_allclose(
            outputs, load_encoder(loaded, "cpu").embed(slices), rtol=1e-3, atol=1e-2
        )
    assert "--force" in fssei("export", "wifi", "--out", tmp_path / "e.pt").error


def test_simulate_repeats_with_its_seed_and_labels_every_burst(fssei, tmp_path):
    for name in ("a", "b"):
        options = (
            "--profile",
            "generic",
            "--modulation",
            "fsk",
            "--devices",
            2,
            "--sessions",
            1,
            "--bursts",
            4,
        )
        assert fssei("simulate", tmp_path / name, *options).status == 0
    one, other = (
        [path.read_bytes() for path in sorted((tmp_path / name).glob("*/*"))] for name in "ab"
    )
    assert one == other
    reports = gr_fssei.enroll(
        tmp_path / "g", tmp_path / "a", labels="annotations", profile="generic"
    )
    assert [(report.device, report.taken) for report in reports] == [
        ("radio-0-1", 4),
        ("radio-0-2", 4),
    ]
    assert "is not empty" in fssei("simulate", tmp_path / "a").error


def test_real_ready_cut_bursts_with_unusable_ones_among_them(data, tmp_path):
    how = {"labels": "annotations", "sessions": "folder", "train_sessions": ["position1"]}
    trained = train(data / "wifi-preambles", tmp_path / "m", **how, steps=5)
    assert 590 < sum(trained.bursts.values()) <= 600 and not trained.comparison.better
