"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from gr_fssei.core.defaults import Compute
from gr_fssei.core.units import parse_hertz


def _hertz(text: str) -> float:
    try:
        return parse_hertz(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


def _hertz_option(flag: str, help: str) -> typer.models.OptionInfo:
    return typer.Option(flag, parser=_hertz, metavar="HZ", help=help)


WAYS_TO_LABEL = "folder, annotations, rtl_433, filename:REGEX, or a CSV file."

Labels = Annotated[
    str, typer.Option("--labels", metavar="HOW", help=f"Each burst's device: {WAYS_TO_LABEL}")
]
Sessions = Annotated[
    str | None,
    typer.Option(
        "--sessions",
        metavar="HOW",
        help="Each burst's session, in the same ways. By default each capture is one.",
    ),
]
GalleryPath = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's file.")]
Sources = Annotated[
    list[Path], typer.Argument(metavar="SOURCE...", help="Recordings, or folders of them.")
]
Rate = Annotated[
    float | None,
    _hertz_option("--rate", "The sample rate, such as 250k, where a source does not say."),
]
Frequency = Annotated[
    float | None,
    _hertz_option("--freq", "The tuning, such as 433.92M, where a source does not say."),
]
Carrier = Annotated[
    float | None,
    _hertz_option("--carrier", "The signal's nominal carrier, to override the usual one."),
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="FORMAT",
        help="cu8, cs8, cs16, cf32 or cf64, where a source does not say.",
    ),
]
Profile = Annotated[
    str | None,
    typer.Option("--profile", metavar="P", help="generic, wifi, oracle, or a profile's YAML file."),
]
Model = Annotated[
    str | None,
    typer.Option("--model", metavar="MODEL", help="A model's folder, or a shipped model's name."),
]
Receiver = Annotated[
    str | None,
    typer.Option(
        "--receiver",
        metavar="NAME",
        help="A name for the receiver, as `gallery calibrate` uses. By default the source's own.",
    ),
]
Pool = Annotated[
    bool, typer.Option("--pool", help="Judge each burst with its transmitter's recent ones.")
]
Adapt = Annotated[
    bool,
    typer.Option("--adapt", help="Let devices follow their drift, and save it in the gallery."),
]
ComputeOn = Annotated[Compute, typer.Option("--compute", help="Where the encoder runs.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
