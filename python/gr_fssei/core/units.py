"""Frequencies and rates as people type and read them."""

import math
import re

_PREFIXES = {"g": 1e9, "m": 1e6, "k": 1e3, "": 1.0}
_QUANTITY = re.compile(
    r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([gmk]?)(?:hz|sps|s/s)?", re.IGNORECASE
)


def parse_hertz(value: str | float) -> float:
    """Read `2.45G`, `250k`, `20e6` or `433.92 MHz`."""
    match = _QUANTITY.fullmatch(str(value).strip())
    hertz = float(match[1]) * _PREFIXES[match[2].lower()] if match else math.nan
    if not math.isfinite(hertz):
        raise ValueError(f"{value!r} is not a frequency. Write it as 2.45G, 250k or 20e6.")
    return round(hertz, 3)


def format_hertz(hertz: float, unit: str = "Hz") -> str:
    """Write a frequency or a rate with its SI prefix, such as `433.92 MHz`."""
    for prefix, scale in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(hertz) >= scale:
            return f"{hertz / scale:.7g} {prefix}{unit}"
    return f"{hertz:.7g} {unit}"
