import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gr_fssei
from air import NAMES, assert_same_records, find, save
from gr_fssei.core.errors import FsseiError, GalleryError
from gr_fssei.gallery.bursts import quotas
from gr_fssei.learning.reception import receive
from gr_fssei.model.bundle import load_model, save_model
from gr_fssei.pipeline.galleries import Method
from gr_fssei.pipeline.identification import Identifier
from gr_fssei.signals.generic.synthesise import SensorFleet


def session(scene, radio, count, rng):
    return receive(scene.radios[radio].transmit(count, rng), rng, gap=scene.fleet.gap).samples


def devices_heard(gallery, scene):
    return [record.device for record in gr_fssei.identify(gallery, scene.tomorrow)]


def sql(gallery, statement):
    with closing(sqlite3.connect(gallery)) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture
def own_model(tmp_path):
    shipped = load_model("wifi")
    save_model(
        tmp_path / "mine",
        shipped.card,
        shipped.tensors | {"projection": -shipped.tensors["projection"]},
    )
    return tmp_path / "mine"


def test_rename_and_remove(gallery, wifi):
    gallery.rename("alpha", "x'); DROP TABLE devices; --")
    gallery.remove("bravo")
    assert devices_heard(gallery, wifi)[:4] == [
        "x'); DROP TABLE devices; --",
        None,
        "charlie",
        None,
    ]
    assert sql(gallery, "SELECT count(*) FROM bursts") == [(20,)]


def test_an_emptied_gallery_knows_nobody(gallery, wifi):
    gallery.remove(*NAMES)
    assert {(r.verdict, r.nearest) for r in gr_fssei.identify(gallery, wifi.tomorrow)} == {
        ("unknown", None)
    }


def test_enrolling_again_adds_a_capture_and_skips_repeats(gallery, wifi, rng):
    (again,) = gr_fssei.enroll(gallery, wifi.today / "alpha", name="alpha")
    assert (again.taken, again.left_out) == (0, {"already enrolled": 10})
    (more,) = gr_fssei.enroll(
        gallery, session(wifi, 0, 4, rng), name="alpha", profile="wifi", **wifi.tuning
    )
    assert (more.taken, more.bursts) == (4, 14)
    assert [capture.bursts for capture in gallery.captures("alpha")] == [10, 4]


def test_the_cap_keeps_every_capture_heard(gallery, wifi, rng):
    sources = [session(wifi, 0, count, rng) for count in (250, 120)]
    (report,) = gr_fssei.enroll(gallery, sources, name="alpha", **wifi.tuning)
    assert (report.taken, report.left_out, report.bursts) == (
        190,
        {"over the cap for one device": 180},
        200,
    )
    assert [capture.bursts for capture in gallery.captures("alpha")] == [10, 95, 95]


@given(st.lists(st.integers(0, 50), max_size=12), st.integers(1, 60))
def test_quotas_fill_the_cap_evenly(sizes, cap):
    kept = quotas(sizes, cap)
    assert sum(kept) == min(sum(sizes), cap)
    assert all(
        count == size or max(kept) - 1 <= count < size
        for count, size in zip(kept, sizes, strict=True)
    )


def test_bursts_of_another_modulation_are_left_out(sensors, tmp_path, rng):
    foreign = receive(SensorFleet("fsk").draw(1, rng)[0].transmit(2, rng), rng, gap=4000).samples
    mixed = np.concatenate([foreign, session(sensors, 0, 5, rng)])
    (report,) = gr_fssei.enroll(
        tmp_path / "g", mixed, name="a", profile="generic", **sensors.tuning
    )
    assert (report.taken, report.left_out) == (5, {"of another modulation": 2})
    with pytest.raises(GalleryError, match="enrolled as ook"):
        gr_fssei.enroll(tmp_path / "g", foreign, name="a", **sensors.tuning)


def test_no_failed_change_touches_the_file(gallery, wifi, sensors, tmp_path, rng):
    good = save(tmp_path / "good", session(wifi, 3, 5, rng), wifi.fleet)
    quiet = save(tmp_path / "quiet", wifi.air.samples[:500], wifi.fleet)
    before = gallery.path.read_bytes()
    for change in (
        lambda: gr_fssei.enroll(gallery, [good, tmp_path / "missing.cu8"], name="delta"),
        lambda: gr_fssei.enroll(gallery, [good, quiet], labels="filename:good|quiet"),
        lambda: gr_fssei.enroll(gallery, [good, wifi.today / "alpha"], name="delta"),
        lambda: gr_fssei.enroll(gallery, good, name="delta", profile="generic"),
        lambda: gr_fssei.enroll(gallery, good, name=" "),
        lambda: gr_fssei.enroll(gallery, sensors.tomorrow, name="delta"),
        lambda: gr_fssei.migrate(gallery, model="generic"),
        lambda: gallery.rename("alpha", "bravo"),
        lambda: gallery.remove("alpha", "nobody"),
    ):
        with pytest.raises(FsseiError):
            change()
        assert gallery.path.read_bytes() == before


