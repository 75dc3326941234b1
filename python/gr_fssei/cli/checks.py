"""What `fssei doctor` looks at."""

import json
import platform
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gr_fssei.blocks import companion, probes

_OLDEST_GNU_RADIO = (3, 10, 5)
_OLDEST_TORCH = (2, 4)
_PATIENCE_S = 120
_PIP = f"{shlex.quote(sys.executable)} -m pip install"
_PARTS = {
    "zeromq": ("gr-zeromq", "radios", "gnuradio-zeromq"),
    "uhd": ("UHD", "uhd: sources", "gnuradio-uhd"),
    "soapy": ("Soapy", "soapy: sources", "gnuradio-soapy"),
    "qt": ("Qt", "the panel", "gnuradio-qtgui"),
}
"""By probe: the part's name, what needs it, and its conda-forge package."""


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    state: Literal["ok", "absent", "fault"]
    """`absent` is for what only some uses need."""
    found: str
    fix: str | None = None


class Answer(NamedTuple):
    value: Any = None
    error: str | None = None
    output: str = ""


def probe(name: str) -> Answer:
    command = [sys.executable, "-Pm", probes.__name__, name]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_PATIENCE_S
        )
    except subprocess.TimeoutExpired:
        return Answer(error="it does not answer")
    if done.returncode:
        last = done.stderr.strip().rpartition("\n")[2]
        return Answer(error=last or f"it ends with status {done.returncode}", output=done.stderr)
    return Answer(json.loads(done.stdout.splitlines()[-1]))


def examine(radios: bool) -> list[Finding]:
    names = ["torch", "libraries", "numpy", "gnuradio", "block_paths", *_PARTS]
    names += ["uhd_radios", "soapy_radios"] if radios else []
    with ThreadPoolExecutor(2) as pool:
        answers = dict(zip(names, pool.map(probe, names), strict=True))
    findings = [
        Finding("Python", "ok", f"{platform.python_version()} at {sys.executable}"),
        _gnu_radio(answers["gnuradio"]),
        _numpy(answers["numpy"], answers["gnuradio"]),
        _installed("libraries", answers["libraries"], f"{_PIP} . (in gr-fssei's checkout)"),
        *_torch(answers["torch"]),
    ]
    for name, (check, use, package) in _PARTS.items():
        if answers[name].error:
            fix = f"For {use}, install Debian's gnuradio, or conda-forge's {package}."
            findings.append(Finding(check, "absent", str(answers[name].error), fix))
        else:
            findings.append(Finding(check, "ok", answers[name].value or "present"))
    findings.append(_block_path(answers["block_paths"]))
    if radios:
        findings += _radios(answers["uhd_radios"], answers["soapy_radios"])
    return findings


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:3]))


def _installed(check: str, answer: Answer, fix: str) -> Finding:
    if answer.error:
        return Finding(check, "fault", answer.error, fix)
    return Finding(check, "ok", answer.value)


def _gnu_radio(answer: Answer) -> Finding:
    if not probes.has_gnu_radio():
        fix = (
            "For the blocks and radios, install with ./run, or into an environment made by "
            "`/usr/bin/python3 -m venv --system-site-packages` after `apt install gnuradio`."
        )
        return Finding("GNU Radio", "absent", "not in this Python", fix)
    if not answer.error and _version(answer.value) < _OLDEST_GNU_RADIO:
        fix = "Install 3.10.5 or later: Debian 12 and conda-forge have it."
        return Finding("GNU Radio", "fault", answer.value, fix)
    return _installed("GNU Radio", answer, "Mend any fault of NumPy, or install GNU Radio again.")


def _numpy(answer: Answer, gnu_radio: Answer) -> Finding:
    built_for_1 = re.search(r"NumPy 1\.x|_ARRAY_API|multiarray", gnu_radio.output)
    if built_for_1 and not answer.error:
        found = f"{answer.value}, and this GNU Radio was built for NumPy 1"
        return Finding("NumPy", "fault", found, f"{_PIP} 'numpy<2'")
    return _installed("NumPy", answer, f"{_PIP} --force-reinstall numpy")


def _torch(answer: Answer) -> Iterator[Finding]:
    if answer.error or _version(answer.value["version"]) < _OLDEST_TORCH:
        found = answer.error or answer.value["version"]
        yield Finding("torch", "fault", found, f"{_PIP} --upgrade torch")
        return
    yield Finding("torch", "ok", answer.value["version"])
    if card := answer.value["card"]:
        yield Finding("CUDA", "ok", card)
    elif not shutil.which("nvidia-smi"):
        yield Finding("CUDA", "absent", "no NVIDIA driver, so the encoder runs on the CPU")
    elif built_for := answer.value["built_for"]:
        fix = f"Install an NVIDIA driver for CUDA {built_for}, and check it with nvidia-smi."
        yield Finding("CUDA", "absent", "torch can use no card", fix)
    else:
        fix = "To use a card, install a CUDA build of torch."
        yield Finding("CUDA", "absent", "this torch is built for the CPU alone", fix)


def _block_path(answer: Answer) -> Finding:
    check, fix = "block path", "fssei install-grc"
    if answer.error:
        fix = "For Companion, install Debian's gnuradio, or conda-forge's gnuradio-grc."
        return Finding(check, "absent", answer.error, fix)
    candidates = dict.fromkeys(Path(path) / companion.FOLDER for path in answer.value)
    folders = [folder for folder in candidates if (folder / companion.SWITCH).is_file()]
    if not folders:
        return Finding(check, "absent", "Companion does not have the blocks", fix)
    if len(folders) > 1:
        found = f"the blocks are in both {folders[0]} and {folders[1]}"
        return Finding(check, "fault", found, "Remove one of those folders.")
    (folder,) = folders
    for name, text in companion.files_for(folder).items():
        if not (folder / name).is_file() or (folder / name).read_text() != text:
            found = f"the blocks in {folder} are those of another installation"
            return Finding(check, "fault", found, f"{fix} --to {shlex.quote(str(folder.parent))}")
    return Finding(check, "ok", str(folder))


def _radios(uhd: Answer, soapy: Answer) -> Iterator[Finding]:
    if not uhd.value:
        fix = "Check the power and the cable. An X310 needs this host on its subnet."
        yield Finding("UHD radios", "absent", uhd.error or "none found", fix)
    yield from (Finding("UHD radios", "ok", address) for address in uhd.value or ())
    if not soapy.value:
        fix = "Install python3-soapysdr and the radio's module, such as soapysdr-module-rtlsdr."
        yield Finding("Soapy radios", "absent", soapy.error or "none found", fix)
    yield from (Finding("Soapy radios", "ok", address) for address in soapy.value or ())
