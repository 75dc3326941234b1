"""`fssei gallery ...`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import gr_fssei
from gr_fssei.cli import options
from gr_fssei.cli.output import Problems, counted, percent, print_json, print_table, printable, tell
from gr_fssei.core.defaults import COMPUTE
from gr_fssei.core.errors import UsageError
from gr_fssei.core.units import format_hertz
from gr_fssei.gallery.receivers import UNNAMED, Receiver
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
    """Show the model, and each device's flaws, closest neighbour and captures."""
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
    for receiver in Gallery(gallery).receivers():
        print(printable(f"receiver: {receiver.name or '(unnamed)'}, {_offset(receiver)}"))
    for device in devices:
        print(
            f"\n{printable(device.device)}: {counted(device.bursts, 'burst')}, {device.modulation}"
        )
        if device.neighbour is not None:
            share = percent(device.confusion or 0)
            print(printable(f"  closest neighbour: {device.neighbour}, expected confusion {share}"))
        if device.addresses:
            print(printable(f"  addresses: {', '.join(device.addresses)}"))
        columns = {"value": device.measurements}
        columns |= {f"look {n}": look for n, look in enumerate(device.other_looks, 2)}
        columns |= {"adapted": device.adapted} if device.adapted else {}
        print_table(
            ("  flaw", *columns),
            [
                (f"  {flaw}", *(f"{c[flaw]:.6g}" if flaw in c else None for c in columns.values()))
                for flaw in device.measurements
            ],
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


@app.command()
def calibrate(
    gallery: options.GalleryPath,
    sources: Annotated[
        list[Path] | None,
        typer.Argument(metavar="SOURCE...", help="A few bursts of one device on the new receiver."),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="The enrolled device that they hold."),
    ] = None,
    receiver: options.Receiver = None,
    undo: Annotated[bool, typer.Option("--undo", help="Forget the receiver's offset.")] = False,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    format: options.Format = None,
    channel: options.Channel = None,
    carrier: options.Carrier = None,
    compute: options.ComputeOn = COMPUTE,
) -> None:
    """Correct for another receiver's oscillator."""
    if undo and not sources:
        Gallery(gallery).uncalibrate(receiver or UNNAMED)
        tell(f"Forgot the offset of {receiver or 'the unnamed receiver'}.")
        return
    if undo or not sources or name is None:
        raise UsageError("Give recordings and the --name of the device in them, or --undo alone.")
    problems = Problems()
    found = gr_fssei.calibrate(
        gallery,
        sources,
        name=name,
        receiver=receiver,
        sample_rate=rate,
        center_frequency=frequency,
        format=format,
        channel=channel,
        on_error=problems,
        carrier=carrier,
        compute=compute,
    )
    if found.name:
        scope = f"sources that name {found.name} as their receiver, or are given it with --receiver"
    else:
        scope = "all sources that name no receiver"
    print(printable(f"The receiver {_offset(found)}. That is now corrected in {scope}."))
    problems.fail_if_any()


def _offset(receiver: Receiver) -> str:
    return f"hears {receiver.device} at {receiver.offset_ppm:+.2f} ppm"


@app.command()
def unadapt(
    gallery: options.GalleryPath,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME...]", help="All devices by default.")
    ] = None,
) -> None:
    """Undo --adapt: put devices back where they were enrolled."""
    tell(f"Put back {counted(Gallery(gallery).unadapt(*names or ()), 'device')}.")


address = typer.Typer(help="Edit the addresses that a device owns.", rich_markup_mode=None)
app.add_typer(address, name="address")
_Name = Annotated[str, typer.Argument(metavar="NAME")]
_Addresses = Annotated[list[str], typer.Argument(metavar="ADDRESS...")]


@address.command("add")
def add_addresses(gallery: options.GalleryPath, name: _Name, addresses: _Addresses) -> None:
    """From now on, other hardware that claims these is `spoofed`."""
    from gr_fssei.pipeline.claims import as_claimed

    Gallery(gallery).add_addresses(name, *(typed := as_claimed(Gallery(gallery), addresses)))
    tell(f"{name} now owns {', '.join(typed)}.")


@address.command("remove")
def remove_addresses(gallery: options.GalleryPath, name: _Name, addresses: _Addresses) -> None:
    """Take addresses away from a device."""
    from gr_fssei.pipeline.claims import as_claimed

    Gallery(gallery).remove_addresses(name, *(typed := as_claimed(Gallery(gallery), addresses)))
    tell(f"{name} no longer owns {', '.join(typed)}.")
