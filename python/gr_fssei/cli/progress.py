"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gr_fssei.cli.output import tell
from gr_fssei.core.progress import Progress as Report

_LINE_INTERVAL_S = 5


@contextmanager
def progress_bar() -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    tasks: dict[str, TaskID] = {}
    next_line = time.monotonic() + _LINE_INTERVAL_S
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    ) as bar:

        def update(stage: str, done: int, total: int) -> None:
            nonlocal next_line
            if stage not in tasks:
                tasks[stage] = bar.add_task(stage)
            bar.update(tasks[stage], completed=done, total=total)
            if bar.disable and time.monotonic() >= next_line:
                tell(f"{stage}: {done} of {total}")
                next_line = time.monotonic() + _LINE_INTERVAL_S

        yield update
