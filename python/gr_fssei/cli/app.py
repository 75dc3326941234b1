"""The commands put together, and the one place where errors become an exit status."""

import io
import logging
import sys

import typer

from gr_fssei.cli import bursts, demo, evaluation, gallery, models, profiles, set_up
from gr_fssei.cli.output import FAILURE, INPUT_ERROR, LogToTerminal, tell
from gr_fssei.core.errors import FsseiError, SourceLostError

app = typer.Typer(
    help="Name the radio behind each burst by the flaws of its hardware. Try `fssei demo`.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    bursts.detect,
    bursts.enroll,
    bursts.identify,
    bursts.record,
    models.train,
    evaluation.evaluate,
    models.simulate,
    models.export,
    models.recipe,
    set_up.doctor,
    set_up.install_grc,
):
    app.command()(command)
app.add_typer(gallery.app, name="gallery")
app.add_typer(profiles.app, name="profile")


def run(arguments: list[str]) -> int:
    logger, handler = logging.getLogger("gr_fssei"), LogToTerminal()
    logger.addHandler(handler)
    try:
        return app(arguments or ["--help"], prog_name="fssei", standalone_mode=False) or 0
    except typer.TyperException as error:
        tell(f"error: {error.format_message()} See --help.")
    except (FsseiError, OSError) as error:
        tell(f"error: {error}")
        if isinstance(error, SourceLostError):
            return FAILURE
    except SystemExit as stop:
        return int(stop.code or 0)
    finally:
        logger.removeHandler(handler)
    return INPUT_ERROR


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
