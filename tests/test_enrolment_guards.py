"""Enrolment keeps other transmitters out, and says what may be confused."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import gr_fssei
from air import save
from gr_fssei.core.errors import RecordingError
from gr_fssei.learning.reception import receive
from gr_fssei.pipeline.description import describe
from gr_fssei.signals.generic.synthesise import SensorFleet


def mixed(scene, counts, rng):
    bursts = [
        b for radio, count in counts.items() for b in scene.radios[radio].transmit(count, rng)
    ]
    return receive(
        [bursts[n] for n in rng.permutation(len(bursts))], rng, gap=scene.fleet.gap
    ).samples


def enrol(scene, gallery, sources, name="alpha"):
    (report,) = gr_fssei.enroll(gallery, sources, name=name, profile=scene.profile, **scene.tuning)
    return report


def heard(gallery, scene):
    return [record.device for record in gr_fssei.identify(gallery, scene.tomorrow)]


@pytest.mark.parametrize("others", [{3: 1}, {3: 7}, {1: 6, 3: 6}])
def test_other_transmitters_are_left_out_and_reported(scene, tmp_path, rng, others):
    report = enrol(scene, tmp_path / "g", mixed(scene, {0: 10} | others, rng))
    assert (report.taken, report.left_out) == (10, {"of another transmitter": sum(others.values())})
    assert heard(tmp_path / "g", scene) == ["alpha", None, None, None] * 3


def test_an_even_mix_is_refused_and_leaves_no_file(scene, tmp_path, rng):
    with pytest.raises(RecordingError, match="two transmitters, with 8 and 8 bursts"):
        enrol(scene, tmp_path / "g", mixed(scene, {0: 8, 3: 8}, rng))
    assert not list(tmp_path.iterdir())


def test_what_is_enrolled_settles_who_the_device_is(gallery, wifi, rng):
    report = enrol(wifi, gallery, mixed(wifi, {0: 3, 3: 12}, rng))
    assert (report.taken, report.left_out) == (3, {"of another transmitter": 12})
    assert heard(gallery, wifi) == wifi.senders


def test_other_captures_settle_it_too(wifi, tmp_path, rng):
    counts = [{0: 4, 3: 9}, {0: 4}, {1: 5}]
    report = enrol(wifi, tmp_path / "g", [mixed(wifi, count, rng) for count in counts])
    assert (report.taken, report.left_out) == (8, {"of another transmitter": 14})


def test_a_second_day_that_is_far_off_adds_a_look_and_loses_none(tmp_path, rng):
    fleet = SensorFleet("fsk", roughness=0.1)
    cold, tuning = fleet.draw(1, rng)[0], {"sample_rate": 250e3, "center_frequency": fleet.carrier}
    days = [replace(cold, carrier_ppm=cold.carrier_ppm + ppm) for ppm in (0, 6, 3)]

    def session(radio):
        return receive(radio.transmit(3, rng), rng, gap=fleet.gap).samples

    def names():
        return [r.device for r in gr_fssei.identify(tmp_path / "g", map(session, days), **tuning)]

    gr_fssei.enroll(tmp_path / "g", session(days[0]), name="a", profile="generic", **tuning)
    assert names() == ["a"] * 3 + [None] * 6
    (report,) = gr_fssei.enroll(tmp_path / "g", session(days[1]), name="a", **tuning)
    assert report.unlike_sources == ["array 0"] and names() == ["a"] * 6 + [None] * 3
    (shown,) = describe(gr_fssei.Gallery(tmp_path / "g"), None, "cpu")[1]
    assert shown.other_looks[0]["cfo_ppm"] - shown.measurements["cfo_ppm"] == pytest.approx(
        6, abs=0.3
    )


def test_a_second_day_makes_a_prototype_surer(wifi, tmp_path, rng):
    gains = []
    for n, radio in enumerate(wifi.fleet.draw(12, rng)):
        first, second, *later = (
            receive(radio.transmit(4, rng), rng, gap=600).samples for _ in range(8)
        )
        scores = []
        for day in (first, second):
            enrol(wifi, tmp_path / str(n), day)
            scores.append(
                [r.score for r in gr_fssei.identify(tmp_path / str(n), later, **wifi.tuning)]
            )
        gains.append(np.mean(scores[1]) - np.mean(scores[0]))
    assert np.mean(gains) > 0.3


def test_a_look_alike_is_reported_and_shown(gallery, wifi, tmp_path, rng, fssei):
    unlike = fssei(
        "enroll",
        gallery.path,
        save(tmp_path / "d", mixed(wifi, {3: 10}, rng), wifi.fleet),
        "--name",
        "delta",
    )
    assert "looks like" not in unlike.err
    again = save(tmp_path / "again", mixed(wifi, {1: 10}, rng), wifi.fleet)
    assert "echo looks like bravo" in fssei("enroll", gallery.path, again, "--name", "echo").err
    lines = fssei("gallery", "show", gallery.path, "--json").out.splitlines()
    shown = {row["device"]: row for row in map(json.loads, lines)}
    assert shown["bravo"]["neighbour"] == "echo" and shown["bravo"]["confusion"] > 0.01
    assert shown["alpha"]["confusion"] < 0.001
    assert (
        "closest neighbour: bravo, expected confusion"
        in fssei("gallery", "show", gallery.path, "echo").out
    )


def test_the_expected_confusion_is_what_happens(wifi, tmp_path, rng):
    expected, seen = [], []
    for n, radio in enumerate(wifi.fleet.draw(25, rng)):
        pair = [radio, replace(radio, carrier_ppm=radio.carrier_ppm + 1, cubic=radio.cubic + 0.003)]
        for name, one in zip("ab", pair, strict=True):
            report = enrol(
                wifi, tmp_path / str(n), receive(one.transmit(10, rng), rng, gap=600).samples, name
            )
        later = [receive(pair[1].transmit(1, rng), rng, gap=600).samples for _ in range(16)]
        seen += [
            r.nearest == "a" for r in gr_fssei.identify(tmp_path / str(n), later, **wifi.tuning)
        ]
        expected.append(report.confusion or 0)
    assert 0.03 < np.mean(seen) < 0.3 and np.mean(expected) == pytest.approx(np.mean(seen), rel=0.6)


def test_a_file_with_no_label_or_no_room_for_the_signal_is_named_and_the_rest_enrolled(
    wifi, sensors, tmp_path, fssei
):
    folder = shutil.copytree(wifi.today, tmp_path / "today")
    save(folder / "beside", wifi.air.samples, wifi.fleet)
    save(folder / "bravo" / "narrow", sensors.air.samples, sensors.fleet)
    done = fssei("enroll", tmp_path / "g", folder, "--labels", "folder", "--profile", "wifi")
    assert done.status == 2 and "has no label" in done.err and "cannot hold the signal" in done.err
    assert heard(tmp_path / "g", wifi) == wifi.senders
