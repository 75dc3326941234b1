"""Addresses: reading them, owning them, and catching those who borrow them."""

import zlib
from dataclasses import replace

import numpy as np
import pytest

import gr_fssei
import spoofing
from air import find, save
from gr_fssei.core.errors import FsseiError
from gr_fssei.learning.reception import receive
from gr_fssei.pipeline.claims import read_only
from gr_fssei.pipeline.identification import Identifier
from gr_fssei.signals.registry import load_profile
from gr_fssei.signals.wifi import address, ofdm
from gr_fssei.signals.wifi.synthesise import WifiFleet
from simulated_fleets import tuning

WIFI = WifiFleet()


def mac(radio):
    return radio.address.to_bytes(6, "big").hex(":")


def air_of(rng, *turns, fleet=WIFI, **options):
    """Each turn is a radio and a number of bursts."""
    bursts = [burst for radio, count in turns for burst in radio.transmit(count, rng)]
    return receive(bursts, rng, gap=fleet.gap, **options).samples


@pytest.fixture
def owned(tmp_path, rng):
    """A gallery of three radios, the radios, and a clone of the first."""
    radios = spoofing.enrol_by_claim(tmp_path / "g", "wifi", 3, rng)
    clone = replace(WIFI.draw(1, rng)[0], address=radios[0].address)
    return gr_fssei.Gallery(tmp_path / "g"), radios, clone


@pytest.mark.parametrize("rate_mbps", ofdm.RATES)
@pytest.mark.parametrize("length", [28, 2300])
def test_the_address_is_read_from_the_whole_frame_however_it_is_chunked(rng, rate_mbps, length):
    fleet = WifiFleet(
        frames=((length, rate_mbps),),
        am_am=(-0.01, 0),
        iq_phase_deg=1,
        am_pm=0,
        rician_k_db=(15, 15),
    )
    radio = replace(fleet.draw(1, rng)[0], carrier_ppm=20)
    samples = air_of(rng, (radio, 3), snr_db=(32, 32))
    assert [s.claimed_id for s in find("wifi", samples, 20e6, sizes=(777,))] == [mac(radio)] * 3


def test_a_bad_fcs_and_an_ack_claim_nothing(rng):
    long, short = (WifiFleet(frames=(frame,)).draw(1, rng)[0] for frame in ((1500, 12), (14, 6)))
    samples = air_of(rng, (long, 2), (short, 1))
    samples[9000:9200] = 0  # beyond what a burst keeps, and long after the address
    assert [s.claimed_id for s in find("wifi", samples, 20e6)] == [None, mac(long), None]


def test_an_aggregate_gives_the_address_of_a_sound_subframe(monkeypatch):
    def subframe(first, sound):
        body = b"\x88\x00" + bytes(8) + bytes([first, 2, 3, 4, 5, 6]) + bytes(11)
        frame = body + (zlib.crc32(body) ^ (not sound)).to_bytes(4, "little")
        return (len(frame) << 4).to_bytes(2, "little") + b"\x00\x4e" + frame + bytes(1)

    octets = np.frombuffer(subframe(8, False) + subframe(5, True), np.uint8)
    monkeypatch.setattr(address, "_read_octets", lambda *_: (octets, True))
    assert address.transmitter_address(None, 0, 0j, 0.0) == "04:02:03:04:05:06"


@pytest.mark.parametrize("profile", spoofing.FLEETS)
def test_clones_are_spoofed_and_raise_alarms_and_the_true_devices_do_not(profile):
    figures = spoofing.clones(profile, galleries=3)
    assert figures["bursts of clones spoofed"] >= 0.95 and figures["clones with an alarm"] >= 0.95
    assert figures["bursts of true devices spoofed"] <= 0.01
    assert spoofing.honest_alarms(profile, 1000, devices=10, sessions=5)["alarms"] == 0


def test_an_enrolled_radio_under_anothers_address_is_spoofed(owned, rng):
    gallery, radios, _ = owned
    borrower = replace(radios[1], address=radios[0].address)
    (record,) = gr_fssei.identify(gallery, air_of(rng, (borrower, 1)), **tuning(WIFI))
    assert (record.verdict, record.device, record.nearest) == ("spoofed", None, mac(radios[1]))


