"""Labels from the rtl_433 decoder."""

import contextlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from gr_fssei.core.errors import RecordingError, UsageError
from gr_fssei.recordings.label_table import Entry
from gr_fssei.recordings.raw import SUFFIXES
from gr_fssei.recordings.recording import Recording


def find_decoder() -> str:
    program = shutil.which("rtl_433")
    if program is None:
        raise UsageError("rtl_433 is not installed. On Debian: sudo apt install rtl-433.")
    return program


def decode(program: str, recording: Recording) -> list[Entry]:
    """Each message's offset and `model-id`. The samples go through a pipe, so any format works."""
    first = recording.segments[0]
    # The decoder treats an RTL-SDR's own format a little differently, so that goes as it came.
    native = SUFFIXES.get(Path(recording.name).suffix.lower()) == "cu8"
    pipe = "cu8:-" if native else "cs16:-"
    # `-c 0` skips the user's configuration, which may publish what is decoded.
    command = [program, "-c", "0", "-s", f"{first.sample_rate:.0f}", "-r", pipe, "-F", "json"]
    if first.center_frequency:
        command += ["-f", f"{first.center_frequency:.0f}"]
    peak = (
        1.0
        if native
        else max(float(np.abs(_finite(samples)).max()) for _, samples in recording.chunks())
    )
    with tempfile.TemporaryFile() as output:
        decoder = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=output, stderr=subprocess.DEVNULL
        )
        assert decoder.stdin is not None
        with contextlib.suppress(BrokenPipeError), decoder:
            for _, samples in recording.chunks():
                values = _finite(samples)
                coded = (
                    (values * 128 + 127.5).astype("u1")
                    if native
                    else (values * (32767 / (peak or 1))).astype("<i2")
                )
                decoder.stdin.write(coded.tobytes())
        if decoder.wait():
            raise RecordingError(
                f"rtl_433 failed on {recording.name}, with status {decoder.returncode}."
            )
        output.seek(0)
        messages = [json.loads(line) for line in output if line.startswith(b"{")]
    return [
        (
            round(float(message["time"].strip("@s")) * first.sample_rate),
            None,
            f"{message['model']}-{message['id']}",
        )
        for message in messages
        if message.keys() >= {"time", "model", "id"}
    ]


def _finite(samples: np.ndarray) -> np.ndarray:
    return np.nan_to_num(samples.view(np.float32), posinf=0, neginf=0)
