"""`fssei install-grc` and `fssei doctor`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from gr_fssei.blocks import companion
from gr_fssei.cli import checks, options
from gr_fssei.cli.output import FAILURE, print_json, print_table, tell
from gr_fssei.core.errors import UsageError


def install_grc(
    to: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Another of Companion's block paths than your own."),
    ] = None,
) -> None:
    """Show the blocks in GNU Radio Companion, and make its Run button use this installation."""
    paths = checks.probe("block_paths")
    if paths.error and to is None:
        raise UsageError(
            f"This Python has no GNU Radio Companion ({paths.error}). See `fssei doctor`."
        )
    folder = (to or Path(paths.value[0])) / companion.FOLDER
    tell(f"Installed {companion.install(folder)} blocks in {folder}.")
    tell("Start Companion, or press its Reload Blocks button. They are under [FS-SEI].")


def doctor(
    radios: Annotated[
        bool, typer.Option("--radios", help="Also search USB and the local network for radios.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Check this installation, and name the fix for each fault."""
    findings = checks.examine(radios)
    if as_json:
        for finding in findings:
            print_json(asdict(finding))
    else:
        rows: list[tuple[str, ...]] = []
        for finding in findings:
            rows.append((finding.check, finding.state, finding.found))
            rows += [("", "", f"Fix: {finding.fix}")] if finding.fix else []
        print_table(("check", "state", "found"), rows)
    if any(finding.state == "fault" for finding in findings):
        raise SystemExit(FAILURE)