@pytest.mark.parametrize("profile", spoofing.FLEETS)
@pytest.mark.parametrize("fault", ["weak", "clipped", "collided"])
def test_a_fault_of_the_link_is_not_called_spoofing(tmp_path, rng, profile, fault):
    fleet, sessions = spoofing.FLEETS[profile], []
    for radio in spoofing.enrol_by_claim(tmp_path / "g", profile, 12, rng):
        snr_db = (8, 13) if fault == "weak" else (30, 30)
        samples = air_of(rng, (radio, 6), fleet=fleet, snr_db=snr_db)
        if fault == "clipped":
            limit = rng.uniform(0.04, 0.1)
            samples = np.clip(samples.view(np.float32), -limit, limit).view(np.complex64)
        if fault == "collided":
            other = air_of(rng, (fleet.draw(1, rng)[0], 6), fleet=fleet, snr_db=(50, 50))
            samples = samples + np.float32(0.03) * np.roll(other, rng.integers(-700, 1200))
        sessions.append(samples)
    records = [
        r for r in gr_fssei.identify(tmp_path / "g", sessions, **tuning(fleet)) if r.claimed_id
    ]
    assert len(records) > 50 and sum(record.verdict == "spoofed" for record in records) <= 1


def test_one_start_and_one_end_even_among_many_honest_bursts(owned, rng, tmp_path, fssei):
    gallery, radios, clone = owned
    path = save(tmp_path / "air", air_of(rng, *[(radios[0], 8), (clone, 1)] * 12), WIFI)
    alarms = fssei("identify", gallery.path, path, "--alarms", "--json").records
    assert [(a["event"], a["claimed_id"], a["device"]) for a in alarms] == [
        (event, mac(clone), mac(clone)) for event in ("start", "end")
    ]
    assert alarms[0]["bursts"] <= 10 and alarms[1]["bursts"] == 12
    table = fssei("identify", gallery.path, path, "--alarms")
    assert (
        len(table.out.splitlines()) == 2 and "12 spoofed; 0% with no readable address" in table.err
    )


def test_an_alarm_ends_after_a_quiet_time_and_can_start_again(owned, rng):
    gallery, radios, clone = owned
    alarms = []
    identifier = Identifier(gallery, on_alarm=alarms.append)

    def at(seconds, radio, count):
        sightings = find("wifi", air_of(rng, (radio, count)), 20e6, WIFI.carrier)
        identifier.identify(
            [replace(s, start_offset=s.start_offset + int(seconds * 20e6)) for s in sightings]
        )
        return [alarm.event for alarm in alarms]

    assert at(0, clone, 1) == [] and at(0.1, clone, 9) == at(20, radios[1], 1) == ["start"]
    assert at(40, radios[1], 1) == ["start", "end"] and at(50, clone, 10) == [
        "start",
        "end",
        "start",
    ]


def test_the_block_has_a_port_for_alarms(owned, rng):
    pytest.importorskip("gnuradio")
    from gnuradio import blocks, gr

    from gr_fssei.blocks import fingerprinter
    from gr_fssei.blocks.messages import from_pmt

    gallery, _, clone = owned
    top, sink = gr.top_block(), blocks.message_debug()
    block = fingerprinter(gallery, 20e6, WIFI.carrier)
    top.connect(blocks.vector_source_c(air_of(rng, (clone, 10))), block)
    top.msg_connect(block, "alarms", sink, "store")
    top.run()
    alarms = [from_pmt(sink.get_message(n)) for n in range(sink.num_messages())]
    assert [(a["event"], a["claimed_id"]) for a in alarms] == [
        ("start", mac(clone).encode()),
        ("end", mac(clone).encode()),
    ]


def test_an_address_that_shows_two_radios_is_refused_and_the_rest_are_enrolled(
    owned, rng, tmp_path, fssei
):
    gallery, radios, clone = owned
    path = save(tmp_path / "air", air_of(rng, (radios[0], 10), (clone, 3), (radios[1], 5)), WIFI)
    done = fssei("enroll", tmp_path / "new", path, "--labels", "claimed", "--profile", "wifi")
    assert done.status == 2 and f"error: {mac(clone)} shows two radios" in done.err
    assert gr_fssei.Gallery(tmp_path / "new").addresses() == {mac(radios[1]): mac(radios[1])}
    before = gallery.path.read_bytes()
    with pytest.raises(FsseiError, match="shows two radios"):
        gr_fssei.enroll(gallery, air_of(rng, (clone, 10)), labels="claimed", **tuning(WIFI))
    assert gallery.path.read_bytes() == before


