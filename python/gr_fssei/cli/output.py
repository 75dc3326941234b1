"""Results go to standard output, and all else to standard error."""

import json
import logging
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from gr_fssei.core.errors import RecordingError
from gr_fssei.core.records import Alarm, Detection, Identification
from gr_fssei.core.text import counted, printable

if TYPE_CHECKING:
    from gr_fssei.signals.profile import Profile

FAILURE = 1
INPUT_ERROR = 2


def tell(text: object) -> None:
    sys.stderr.write(f"{printable(text)}\n")  # in one piece, since other threads write too


def percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"


class LogToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(f"{record.levelname.lower()}: {record.getMessage()}")


class Problems:
    """Names each bad source as it comes, lets the rest go on, and fails the command at the end."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, error: RecordingError) -> None:
        self.count += 1
        tell(f"error: {error}")

    def fail_if_any(self) -> None:
        if self.count:
            raise SystemExit(INPUT_ERROR)


def print_json(fields: dict[str, Any]) -> None:
    print(json.dumps(fields), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.cells import cell_len

    lines = [[printable("-" if cell is None else cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(
            "  ".join(
                cell + " " * (width - cell_len(cell))
                for cell, width in zip(line, widths, strict=True)
            ).rstrip()
        )


class RecordPrinter:
    def __init__(self, as_json: bool, profile: "Profile", quiet: bool = False) -> None:
        """If `quiet`, records are only counted."""
        from gr_fssei.signals.registry import family_of  # `fssei --help` loads no NumPy

        self._expects_addresses = bool(family_of(profile).address_digits)
        self._quiet = quiet
        self._addressed = 0
        self.tally: Counter[str] = Counter()
        self._as_json = as_json
        self._source: str | None = None

    def print(self, record: Detection) -> None:
        self.tally[getattr(record, "verdict", "")] += 1
        self._addressed += record.claimed_id is not None
        if self._quiet:
            return
        if self._as_json:
            print_json(record.to_dict())
        else:
            if record.source != self._source:
                heading = _VERDICT_HEADING if isinstance(record, Identification) else ""
                if self._source is not None:
                    print()
                print(f"{printable(record.source)}\n{_HEADING}{heading}")
                self._source = record.source
            print(_row(record), flush=True)

    def print_alarm(self, alarm: Alarm) -> None:
        if self._as_json:
            print_json(alarm.to_dict())
            return
        what = "is being spoofed" if alarm.event == "start" else "was last spoofed"
        place = f"{alarm.source}, burst {alarm.burst_id}; {counted(alarm.bursts, 'burst')}"
        line = f"{alarm.event}: {alarm.claimed_id} of {alarm.device} {what} ({place})"
        print(printable(line), flush=True)

    def summary(self) -> str:
        verdicts = ", ".join(
            f"{count:,} {verdict}" for verdict, count in self.tally.most_common() if verdict
        )
        total = self.tally.total()
        summary = counted(total, "burst") + (f": {verdicts}" if verdicts else "")
        if self._addressed or (total and self._expects_addresses):
            summary += f"; {1 - self._addressed / total:.0%} with no readable address"
        return summary


def print_records(records: Iterable[Detection], printer: RecordPrinter, problems: Problems) -> None:
    """Print as they come, with progress once a second and a summary at the end."""
    next_status = time.monotonic() + 1
    for record in records:
        printer.print(record)
        if time.monotonic() >= next_status and not sys.stdout.isatty():
            tell(f"{printer.summary()} so far")
            next_status = time.monotonic() + 1
    if printer.tally or not problems.count:
        tell(printer.summary())
    problems.fail_if_any()


_HEADING = (
    f"{'burst':>7} {'start':>12} {'samples':>8} {'snr_db':>7} {'cfo_hz':>9} {'claimed_id':>17}"
)
_VERDICT_HEADING = f" {'score':>7} {'confidence':>10}  {'verdict':<10} device"


def _number(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def _row(record: Detection) -> str:
    row = (
        f"{record.burst_id:>7} {record.start_offset:>12} "
        f"{record.end_offset - record.start_offset:>8} "
        f"{_number(record.snr_db, 1):>7} {_number(record.cfo_hz, 0):>9} "
        f"{printable(record.claimed_id or '-'):>17}"
    )
    if isinstance(record, Identification):
        row += (
            f" {_number(record.score, 1):>7} {_number(record.confidence, 2):>10}  "
            f"{record.verdict:<10} {printable(_who(record))}"
        )
    return row


def _who(record: Identification) -> str:
    if record.verdict == "ambiguous":
        return f"({' or '.join(candidate['device'] for candidate in record.candidates[:2])})"
    if record.reason:
        return f"({record.reason})"
    return record.device or (f"(nearest: {record.nearest})" if record.nearest else "")
