"""Processes, ports and waiting, for the tests of live parts."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PATIENCE_S = 120


def need(present, what):
    """CI has everything on Debian, so there a missing part is a failure."""
    if not present:
        (pytest.fail if os.environ.get("FSSEI_TEST_ALL") else pytest.skip)(f"needs {what}")


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Process:
    """A program whose output can be read while it runs. It is killed when the test leaves it."""

    def __init__(self, *command, **options):
        self._files = [tempfile.TemporaryFile() for _ in range(2)]  # noqa: SIM115
        self.popen = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=self._files[0],
            stderr=self._files[1],
            start_new_session=True,
            **options,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        print(self.err)
        for file in self._files:
            file.close()

    def kill(self):
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, 9)
            self.popen.wait()

    @property
    def out(self):
        return os.pread(self._files[0].fileno(), 1 << 28, 0).decode()

    @property
    def err(self):
        return os.pread(self._files[1].fileno(), 1 << 28, 0).decode()

    @property
    def records(self):
        return [json.loads(line) for line in self.out.split("\n")[:-1]]

    def until(self, condition):
        until(lambda: condition() or self.popen.poll() is not None)
        assert condition(), self.err

    def says(self, text, times=1):
        self.until(lambda: self.err.count(text) >= times)

    def wait(self):
        return self.popen.wait(PATIENCE_S)

    def stop(self, signal=15):
        self.popen.send_signal(signal)
        return self.wait()


def launch(*arguments, within=(), **options):
    return Process(*within, sys.executable, "-m", "gr_fssei", *arguments, **options)
