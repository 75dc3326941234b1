"""The facts that a capture carries in its name."""

import re
from pathlib import Path

from gr_fssei.core.errors import RecordingError
from gr_fssei.core.units import parse_hertz
from gr_fssei.recordings.recording import Hints

# As rtl_433 has it, a bare M marks the frequency and a bare k the rate. A small m is likely metres.
_NUMBER = r"(?<![A-Za-z0-9.])(\d+(?:\.\d+)?(?:{}))(?![A-Za-z0-9])"
_FREQUENCY = re.compile(_NUMBER.format("M|(?i:[kmg]?hz)"))
_RATE = re.compile(_NUMBER.format("(?i:k|[kmg]?sps)"))
_GQRX = re.compile(r"_\d{8}_\d{6}_(?P<frequency>\d+)_(?P<rate>\d+)_fc(?![A-Za-z0-9])")


def is_from_gqrx(path: Path) -> bool:
    return path.suffix.lower() == ".raw" and bool(_GQRX.search(path.name))


def rate_in_name(path: Path, hints: Hints) -> float | None:
    if gqrx := _GQRX.search(path.name):
        return float(gqrx["rate"])
    return _fact(path, _RATE, hints.sample_rate, "--rate")


def frequency_in_name(path: Path, hints: Hints) -> float | None:
    if gqrx := _GQRX.search(path.name):
        return float(gqrx["frequency"])
    return _fact(path, _FREQUENCY, hints.center_frequency, "--freq")


def _fact(path: Path, pattern: re.Pattern[str], given: float | None, option: str) -> float | None:
    words = pattern.findall(path.name)
    values = {parse_hertz(word) for word in words}
    if len(values) > 1 and given is None:
        raise RecordingError(
            f"{path} has both {' and '.join(words)} in its name. Say which is meant with {option}."
        )
    return values.pop() if len(values) == 1 else None
