"""Another receiver: its image, its DC and its oscillator."""

from dataclasses import replace

import numpy as np
import pytest

import gr_fssei
from air import find, measure, save
from gr_fssei.core.errors import FsseiError
from gr_fssei.learning.reception import Receiver, receive
from gr_fssei.signals.registry import family_of, load_profile
from gr_fssei.signals.wifi.synthesise import WifiFleet


def through(scene, ppm, radio, rng, count=4):
    receiver = Receiver(ppm, scene.fleet.carrier / scene.fleet.sample_rate)
    bursts = scene.radios[radio].transmit(count, rng)
    return receive(bursts, rng, gap=scene.fleet.gap, receiver=receiver).samples


def names(gallery, scene, ppm, rng, **options):
    sources = [through(scene, ppm, radio, rng, 2) for radio in range(4)]
    return [r.device for r in gr_fssei.identify(gallery, sources, **scene.tuning, **options)][::2]


@pytest.mark.parametrize("carrier_ppm", [0, 0.5, 8])
def test_the_receivers_image_and_dc_are_not_taken_for_the_radios(rng, carrier_ppm):
    radio = replace(WifiFleet(drift_ppm=0).draw(1, rng)[0], carrier_ppm=carrier_ppm)
    bursts, flawed = radio.transmit(30, rng), Receiver(0, 1, image=0.02 - 0.015j, dc=1 + 1j)
    clean, heard = (
        receive(
            bursts, np.random.default_rng(1), gap=2500, snr_db=(30, 30), receiver=receiver
        ).samples
        for receiver in (None, flawed)
    )
    (_, before), (_, after) = (measure("wifi", air, 20e6, 2.45e9) for air in (clean, heard))
    for name, limit in (("iq_gain_db", 0.03), ("iq_phase_deg", 0.2), ("leak_i_percent", 0.2)):
        assert np.abs(after[name] - before[name])[3:].max() < limit  # uncorrected, 0.4 dB and 3 deg
    sightings = find("wifi", heard, 20e6, 2.45e9)
    family_of(load_profile("wifi")).analyse([sighting.burst for sighting in sightings])
    assert sightings[0].burst.front_end.image == pytest.approx(flawed.image, abs=0.002)


def test_batches_do_not_change_what_is_learnt_of_the_receiver(wifi):
    analyse = family_of(load_profile("wifi")).analyse
    whole, singly = ([s.burst for s in find("wifi", wifi.air.samples, 20e6)] for _ in range(2))
    values = np.concatenate([analyse([burst]).values for burst in singly])
    np.testing.assert_allclose(values, analyse(whole).values, rtol=1e-9)


def test_one_device_calibrates_the_receiver_for_all(scene, tmp_path, rng):
    gallery = gr_fssei.Gallery(tmp_path / "g")
    gr_fssei.enroll(gallery, scene.today, labels="folder", profile=scene.profile)
    ppm, slack = {"wifi": (40, 2.2), "generic": (70, 12)}[scene.profile]
    assert names(gallery, scene, ppm, rng).count(None) >= 3
    found = gr_fssei.calibrate(gallery, through(scene, ppm, 0, rng), name="alpha", **scene.tuning)
    assert found.offset_ppm == pytest.approx(-ppm, abs=slack) and gallery.receivers() == [found]
    assert names(gallery, scene, ppm, rng) == ["alpha", "bravo", "charlie", None]
    gr_fssei.enroll(gallery, through(scene, ppm, 3, rng), name="delta", **scene.tuning)
    gallery.uncalibrate()
    assert names(gallery, scene, 0, rng) == ["alpha", "bravo", "charlie", "delta"]


def test_a_named_receiver_leaves_the_others_alone_and_corrects_its_own_captures(gallery, wifi, rng):
    options = wifi.tuning | {"receiver": "roof"}
    gr_fssei.enroll(gallery, through(wifi, 40, 3, rng, 10), name="delta", **options)
    gr_fssei.calibrate(gallery, through(wifi, 40, 1, rng), name="bravo", **options)
    everyone = ["alpha", "bravo", "charlie", "delta"]
    assert (
        names(gallery, wifi, 0, rng) == names(gallery, wifi, 40, rng, receiver="roof") == everyone
    )
    with pytest.raises(FsseiError, match="no receiver named rof"):
        names(gallery, wifi, 40, rng, receiver="rof")


def test_other_radios_neither_calibrate_nor_spoil_it(gallery, wifi, rng):
    before = gallery.path.read_bytes()
    for radio in (1, 3):
        with pytest.raises(FsseiError, match="no usable burst with the flaws of alpha"):
            gr_fssei.calibrate(gallery, through(wifi, 9, radio, rng), name="alpha", **wifi.tuning)
    assert gallery.path.read_bytes() == before
    crowd = np.concatenate([through(wifi, 9, radio, rng, 3 + 2 * radio) for radio in range(4)])
    found = gr_fssei.calibrate(gallery, crowd, name="alpha", **wifi.tuning)
    assert found.offset_ppm == pytest.approx(-9, abs=2.2)


def test_the_commands(gallery, wifi, tmp_path, rng, fssei):
    path = save(tmp_path / "roof", through(wifi, 40, 0, rng), wifi.fleet)
    assert "--name" in fssei("gallery", "calibrate", gallery.path, path).error
    assert (
        "no device named x"
        in fssei("gallery", "calibrate", gallery.path, path, "--name", "x").error
    )
    done = fssei(
        "gallery", "calibrate", gallery.path, path, "--name", "alpha", "--receiver", "roof"
    )
    assert (
        "hears alpha at -" in done.out
        and "receiver: roof" in fssei("gallery", "show", gallery.path).out
    )
    assert "4 known" in fssei("identify", gallery.path, path, "--receiver", "roof").err
    assert "4 unknown" in fssei("identify", gallery.path, path).err
    assert "not calibrated" in fssei("gallery", "calibrate", gallery.path, "--undo").error
    fssei("gallery", "calibrate", gallery.path, "--undo", "--receiver", "roof")
    assert gallery.receivers() == []
