"""Verdicts that draw on earlier bursts."""

import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import gr_fssei
from air import assert_same_records, find
from gr_fssei.learning.reception import receive
from gr_fssei.pipeline.description import describe
from gr_fssei.pipeline.identification import Identifier
from gr_fssei.signals.generic.synthesise import SensorFleet
from gr_fssei.signals.wifi.synthesise import WifiFleet

FLEET = SensorFleet("fsk", roughness=0.05)
TUNING = {"sample_rate": FLEET.sample_rate, "center_frequency": FLEET.carrier}


@pytest.fixture
def sensor(tmp_path, rng):
    """A gallery of four crystal sensors, and a way to hear the first at offsets from its own."""
    gallery, unit = gr_fssei.Gallery(tmp_path / "g"), FLEET.draw(1, rng)[0]

    def at(*offsets):
        radios = [replace(unit, carrier_ppm=ppm) for ppm in offsets]
        return receive([r.transmit(1, rng)[0] for r in radios], rng, gap=FLEET.gap).samples

    def names(*offsets, **options):
        return [r.device for r in gr_fssei.identify(gallery, at(*offsets), **TUNING, **options)]

    for name, ppm in zip("abcd", (0, -4, -8, 9), strict=True):
        gr_fssei.enroll(gallery, at(*[ppm] * 5), name=name, profile="generic", **TUNING)
    return gallery, at, names


def enrolled_data(gallery):
    with closing(sqlite3.connect(gallery)) as database:
        queries = (
            "SELECT * FROM bursts",
            "SELECT * FROM captures",
            "SELECT prototype FROM devices",
        )
        return [database.execute(query).fetchall() for query in queries]


def test_adapting_follows_a_drift_keeps_the_enrolment_and_can_be_undone(sensor, fssei):
    gallery, _, names = sensor
    drift, before, file = np.linspace(0, 0.9, 30), enrolled_data(gallery), gallery.path.read_bytes()
    assert names(*drift)[-3:] == [None] * 3 and gallery.path.read_bytes() == file
    assert names(*drift, adapt=True) == ["a"] * 30
    assert names(0.9, 0) == ["a", "a"] and enrolled_data(gallery) == before
    shown = describe(gallery, "a", "cpu")[1][0]
    assert shown.adapted["cfo_ppm"] - shown.measurements["cfo_ppm"] == pytest.approx(0.75, abs=0.2)
    assert "adapted" in fssei("gallery", "show", gallery.path, "a").out
    assert gallery.unadapt("b") == 0 and "1 device" in fssei("gallery", "unadapt", gallery.path).err
    assert names(0.9, 0) == [None, "a"]


def test_a_stranger_who_creeps_cannot_walk_a_device_away(sensor):
    _, _, names = sensor
    for _ in range(2):  # nor over several runs
        walked = names(*np.linspace(0, 4, 200), adapt=True)
        assert set(walked[:40]) == {"a"} and set(walked[85:]) == {None}
    assert names(0, 4) == ["a", None]


def test_strangers_move_nothing(sensor):
    gallery, _, names = sensor
    assert names(*[1.2] * 20, adapt=True) == [None] * 20 and gallery.unadapt() == 0


def test_an_undoing_is_not_written_over_by_a_running_identifier(sensor):
    gallery, at, _ = sensor
    identifier = Identifier(gallery, adapt=True)
    identifier.identify(find(identifier.profile, at(0.2, 0.3), *TUNING.values()))
    gallery.unadapt()
    identifier.finish()
    assert gallery.unadapt() == 0


def test_a_running_identifier_saves_as_it_goes(sensor, monkeypatch):
    gallery, at, _ = sensor
    monkeypatch.setattr("gr_fssei.pipeline.identification._SAVE_S", 0.1)
    identifier = Identifier(gallery, adapt=True)
    identifier.identify(find(identifier.profile, at(0.2, 0.3), *TUNING.values()))
    time.sleep(0.3)
    identifier.follow_gallery()
    assert gallery.unadapt() == 1


def weak_turns(wifi, rng, radios, count=12):
    sessions = [radio.transmit(count, rng) for radio in radios]
    bursts = [burst for turn in zip(*sessions, strict=True) for burst in turn]
    return receive(bursts, rng, gap=600, snr_db=(8, 11)).samples


def test_pooling_raises_the_scores_of_interleaved_radios_and_mixes_none(wifi, rng):
    samples = weak_turns(wifi, rng, wifi.radios)
    alone, pooled = (wifi.identify(samples, pool=pool) for pool in (False, True))
    senders = wifi.senders[:4] * 12
    assert all(r.device in (None, sender) for r, sender in zip(pooled, senders, strict=True))
    assert [r.measurements for r in pooled] == [r.measurements for r in alone]
    gains = [p.score - a.score for p, a, s in zip(pooled, alone, senders, strict=True) if s]
    assert gains[:3] == [0, 0, 0] and np.mean(gains[12:]) > 2


def test_radios_that_differ_only_a_little_in_carrier_are_not_pooled(sensor):
    _, _, names = sensor
    assert names(*[0.1, 0.9] * 10, pool=True) == ["a", None] * 10


def test_a_pause_or_another_source_ends_a_pool(wifi, rng):
    identifier = Identifier(wifi.gallery, pool=True)
    samples = weak_turns(wifi, rng, wifi.radios[:1], 4)
    first, second, third, fourth = find("wifi", samples, 20e6, 2.45e9)
    late = replace(second, start_offset=int(6 * 20e6))
    elsewhere = [replace(third, source="b"), replace(fourth, source="c")]
    pooled = identifier.identify([first, late, *elsewhere])
    assert [r.score for r in pooled] == [r.score for r in wifi.identify(samples)]


def test_batches_change_neither(gallery, wifi, rng):
    samples = weak_turns(wifi, rng, WifiFleet().draw(1, rng) + wifi.radios[:2])
    runs = []
    for size in (1, 5, 100):
        identifier = Identifier(gallery, pool=True, adapt=True)
        sightings = find("wifi", samples, 20e6, 2.45e9)
        batches = (sightings[n : n + size] for n in range(0, len(sightings), size))
        runs.append([record for batch in batches for record in identifier.identify(batch)])
    assert_same_records(runs[0], runs[1])
    assert_same_records(runs[0], runs[2])
