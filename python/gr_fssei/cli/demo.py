"""`fssei demo`"""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

import gr_fssei
from gr_fssei.blocks.probes import has_gnu_radio
from gr_fssei.cli import options
from gr_fssei.cli.output import print_json, print_table, tell
from gr_fssei.core.defaults import COMPUTE, Compute


def demo(
    keep: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the recordings and the gallery in this new folder."),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="Which simulated fleet to draw.")
    ] = 0,
    compute: options.ComputeOn = COMPUTE,
    as_json: options.Json = False,
) -> None:
    """Enrol a simulated fleet, then name its radios in another session with a stranger in it."""
    from gr_fssei.learning.simulated_sigmf import check_empty

    if keep is not None:
        check_empty(keep)
    with tempfile.TemporaryDirectory(prefix="fssei-demo-") as scratch:
        _run(keep or Path(scratch), seed, compute, as_json)


def _run(folder: Path, seed: int, compute: Compute, as_json: bool) -> None:
    from gr_fssei.learning.demo_fleet import NAMES, SHOTS, STRANGER, record_demo
    from gr_fssei.recordings.recording import Hints
    from gr_fssei.recordings.sources import open_recordings

    tell(f"Today: enrolling {len(NAMES)} simulated Wi-Fi radios from {SHOTS} bursts each.")
    tell("(The first run compiles the signal processing, which takes about half a minute.)")
    recordings, gallery = record_demo(folder, seed), folder / "demo.gallery"
    gr_fssei.enroll(gallery, recordings.today, labels="folder", profile="wifi", compute=compute)
    if has_gnu_radio():
        from gr_fssei.blocks.replay import replay

        tell("Tomorrow: another room and a stranger, replayed through a GNU Radio flowgraph.")
        records = replay(gallery, open_recordings(recordings.tomorrow, Hints()), compute=compute)
    else:
        tell(
            "Tomorrow: another room and a stranger. This Python has no GNU Radio, so no flowgraph."
        )
        records = gr_fssei.identify(gallery, recordings.tomorrow, compute=compute)

    rows, right = [], 0
    for record in records:
        sent = recordings.air.burst_at(record.start_offset, record.end_offset)
        truth = None if sent is None else recordings.senders[sent]
        correct = record.verdict == "unknown" if truth == STRANGER else record.device == truth
        right += correct
        rows.append(
            (
                record.burst_id,
                truth,
                record.verdict,
                record.device,
                record.score,
                "yes" if correct else "NO",
            )
        )
        if as_json:
            print_json(record.to_dict() | {"truth": truth})
    if not as_json:
        print_table(("burst", "truth", "verdict", "device", "score", "right"), rows)
    tell(f"{right} of {len(recordings.senders)} verdicts are right.")
