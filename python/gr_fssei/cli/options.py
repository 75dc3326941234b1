"""Arguments that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from gr_fssei.blocks.defaults import REOPEN_FOR_S, Overload
from gr_fssei.core.defaults import Compute
from gr_fssei.core.limits import MAX_CHANNELS
from gr_fssei.core.units import parse_hertz


def _hertz(text: str) -> float:
    try:
        return parse_hertz(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


def _hertz_option(flag: str, help: str) -> typer.models.OptionInfo:
    return typer.Option(flag, parser=_hertz, metavar="HZ", help=help)


WAYS_TO_LABEL = "folder, annotations, claimed, rtl_433, filename:REGEX, or a CSV file."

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
LIVE_SOURCES = "uhd:ARGS, soapy:ARGS, zmq:ENDPOINT, or - for standard input."
AnySources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...", help=f"Recordings, folders of them, or one live source: {LIVE_SOURCES}"
    ),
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
Channel = Annotated[
    int | None,
    typer.Option(
        "--channel",
        min=0,
        max=MAX_CHANNELS - 1,
        metavar="N",
        help="Which channel of a recording or a radio, from 0.",
    ),
]
Profile = Annotated[
    str | None,
    typer.Option(
        "--profile", metavar="P", help="generic, wifi, oracle, adsb, or a profile's YAML file."
    ),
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
Only = Annotated[
    Path | None,
    typer.Option(
        "--only",
        metavar="FILE",
        help="With --labels claimed: an address and its name on each line.",
    ),
]
Claims = Annotated[
    Literal["rtl_433"] | None,
    typer.Option("--claims", help="The decoder that reads generic bursts' ids from recordings."),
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


@dataclass(frozen=True, slots=True)
class Live:
    """The options of a live source. A recording has only `channel`."""

    duration: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Live: stop after this long.")
    ] = None
    gain: Annotated[
        float | None,
        typer.Option(metavar="DB", help="A radio's gain. By default the middle of its range."),
    ] = None
    antenna: Annotated[
        str | None, typer.Option(metavar="NAME", help="A radio's antenna port, such as RX2.")
    ] = None
    channel: Channel = None
    clock_source: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A radio's reference, such as external or gpsdo."),
    ] = None
    lo_offset: Annotated[
        float | None,
        _hertz_option("--lo-offset", "Tune a radio's LO this far off, away from the signal."),
    ] = None
    on_overload: Annotated[
        Overload | None,
        typer.Option(help="Live: by default standard input waits, and the others drop and count."),
    ] = None
    reopen_for: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="Live: how long to try a source that has died."),
    ] = REOPEN_FOR_S


def with_live_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees the fields of `Live` in place of the command's parameter `live`."""

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        live = Live(**{field.name: values.pop(field.name) for field in fields(Live)})
        command(live=live, **values)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "live"]
    added = [p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(Live).parameters.values()]
    gathered.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
    return gathered
