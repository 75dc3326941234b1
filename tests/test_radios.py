"""The real UHD and Soapy drivers on simulated radios, in a namespace with loopback alone."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import sigmf

import gr_fssei
from gr_fssei.learning.reception import receive
from support import ROOT, Process, launch, need

pytest.importorskip("gnuradio")

SIMULATOR = os.environ.get("FSSEI_USRP_SIMULATOR")
"""The Python that `.ci/usrp-simulator` sets up."""
USRP = "uhd:addr=127.0.0.1,mgmt_addr=127.0.0.1"
LOOPBACK = "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && echo ready && exec cat"


@pytest.fixture
def within():
    """The start of a command line that runs in a namespace of this test's own."""
    unshare = ["unshare", "--net", "--map-root-user"]
    need(shutil.which("ip") and not subprocess.run([*unshare, "true"]).returncode, "unshare, ip")
    with Process(*unshare, "sh", "-c", LOOPBACK) as holder:
        holder.until(lambda: holder.out)
        yield ["nsenter", "--target", holder.popen.pid, "--user", "--net", "--preserve-credentials"]


@pytest.fixture
def usrp(within, wifi, tmp_path):
    """Starts the simulator, which plays tomorrow's session over and over with a pause."""
    need(SIMULATOR, "FSSEI_USRP_SIMULATOR")
    pause = receive([np.zeros(400_000, np.complex64)], np.random.default_rng(0), gap=0).samples
    values = np.concatenate([wifi.air.samples, pause]).view(np.float32)
    np.rint(values * 32767).astype("<i2").tofile(tmp_path / "air.cs16")

    @contextmanager
    def powered():
        script = ROOT / "tests" / "simulators" / "usrp.py"
        with Process(*within, SIMULATOR, script, tmp_path / "air.cs16") as simulator:
            sockets = Path(f"/proc/{simulator.popen.pid}/net/tcp")
            simulator.until(lambda: f":{49601:X} 00000000:0000 0A" in sockets.read_text())
            yield

    return powered


def assert_named(records, senders):
    """Each name is right, and most bursts of enrolled devices get one."""
    pairs = [(record["device"], senders[n % len(senders)]) for n, record in enumerate(records)]
    assert {device for device, _ in pairs} >= set(filter(None, senders))
    assert all(device in (None, sender) for device, sender in pairs if sender)
    assert sum(device == sender for device, sender in pairs) >= 0.8 * len(pairs)


def test_identify_names_the_devices_that_a_usrp_hears(usrp, within, wifi):
    radio = ("--gain", 30, "--antenna", "RX2", "--channel", 0, "--clock-source", "internal")
    command = ("identify", wifi.gallery, USRP, *radio, "--duration", 3, "--json")
    with usrp(), launch(*command, within=within) as run:
        assert run.wait() == 0
        assert "e320 FA4EDE7 gives 20 MS/s on 2.45 GHz, with a gain of 30 dB." in run.err
        assert "overflows 0" in run.err and "0 dropped" in run.err
        records = run.records
    assert_named(records, wifi.senders)
    assert {(record["source"], record["sample_rate"]) for record in records} == {(USRP, 20e6)}
    assert records[1]["rx_time"] - records[0]["rx_time"] == pytest.approx(
        (records[1]["start_offset"] - records[0]["start_offset"]) / 20e6
    )


def test_record_from_a_usrp_with_the_tuning_that_it_reads_back(usrp, within, wifi, tmp_path):
    # The simulator has no down-converter to undo an LO offset, and says so.
    tuning = ("--rate", "20M", "--freq", "2.449G", "--lo-offset", "1M", "--duration", 0.005)
    with usrp(), launch("record", USRP, *tuning, "--out", tmp_path / "r", within=within) as run:
        assert run.wait() == 0
    saved = sigmf.fromfile(tmp_path / "r.sigmf-meta")
    saved.validate()
    assert (saved.sample_count, saved.get_global_field("core:hw")) == (100_000, "e320 FA4EDE7")
    assert saved.get_captures()[0]["core:frequency"] == 2.45e9
    size = wifi.air.samples.size
    np.testing.assert_allclose(saved.read_samples()[:size], wifi.air.samples, atol=1e-4)