def test_a_kill_in_mid_change_loses_nothing(gallery, wifi):
    script = """
import os, sys, gr_fssei
with gr_fssei.Gallery(sys.argv[1]).changing() as database:
    database.execute("PRAGMA cache_size = 1")
    database.execute("DELETE FROM devices")
    os.kill(os.getpid(), 9)
"""
    before = gallery.path.read_bytes()
    assert subprocess.run([sys.executable, "-c", script, gallery.path]).returncode == -9
    assert gallery.path.read_bytes() != before
    assert devices_heard(gallery, wifi) == wifi.senders


def test_a_failed_first_enrolment_leaves_no_file(wifi, tmp_path):
    with pytest.raises(FsseiError, match="no wifi bursts"):
        gr_fssei.enroll(
            tmp_path / "g", wifi.air.samples[:500], name="a", profile="wifi", **wifi.tuning
        )
    assert not list(tmp_path.iterdir())


def test_other_peoples_databases_and_later_formats_are_left_alone(gallery, wifi, tmp_path):
    sql(tmp_path / "other.db", "CREATE TABLE notes (text)")
    sql(gallery, "PRAGMA user_version = 2")
    for path, message in ((tmp_path / "other.db", "not a gallery"), (gallery.path, "Upgrade")):
        before = path.read_bytes()
        with pytest.raises(GalleryError, match=message):
            gr_fssei.enroll(path, wifi.today, labels="folder", profile="wifi")
        assert path.read_bytes() == before


def test_opening_never_reads_the_bursts(gallery, wifi):
    sql(gallery, "DROP TABLE bursts")
    assert devices_heard(gallery, wifi) == wifi.senders and len(gallery.devices()) == 3


def test_stale_prototypes_are_made_again_from_the_bursts(gallery, wifi):
    prototypes = sql(gallery, "SELECT prototype FROM devices")
    sql(gallery, "UPDATE devices SET prototype = NULL")
    sql(gallery, "UPDATE settings SET value = 'of other weights' WHERE key = 'stamp'")
    assert devices_heard(gallery, wifi) == wifi.senders
    assert sql(gallery, "SELECT prototype FROM devices") == prototypes


def test_the_stamp_covers_weights_and_profile(own_model):
    shipped, own = Method.chosen("wifi", None, "cpu"), Method.chosen(None, own_model, "cpu")
    retuned = Method(shipped.profile.model_copy(update={"carrier": 5e9}), shipped.model, "cpu")
    assert len({shipped.stamp, own.stamp, retuned.stamp}) == 3


def test_migrate_there_and_back(gallery, wifi, own_model):
    before, prototypes = (
        wifi.identify(wifi.air.samples),
        sql(gallery, "SELECT prototype FROM devices"),
    )
    gr_fssei.migrate(gallery, model=own_model)
    for file in own_model.iterdir():
        file.unlink()  # the gallery holds its own copy
    assert sql(gallery, "SELECT prototype FROM devices") != prototypes
    assert_same_records(list(gr_fssei.identify(gallery, wifi.air.samples, **wifi.tuning)), before)
    gr_fssei.migrate(gallery, profile="wifi")
    assert sql(gallery, "SELECT prototype FROM devices") == prototypes
    assert sql(gallery, "SELECT * FROM model_files") == []


def test_a_users_profile_takes_its_familys_model_and_says_so(sensors, tmp_path, caplog):
    profile = tmp_path / "mine.yml"
    profile.write_text(
        json.dumps(load_model("generic").card.profile | {"name": "mine", "gap_s": 0.008})
    )
    gr_fssei.enroll(tmp_path / "g", sensors.today, labels="folder", profile=profile)
    profile.unlink()
    assert "takes the generic one" in caplog.text
    assert devices_heard(tmp_path / "g", sensors) == sensors.senders


def test_a_running_identifier_picks_up_changes_and_outlives_the_file(gallery, wifi, rng, caplog):
    identifier, sightings = Identifier(gallery), find("wifi", wifi.air.samples, 20e6, 2.45e9)[:4]

    def heard():
        time.sleep(0.3)
        return [record.device for record in identifier.identify(sightings)]

    assert heard() == [*NAMES, None]
    gallery.remove("alpha")
    gr_fssei.enroll(gallery, session(wifi, 3, 10, rng), name="delta", **wifi.tuning)
    assert heard() == [None, "bravo", "charlie", "delta"]
    Path(gallery).unlink()
    assert heard() == [None, "bravo", "charlie", "delta"] and "does not exist" in caplog.text