def test_only_names_the_wanted_and_a_renamed_device_keeps_its_address(rng, tmp_path):
    radios, gallery = WIFI.draw(3, rng), gr_fssei.Gallery(tmp_path / "g")
    (tmp_path / "only").write_text(f"{mac(radios[0]).upper()}, laptop\n{mac(radios[1])}\n")
    options = tuning(WIFI) | {"labels": "claimed", "profile": "wifi"}
    gr_fssei.enroll(
        gallery, air_of(rng, *((r, 5) for r in radios)), only=tmp_path / "only", **options
    )
    assert gallery.addresses() == {mac(radios[0]): "laptop", mac(radios[1]): mac(radios[1])}
    gallery.rename("laptop", "old")
    gr_fssei.enroll(gallery, air_of(rng, (radios[0], 5)), **options)
    assert {d.name: d.bursts for d in gallery.devices()} == {"old": 10, mac(radios[1]): 5}
    with pytest.raises(FsseiError, match="belongs to old"):
        gr_fssei.enroll(gallery, air_of(rng, (radios[0], 5)), only=tmp_path / "only", **options)


@pytest.mark.parametrize(
    "text",
    [
        "4d2023,Air Malta\nabc123\n",
        "\ufeffICAO;name\r\n4D2023;Air Malta\r\nABC123;\r\n;\r\n",
        "# mine, all\n\n0x4d2023\tAir Malta\nabc123",
        '"4d2023", "Air Malta", more\r  abc123  \r',
        "sep=;\nOur fleet;\nName;Seats;ICAO\nAir\xa0Malta;180;4d2023\n;0;abc123",
        "4d2023   Air Malta\nabc123\n4d2023 Air Malta\n",
    ],
)
def test_a_list_of_addresses_as_people_save_it(tmp_path, text):
    (tmp_path / "only").write_bytes(text.encode())
    assert read_only(tmp_path / "only", load_profile("adsb")) == {
        "4d2023": "Air Malta",
        "abc123": None,
    }


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"4.00E+05,a", "line 1: 4.00E\\+05 is no adsb address"),
        (b"4d2023,a\n4d2023,b", "line 2: 4d2023 has two names"),
        ("4d2023,a".encode("utf-16"), "UTF-8"),
        (b"\n", "lists no address"),
    ],
)
def test_a_bad_list_names_the_cause(tmp_path, data, cause):
    (tmp_path / "only").write_bytes(data)
    with pytest.raises(FsseiError, match=cause):
        read_only(tmp_path / "only", load_profile("adsb"))


def test_editing_addresses(gallery, wifi, fssei):
    def verdicts():
        return [r.verdict for r in gr_fssei.identify(gallery, wifi.tomorrow)][:4]

    typed = mac(wifi.radios[3]).upper().replace(":", "-")
    assert fssei("gallery", "address", "add", gallery.path, "alpha", typed).status == 0
    assert verdicts() == ["known"] * 3 + ["spoofed"]
    assert mac(wifi.radios[3]) in fssei("gallery", "show", gallery.path, "alpha").out
    assert (
        "belongs to alpha" in fssei("gallery", "address", "add", gallery.path, "bravo", typed).error
    )
    assert (
        "does not own" in fssei("gallery", "address", "remove", gallery.path, "bravo", typed).error
    )
    assert (
        "12 hex digits" in fssei("gallery", "address", "add", gallery.path, "bravo", "12:34").error
    )
    assert fssei("gallery", "address", "remove", gallery.path, "alpha", typed).status == 0
    assert verdicts()[3] == "unknown"


def test_real_sensors_by_the_ids_that_rtl_433_reads(data, tmp_path, fssei):
    folders, gallery = data / "weather-sensors" / "devices", gr_fssei.Gallery(tmp_path / "g")
    first, second = (sorted((folders / name).iterdir()) for name in ("140", "201"))
    enrol = (
        "enroll",
        gallery.path,
        *first[:3],
        *second[:3],
        "--labels",
        "claimed",
        "--profile",
        "generic",
    )
    assert "--claims rtl_433" in fssei(*enrol).error
    assert fssei(*enrol, "--claims", "rtl_433").status == 0
    one, other = gallery.addresses()
    assert one.endswith("-140") and other.endswith("-201")

    def verdicts():
        return [r.verdict for r in gr_fssei.identify(gallery, second[3:5], claims="rtl_433")]

    assert verdicts() == ["known"] * 2
    gallery.remove(other)
    gallery.add_addresses(one, other)
    assert verdicts() == ["spoofed"] * 2
