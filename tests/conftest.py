import json
import os
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import gr_fssei
from air import Scene, make_scene
from gr_fssei.cli.app import run
from gr_fssei.signals.generic.synthesise import SensorFleet
from gr_fssei.signals.wifi.synthesise import WifiFleet
from real_captures import DATA

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"the real recordings are not at {DATA}; FSSEI_DATA names their folder")
    return DATA


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def wifi(tmp_path_factory) -> Scene:
    return make_scene(tmp_path_factory.mktemp("wifi"), WifiFleet(), "wifi", seed=1)


@pytest.fixture(scope="session")
def sensors(tmp_path_factory) -> Scene:
    return make_scene(
        tmp_path_factory.mktemp("sensors"), SensorFleet("ook", roughness=0.3), "generic", seed=16
    )


@pytest.fixture(params=["wifi", "sensors"])
def scene(request) -> Scene:
    return request.getfixturevalue(request.param)


@pytest.fixture
def gallery(wifi, tmp_path):
    """A Wi-Fi gallery that a test may change."""
    return gr_fssei.Gallery(shutil.copy(wifi.gallery, tmp_path / "copy.gallery"))


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """Twelve simulated Wi-Fi radios in three sessions, as `fssei simulate` writes them."""
    folder = tmp_path_factory.mktemp("fleet")
    assert run(["simulate", str(folder), "--devices", "12", "--bursts", "24"]) == 0
    return folder


@pytest.fixture(scope="session")
def trained(fleet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    return gr_fssei.train(fleet, folder, profile="wifi", labels="folder", steps=30)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def records(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def error(self):
        """The one line of an input error."""
        assert self.status == 2 and not self.out
        (line,) = self.err.splitlines()
        assert line.startswith("error: ")
        return line


@pytest.fixture
def fssei(capsys):
    def command(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return command
