"""The blocks and the examples as GNU Radio Companion and CMake see them."""

import inspect
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

pytest.importorskip("gnuradio")

import pmt

import gr_fssei.blocks
from gr_fssei.blocks.messages import to_message
from support import ROOT, Process, free_port, launch, need

EXAMPLES = sorted((ROOT / "examples").glob("*.grc"))


def succeeds(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def as_a_user(home, **more):
    """With nothing of this Python's environment on any path."""
    (home / "work").mkdir(parents=True)
    plain = {"HOME": str(home), "PATH": "/usr/bin:/bin", "QT_QPA_PLATFORM": "offscreen"}
    return {"cwd": home / "work", "env": plain | more}


def run_as_companion_does(name, user, *arguments):
    return Process("/usr/bin/python3", "-u", user["cwd"] / f"{name}.py", *arguments, **user)


def needs_debians_companion():
    need(sys.base_prefix == "/usr" and find_spec("gnuradio.grc"), "Debian's Companion")


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    """One who has installed the blocks and compiled every example, with an awkward home."""
    needs_debians_companion()
    user = as_a_user(tmp_path_factory.mktemp("home") / "it's ${1/0} <%é")
    succeeds(sys.executable, "-m", "gr_fssei", "install-grc", **user)
    assert "rror" not in succeeds("grcc", "-o", ".", *EXAMPLES, **user)
    with run_as_companion_does("replay", user) as first:  # it makes the demo's files
        assert first.wait() == 0
    return user


@pytest.mark.parametrize("name", gr_fssei.blocks.__all__)
def test_a_definition_has_its_blocks_parameters_defaults_and_help(name):
    if name == "qt_panel":
        pytest.importorskip("PyQt5.QtWidgets")
    definition = yaml.safe_load((ROOT / "grc" / f"fssei_{name}.block.yml").read_text())
    defined = {p["id"]: p for p in definition["parameters"] if p["id"] != "gui_hint"}
    taken = dict(inspect.signature(getattr(gr_fssei.blocks, name).__init__).parameters)
    assert definition["id"] == f"fssei_{name}"
    assert set(defined) >= set(taken) - {"self", "on_alarm", "on_error", "stated_receiver"}
    for key, parameter in defined.items():
        assert f"{key}=${{{key}}}" in definition["templates"]["make"]
        assert f"- {parameter['label']}: " in definition["documentation"]
        if key in taken and taken[key].default is not inspect.Parameter.empty:
            assert (eval(parameter["default"]) or None) == (taken[key].default or None), key
    assert re.search("Input:.+Output:.+Parameters:", definition["documentation"], re.DOTALL)


def test_every_example_compiles(user):
    for example in EXAMPLES:
        compile((user["cwd"] / f"{example.stem}.py").read_text(), example.name, "exec")


@pytest.mark.parametrize("name", ["replay", "stages"])
def test_an_example_prints_identifications(user, name):
    with run_as_companion_does(name, user) as run:
        assert run.wait() == 0
        assert run.out.count("(verdict . ") == 18
        assert run.out.count("(verdict . known)") >= 12 and "(device . laptop)" in run.out


def test_the_enrolling_example_runs_and_ends_on_a_signal(user):
    with run_as_companion_does("enroll_on_air", user) as run:
        threads = Path(f"/proc/{run.popen.pid}/task")
        run.until(lambda: any("fssei_inlet" in p.read_text() for p in threads.glob("*/comm")))
        run.until(lambda: catches_sigterm(run.popen.pid))
        # The generated handler's `quit` is lost if it comes before Qt's loop has begun.
        run.popen.terminate()
        with suppress(subprocess.TimeoutExpired):
            run.popen.wait(20)
        assert run.stop() == 0
    assert gr_fssei.Gallery(user["cwd"] / "on_air.gallery").devices() == []


def catches_sigterm(process):
    mask = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{process}/status").read_text())[1]
    return int(mask, 16) >> 14 & 1


def test_two_sensors_feed_one_identifier(user):
    endpoint = ("--endpoint", f"tcp://127.0.0.1:{free_port()}")
    with (
        run_as_companion_does("central", user, *endpoint) as central,
        run_as_companion_does("sensor", user, *endpoint) as north,
        run_as_companion_does("sensor", user, *endpoint, "--sensor-name", "south"),
    ):
        for name in ("north", "south"):
            pattern = re.compile(rf"\(source \. {name}\).*\(verdict \. known\)")
            central.until(lambda: pattern.search(central.out))  # noqa: B023
        assert "libtorch" not in Path(f"/proc/{north.popen.pid}/maps").read_text()
        assert central.stop() == north.stop() == 0


def test_a_users_text_stays_text_in_a_generated_flowgraph(user, wifi):
    example, name = yaml.safe_load((ROOT / "examples/replay.grc").read_text()), "a'); ${1/0} \"b\\"
    (block,) = (block for block in example["blocks"] if block["name"] == "fingerprinter")
    block["parameters"]["source"] = name
    example["options"]["parameters"]["id"] = "awkward"
    (user["cwd"] / "awkward.grc").write_text(yaml.safe_dump(example))
    assert succeeds("grcc", "--run", "awkward.grc", **user).count(f"(source . {name})") == 18


def doctor(user, **changes):
    with launch("doctor", "--json", cwd=user["cwd"], env=user["env"] | changes) as run:
        return run.wait(), {finding["check"]: finding for finding in run.records}


def test_doctor_finds_a_sound_installation_sound(user):
    status, findings = doctor(user)
    assert status == 0 and findings["CUDA"]["state"] != "fault"
    for check in ("Python", "GNU Radio", "NumPy", "torch", "UHD", "block path"):
        assert findings[check]["state"] == "ok"


def test_doctor_names_the_fix_for_each_fault(user, tmp_path):
    (tmp_path / "torch.py").write_text("import os; os.abort()")
    (tmp_path / "gnuradio").mkdir()
    (tmp_path / "gnuradio" / "__init__.py").write_text("raise ImportError('_ARRAY_API not found')")
    status, findings = doctor(user, PYTHONPATH=str(tmp_path))
    assert status == 1 and "'numpy<2'" in findings["NumPy"]["fix"]
    assert findings["torch"]["state"] == findings["GNU Radio"]["state"] == "fault"
    assert all(finding["fix"] for finding in findings.values() if finding["state"] != "ok")

    home = shutil.copytree(user["env"]["HOME"], tmp_path / "moved")
    assert "install-grc" in doctor(user, HOME=str(home))[1]["block path"]["fix"]


def test_cmake_installs_the_blocks_the_command_and_the_cpp_reader(wifi, tmp_path):
    needs_debians_companion()
    need(shutil.which("cmake") and Path("/usr/include/pmt").is_dir(), "cmake and gnuradio-dev")
    build, prefix, client = tmp_path / "build", tmp_path / "prefix", tmp_path / "client"
    options = (f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DPYTHON_EXECUTABLE={sys.executable}")
    assert "lacks libraries" not in succeeds("cmake", "-S", ROOT, "-B", build, *options)
    succeeds("make", "-C", build, "install")
    succeeds("ctest", "--output-on-failure", "--no-tests=error", "-R", "cpp_reader", cwd=build)

    succeeds("cmake", "-S", ROOT / "examples/cpp", "-B", client, f"-DCMAKE_PREFIX_PATH={prefix}")
    succeeds("make", "-C", client)
    message = pmt.serialize_str(to_message(wifi.identify(wifi.air.samples)[0]))
    assert subprocess.check_output(client / "print_names", input=message) == b"0 known alpha\n"

    paths = {"GRC_BLOCKS_PATH": str(prefix / "share/gnuradio/grc/blocks")}
    user = as_a_user(tmp_path / "home", **paths)
    assert "alpha" in succeeds(prefix / "bin" / "fssei", "gallery", "list", wifi.gallery, **user)
    assert "--labels" in succeeds(prefix / "bin" / "train_fssei.py", "--help", **user)
    succeeds("grcc", "-o", ".", prefix / "share/gnuradio/examples/fssei/replay.grc", **user)
    where = "import replay, gr_fssei.blocks as b; b.fingerprinter; print(b.__file__)"
    assert succeeds("/usr/bin/python3", "-c", where, **user).startswith(str(prefix))


def test_the_systemd_unit_gives_options_that_exist(fssei, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    unit = (ROOT / "examples" / "fssei.service").read_text().replace("\\\n", "")
    _, *arguments = re.search("^ExecStart=(.*)", unit, re.MULTILINE)[1].split()
    arguments[arguments.index("--zmq") + 1] = free_port()
    assert "site.gallery does not exist" in fssei(*arguments).error  # before any radio is opened
