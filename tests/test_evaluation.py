import csv
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

import gr_fssei
import real_captures
import training_runs
from gr_fssei.learning.corpus import Corpus, row_type
from gr_fssei.learning.evaluation.few_shot import (
    ANOTHER_SESSION,
    SAME_SESSION,
    draw_episodes,
    episode_figures,
)
from gr_fssei.model.bundle import load_model

QUICK = {"labels": "folder", "shots": [5], "episodes": 100}
METHODS = [
    "model",
    "encoder alone",
    "measurements alone",
    "carrier offset alone",
    "signal level alone",
]


def accuracies(evaluation, devices="unseen", protocol=ANOTHER_SESSION):
    rows = [
        row
        for row in evaluation.tables["episodes"]
        if (row["devices"], row["protocol"]) == (devices, protocol)
    ]
    return {row["method"]: row["accuracy"] for row in rows}


def notes(evaluation):
    return " ".join(evaluation.notes)


def test_every_figure_stands_beside_its_controls(fleet):
    evaluation = gr_fssei.evaluate(fleet, model="wifi", **QUICK | {"shots": [5, 40]})
    across, within = accuracies(evaluation), accuracies(evaluation, protocol=SAME_SESSION)
    assert across["model"] > 0.99 and across["signal level alone"] == pytest.approx(0.2, abs=0.04)
    assert across["carrier offset alone"] < within["carrier offset alone"] - 0.05
    assert "No episodes for unseen, same session, 40 shots" in notes(evaluation)
    for table in ("episodes", "session_matrix", "strangers", "roc", "snr"):
        assert list(dict.fromkeys(row["method"] for row in evaluation.tables[table])) == METHODS
    assert len(evaluation.tables["session_matrix"]) == 9 * len(METHODS)
    model, *_, level = evaluation.tables["strangers"]
    assert model["equal_error_rate"] < 0.02 and model["named_at_1_percent"] > 0.95
    assert (
        level["equal_error_rate"] == pytest.approx(0.5, abs=0.05)
        and level["named_at_1_percent"] < 0.02
    )


def test_the_figures_are_scikit_learns(rng):
    given = rng.integers(4, size=(1, 4, 15))
    figures = episode_figures(given, (given != np.arange(4)[:, None]).astype(int))
    expected = precision_recall_fscore_support(
        np.repeat(np.arange(4), 15), given.ravel(), average="macro"
    )
    assert [figures[name] for name in ("precision", "recall", "macro_f1")] == pytest.approx(
        expected[:3]
    )


@pytest.mark.parametrize("captures", [1, 3])
@pytest.mark.parametrize("protocol", [SAME_SESSION, ANOTHER_SESSION])
def test_support_and_queries_never_overlap_and_queries_were_never_trained_on(
    rng, protocol, captures
):
    rows = np.zeros(3 * 2 * captures * 12, row_type(1))
    rows["device"], rows["session"], _, _ = np.unravel_index(
        np.arange(len(rows)), (3, 2, captures, 12)
    )
    rows["capture"], held = np.arange(len(rows)) // 12, rng.random(len(rows)) < 0.3
    corpus = Corpus(rows, list("abc"), list("xy"), [], np.empty(0))
    episodes = draw_episodes(corpus, np.arange(len(rows)), held, protocol, 3, 5, 200, rng)
    assert held[episodes.queries].all()

    def shared(values):
        return values[episodes.support][..., None] == values[episodes.queries][..., None, :]

    assert shared(rows["device"]).all() and not shared(np.arange(len(rows))).any()
    assert (
        shared(rows["session"]).all()
        if protocol == SAME_SESSION
        else not shared(rows["session"]).any()
    )
    assert (
        shared(rows["capture"]).any()
        == episodes.shares_captures
        == (protocol == SAME_SESSION and captures == 1)
    )


def test_devices_trained_on_are_not_unseen_under_any_name(fleet, trained, tmp_path):
    for index, folder in enumerate(sorted(fleet.iterdir())):
        shutil.copytree(folder, tmp_path / f"renamed-{index}")
    for recordings in (fleet, tmp_path):
        evaluation = gr_fssei.evaluate(recordings, model=trained.model, **QUICK)
        assert "trained on 10 of these devices" in notes(evaluation)
        assert {(row["devices"], row["ways"]) for row in evaluation.tables["episodes"]} == {
            ("unseen", 2)
        }


def test_only_bursts_that_were_trained_on_are_refused(fleet, trained, fssei):
    seen = [fleet / name for name in load_model(trained.model).card.provenance.devices]
    assert (
        "trained on every one"
        in fssei("evaluate", *seen, "--model", trained.model, "--labels", "folder").error
    )


def test_one_session_and_two_devices_run_what_they_can(fleet):
    evaluation = gr_fssei.evaluate(
        sorted(fleet.glob("*/session1.sigmf-meta"))[:2], profile="wifi", **QUICK
    )
    assert accuracies(evaluation, protocol=SAME_SESSION)["model"] == 1 and not accuracies(
        evaluation
    )
    assert "only one session" in notes(evaluation) and "with two devices" in notes(evaluation)
    assert evaluation.tables["confusion"] and "strangers" not in evaluation.tables


def test_real_tyre_sensors_train_and_evaluate_by_capture(data, tmp_path):
    folder = data / "tyre-sensors" / "devices"
    trained = gr_fssei.train(folder, tmp_path / "m", profile="generic", labels="folder", steps=60)
    assert trained.split_by == "capture"
    evaluation = gr_fssei.evaluate(folder, model=tmp_path / "m", **QUICK)
    assert "Unseen devices cannot be tested" in notes(evaluation)
    assert accuracies(evaluation, "trained on")["model"] > 0.75


def test_shuffled_labels_give_chance(data, tmp_path):
    assert real_captures.shuffled_tyres(data, tmp_path, shuffles=4) == pytest.approx(0.25, abs=0.05)


def test_the_report_is_self_contained_and_keeps_labels_as_text(fleet, trained, fssei, tmp_path):
    names = ["=SUM(A1)", "<script>alert(1)</script>", "$\\bad{$ 漢"]
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "label", "session"])
        assert (
            fssei("simulate", tmp_path / "new", "--devices", 3, "--bursts", 20, "--seed", 5).status
            == 0
        )
        for path in sorted((tmp_path / "new").glob("*/*-meta")):
            table.writerow(
                [path, names[int(path.parent.name[-1]) - 1], names[int(path.stem[-1]) - 1]]
            )
    how = (
        "--labels",
        tmp_path / "labels.csv",
        "--sessions",
        tmp_path / "labels.csv",
        "--episodes",
        50,
    )
    outcome = fssei(
        "evaluate",
        tmp_path / "new",
        "--model",
        trained.model,
        *how,
        "--report",
        tmp_path / "r.html",
    )
    assert "carrier offset alone" in outcome.out and outcome.status == 0
    page = (tmp_path / "r.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    plots = {path.stem for path in (tmp_path / "r-files").glob("*.svg") if ElementTree.parse(path)}
    assert plots >= {"training", "confusion", "tsne", "roc"} and page.count("<img") == len(plots)
    with (tmp_path / "r-files" / "confusion.csv").open() as file:
        assert {row["device"] for row in csv.DictReader(file)} == {f"'{names[0]}", *names[1:]}


def test_the_episode_benchmark_runs(tmp_path, capsys):
    training_runs.episode_speed(tmp_path, devices=5, bursts=12)
    assert "1,000 episodes on 180 bursts, 5 methods" in capsys.readouterr().out
