"""Saving bursts while a source runs."""

import os
import threading
from collections.abc import Iterable
from pathlib import Path

from gr_fssei.blocks.complaints import Complaints
from gr_fssei.blocks.defaults import MAX_MEGABYTES, VERDICTS, WHEN_FULL, WhenFull, check_choice
from gr_fssei.blocks.ticker import Ticker
from gr_fssei.core.burst import Burst
from gr_fssei.core.errors import UsageError
from gr_fssei.core.records import Identification, Verdict
from gr_fssei.recordings.burst_archive import BurstArchive


class Evidence:
    """Writes the chosen verdicts' bursts once a second. A full disk never ends the run."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        verdicts: str | Iterable[str] = VERDICTS,
        max_megabytes: float = MAX_MEGABYTES,
        when_full: WhenFull = WHEN_FULL,
    ) -> None:
        words = verdicts.replace(",", " ").split() if isinstance(verdicts, str) else list(verdicts)
        for word in words or ["nothing"]:
            check_choice("A verdict to save", word, Verdict)
        check_choice("when_full", when_full, WhenFull)
        if not (isinstance(max_megabytes, int | float) and 0 < max_megabytes < 1e12):
            raise UsageError(f"The cap on saved bursts is in megabytes, not {max_megabytes!r}.")
        if not os.fspath(folder):
            raise UsageError("Name a folder to save the bursts in.")
        self.saved = 0
        self.skips = Complaints("Bursts not saved")
        self._verdicts = set(words)
        self._archive = BurstArchive(Path(folder), int(max_megabytes * 1e6), when_full == "rotate")
        self._ticker = Ticker(self._flush)
        self._lock = threading.RLock()

    def open(self) -> None:
        self._ticker.start()

    def save(self, burst: Burst, record: Identification, receiver: str | None = None) -> None:
        if record.verdict in self._verdicts and burst.samples.size:
            with self._lock:
                if not self._archive.add(burst, record, receiver):
                    self.skips.add(f"{self._archive.folder} has reached its cap.")
                elif self._archive.holds_much:
                    self._flush()

    def close(self) -> None:
        self._ticker.stop()
        self._flush()
        self.skips.show()

    def _flush(self) -> None:
        with self._lock:
            self.saved += self._archive.flush(self.skips.add)
