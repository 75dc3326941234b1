"""`fssei gallery ...`"""

from dataclasses import asdict
from typing import Annotated

import typer

import gr_fssei
from gr_fssei.cli import options
from gr_fssei.cli.output import counted, print_json, print_table, printable, tell
from gr_fssei.core.defaults import COMPUTE
from gr_fssei.core.units import format_hertz
from gr_fssei.gallery.store import Gallery

app = typer.Typer(help="Look into a gallery, or change it.", rich_markup_mode=None)


@app.command("list")
def list_devices(gallery: options.GalleryPath, as_json: options.Json = False) -> None:
    """List the enrolled devices."""
    header = ("device", "bursts", "captures", "enrolled_at")
    rows = [(d.name, d.bursts, d.captures, d.enrolled_at) for d in Gallery(gallery).devices()]
    if as_json:
        for row in rows:
            print_json(dict(zip(header, row, strict=True)))
    else:
        print_table(header, rows)


@app.command()
def show(
    gallery: options.GalleryPath,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="One device; all by default.")
    ] = None,
    compute: options.ComputeOn = COMPUTE,
    as_json: options.Json = False,
) -> None:
    """Show the model, and each device's captures and measured flaws."""
    from gr_fssei.pipeline.description import describe

    method, devices = describe(Gallery(gallery), name, compute)
    profile = method.profile
    if as_json:
        for device in devices:
            print_json(asdict(device) | {"profile": profile.name, "model": method.model.name})
        return
    carrier = f" on {format_hertz(profile.carrier)}" if profile.carrier else ""
    print(
        printable(
            f"profile: {profile.name}, at {format_hertz(profile.sample_rate or 0, 'S/s')}{carrier}"
        )
    )
    held = "shipped" if method.model.shipped else "a copy in the gallery"
    print(printable(f"model: {method.model.name}, {held}"))
    for device in devices:
        print(
            f"\n{printable(device.device)}: {counted(device.bursts, 'burst')}, {device.modulation}"
        )
        print_table(
            ("  flaw", "value"),
            [(f"  {flaw}", f"{value:.6g}") for flaw, value in device.measurements.items()],
        )
        print_table(
            ("  capture", "bursts", "receiver", "enrolled_at"),
            [(f"  {c.source}", c.bursts, c.receiver, c.enrolled_at) for c in device.captures],
        )


@app.command()
def rename(
    gallery: options.GalleryPath,
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
) -> None:
    """Give a device another name."""
    Gallery(gallery).rename(old, new)
    tell(f"Renamed {old} to {new}.")


@app.command()
def remove(
    gallery: options.GalleryPath, names: Annotated[list[str], typer.Argument(metavar="NAME...")]
) -> None:
    """Remove devices, with their bursts."""
    Gallery(gallery).remove(*names)
    tell(f"Removed {', '.join(names)}.")


@app.command()
def migrate(
    gallery: options.GalleryPath,
    model: options.Model = None,
    profile: options.Profile = None,
    compute: options.ComputeOn = COMPUTE,
) -> None:
    """Move a gallery to another model. No recording is needed, since it keeps its bursts."""
    gr_fssei.migrate(gallery, model=model, profile=profile, compute=compute)
    tell(f"Moved {counted(len(Gallery(gallery).devices()), 'device')} to {model or profile}.")