def test_a_usrp_that_dies_is_opened_again(usrp, within, wifi):
    command = ("detect", USRP, "--profile", "wifi", "--freq", "2.45G", "--json")
    with ExitStack() as stack:
        with usrp():
            run = stack.enter_context(launch(*command, within=within))
            run.until(lambda: run.records)
        run.says("Opening it again")
        before = len(run.records)
        with usrp():
            run.until(lambda: len(run.records) >= before + 12)
            assert run.stop() == 0
        assert [record["burst_id"] for record in run.records] == list(range(len(run.records)))


def test_a_missing_radio_gets_one_line(within):
    need(find_spec("gnuradio.uhd"), "gr-uhd")
    with launch("detect", USRP, "--profile", "wifi", "--freq", "2.45G", within=within) as run:
        assert run.wait() == 2
        (line,) = run.err.splitlines()
    assert "cannot be opened" in line and "doctor --radios" in line


def test_doctor_looks_for_radios_only_when_asked(within):
    need(find_spec("gnuradio.uhd"), "gr-uhd")
    for arguments, found in (((), []), (("--radios",), ["none found"])):
        with launch("doctor", "--json", *arguments, within=within) as run:
            run.wait()
            assert [r["found"] for r in run.records if r["check"] == "UHD radios"] == found


@pytest.fixture(scope="module")
def soapy(tmp_path_factory):
    """The environment in which Soapy has the driver `player`."""
    need(find_spec("gnuradio.soapy") and Path("/usr/include/SoapySDR").is_dir(), "libsoapysdr-dev")
    folder, source = tmp_path_factory.mktemp("soapy"), ROOT / "tests/simulators/soapy_player.cc"
    build = ["c++", "-shared", "-fPIC", source, "-lSoapySDR", "-o", folder / "libplayer.so"]
    subprocess.run(build, check=True)
    return os.environ | {"SOAPY_SDR_PLUGIN_PATH": str(folder)}


def test_no_burst_spans_a_soapy_radios_overflow(soapy, within, sensors, tmp_path):
    # The file ends in the middle of the burst that it begins with.
    middle = int(sensors.air.starts[0] + sensors.air.ends[0]) // 2
    np.roll(sensors.air.samples, -middle).tofile(tmp_path / "air")
    size, radio = sensors.air.samples.size, f"soapy:driver=player,file={tmp_path / 'air'}"
    command = ("identify", sensors.gallery, radio, "--rate", "252k", "--channel", 1, "--json")
    with launch(*command, within=within, env=soapy) as run:
        run.until(lambda: len(run.records) >= 15)
        assert run.stop() == 0
        assert "player gives 250 kS/s on 433.92 MHz, with a gain of 25 dB." in run.err
        assert " 0 overflows" not in run.err
        records = run.records
    assert not any(record["start_offset"] < size < record["end_offset"] for record in records)
    assert [record["reason"] for record in records[12:14]] == ["cut off"] * 2
    assert_named(records[1:12], sensors.senders[1:])


def test_enrol_from_a_soapy_radio(soapy, within, sensors, tmp_path):
    (capture,) = (sensors.today / "alpha").glob("*-data")
    radio = (f"soapy:driver=player,file={capture}", "--rate", "252k", "--freq", "433.92M")
    command = ("enroll", tmp_path / "g", *radio, "--name", "alpha", "--profile", "generic")
    for wrong, cause in ((("--gain", 70), "from 0 to 50 dB"), (("--antenna", "TX"), "Use RX.")):
        with launch(*command, *wrong, within=within, env=soapy) as run:
            assert run.wait() == 2 and cause in run.err
    with launch(*command, "--count", 6, "--json", within=within, env=soapy) as run:
        assert run.wait() == 0 and json.loads(run.out)["taken"] == 6
    gallery = gr_fssei.Gallery(tmp_path / "g")
    assert gallery.setup().profile["sample_rate"] == 250e3
    assert gallery.captures("alpha")[0].receiver == "player"
