"""The status line: what a source gives, and what becomes of its bursts."""

import math
import sys
import time
from collections import Counter, deque
from collections.abc import Iterable

import numpy as np

from gr_fssei.core.burst import Samples
from gr_fssei.core.records import Identification

_BLOCK = 128
_BLOCKS_A_CHUNK = 16
_QUIET_SHARE = 0.1  # of the blocks, so the floor reads right on air that is mostly busy
_QUIET_BIAS = 0.88  # that quantile of a block's variance in white noise of power 1
_RAIL = 0.99  # an 8-bit converter's last code is 127/128


class Meter:
    """Rate, floor and clipping are since the last line. The counts are since the start."""

    def __init__(self) -> None:
        self.verdicts: Counter[str] = Counter()
        self._powers: deque[np.ndarray] = deque(maxlen=512)
        self._samples = self._clipped = 0
        self.reset()

    def reset(self) -> None:
        self._last = (time.monotonic(), self._samples, self._clipped)

    def measure(self, samples: Samples) -> None:
        if not samples.size:
            return
        values = samples.view(np.float32)
        if not -_RAIL < values.min() <= values.max() < _RAIL:
            self._clipped += int(np.count_nonzero(np.abs(values) >= _RAIL))
        self._samples += samples.size
        blocks = samples[: samples.size // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
        with np.errstate(all="ignore"):
            self._powers.append(blocks[:: len(blocks) // _BLOCKS_A_CHUNK + 1].var(axis=1))

    def count(self, records: Iterable[Identification]) -> None:
        self.verdicts.update(record.verdict for record in records)

    def show(self, overflows: int, bursts: int | None = None, dropped: int = 0) -> None:
        now = (time.monotonic(), self._samples, self._clipped)
        elapsed, samples, clipped = (new - old for new, old in zip(now, self._last, strict=True))
        self._last = now
        parts = [
            f"{samples / elapsed / 1e6:.3f} MS/s",
            f"noise {self._floor()} dBFS",
            f"clipped {clipped / max(2 * samples, 1):.2%}",
        ]
        counts = {
            "bursts": bursts,
            **dict(sorted(self.verdicts.copy().items())),
            "dropped": dropped,
        }
        counts = ({} if bursts is None else counts) | {"overflows": overflows}
        parts += [f"{name} {count:,}" for name, count in counts.items()]
        sys.stderr.write("  ".join(parts) + "\n")  # in one piece, since other threads write too

    def _floor(self) -> str:
        powers = np.concatenate([[], *(self._powers.popleft() for _ in range(len(self._powers)))])
        powers = powers[np.isfinite(powers)]
        floor = np.quantile(powers, _QUIET_SHARE) / _QUIET_BIAS if powers.size else 0
        return f"{10 * math.log10(floor):.1f}" if floor else "-"
