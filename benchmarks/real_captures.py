"""Accuracy on real recordings. `accuracy.py` runs these."""

import csv
import os
import random
from collections import Counter
from pathlib import Path
from typing import get_args

import gr_fssei
from gr_fssei import Identification
from gr_fssei.core.records import Verdict
from gr_fssei.pipeline.detection import find_bursts
from gr_fssei.pipeline.identification import Identifier
from gr_fssei.recordings.recording import Hints
from gr_fssei.recordings.sources import open_recordings
from gr_fssei.signals.analysis import analyse

DATA = Path(os.environ.get("FSSEI_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
SHOTS = 3


def sensor_captures(data: Path, kind: str) -> dict[str, list[Path]]:
    return {
        folder.name: sorted(folder.iterdir())
        for folder in sorted((data / kind / "devices").iterdir())
    }


def enrol_sensors(gallery: Path, captures: dict[str, list[Path]]) -> Path:
    first = [path for paths in captures.values() for path in paths[:SHOTS]]
    gr_fssei.enroll(gallery, first, labels="folder", profile="generic")
    return gallery


def judge_captures(
    gallery: Path, paths: list[Path], adapt: bool = False
) -> list[tuple[str | None, str | None]]:
    """Each capture's nearest (of its best burst) and name (the commonest of its known bursts)."""
    by_source: dict[str, list[Identification]] = {str(path): [] for path in paths}
    for record in gr_fssei.identify(gallery, paths, adapt=adapt):
        if record.score is not None:
            by_source[record.source].append(record)
    results = []
    for records in by_source.values():
        names = Counter(record.device for record in records if record.device).most_common(1)
        nearest = max(records, key=lambda record: record.score).nearest if records else None
        results.append((nearest, names[0][0] if names else None))
    return results


def _tally(gallery: Path, captures: dict[str, list[Path]], adapt: bool) -> dict[str, int]:
    paths = sorted(
        (path for own in captures.values() for path in own[SHOTS:]), key=lambda p: p.name
    )
    tally: Counter[str] = Counter()
    for path, (nearest, name) in zip(paths, judge_captures(gallery, paths, adapt), strict=True):
        tally["queries"] += 1
        tally["nearest right"] += nearest == path.parent.name
        tally["named"] += name == path.parent.name
        tally["wrong name"] += name not in (None, path.parent.name)
    return dict(tally)


def _right_without_encoder(gallery: Path, paths: list[Path]) -> int:
    identifier, right = Identifier(gallery), 0
    fingerprinter = identifier.method.fingerprinter
    for recording in open_recordings(paths, Hints()):
        sightings = list(find_bursts(recording, identifier.profile))
        analysis = analyse(identifier.profile, [sighting.burst for sighting in sightings])
        records = identifier.judge(sightings, analysis, fingerprinter.fingerprints(analysis, False))
        best = max((r for r in records if r.score is not None), key=lambda record: record.score)
        right += best.nearest == Path(recording.name).parent.name
    return right


def sensors_adapting(data: Path, kind: str, scratch: Path) -> dict[str, int]:
    captures = sensor_captures(data, kind)
    return _tally(enrol_sensors(scratch / f"{kind}-adapting.gallery", captures), captures, True)


def sensors(data: Path, kind: str, scratch: Path) -> dict[str, int]:
    captures = sensor_captures(data, kind)
    gallery = enrol_sensors(scratch / f"{kind}.gallery", captures)
    tally = _tally(gallery, captures, False)
    queries = [path for paths in captures.values() for path in paths[SHOTS:]]
    tally["nearest right by measurements alone"] = _right_without_encoder(gallery, queries)
    other = "weather-sensors" if kind == "tyre-sensors" else "tyre-sensors"
    foreign = [path for paths in sensor_captures(data, other).values() for path in paths]
    foreign += sorted((data / "tyre-sensors" / "strangers").iterdir())
    tally["foreign captures"] = len(foreign)
    tally["foreign known"] = sum(name is not None for _, name in judge_captures(gallery, foreign))
    return dict(tally)


def sensors_left_out(data: Path, kind: str, scratch: Path) -> dict[str, int]:
    captures, names = sensor_captures(data, kind), []
    for device, paths in captures.items():
        others = {name: theirs for name, theirs in captures.items() if name != device}
        gallery = enrol_sensors(scratch / f"without-{device}.gallery", others)
        names += [name for _, name in judge_captures(gallery, paths)]
    return {"captures": len(names), "known": sum(name is not None for name in names)}


def shuffled_tyres(data: Path, scratch: Path, shuffles: int = 20) -> float:
    """What `evaluate` reports, 4-way and 10-shot, when the captures' labels are dealt at random."""
    paths, accuracies = sorted((data / "tyre-sensors" / "devices").glob("*/*")), []
    for seed in range(shuffles):
        labels = random.Random(seed).sample([path.parent.name for path in paths], len(paths))
        with (scratch / "shuffled.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("file", "label"), *zip(paths, labels, strict=True)])
        evaluation = gr_fssei.evaluate(
            paths, profile="generic", labels=str(scratch / "shuffled.csv"), shots=[10], episodes=300
        )
        accuracies.append(evaluation.tables["episodes"][0]["accuracy"])
    return sum(accuracies) / shuffles


def wifi_frames(data: Path) -> dict[str, int]:
    folder = data / "wifi-frames"
    found = {(Path(r.source).stem, r.start_offset) for r in gr_fssei.detect(folder, "wifi")}
    with (folder / "frames.csv").open() as file:
        listed = [(row["recording"], int(row["start_sample"])) for row in csv.DictReader(file)]
    close = sum(
        any((name, start + slip) in found for slip in range(-2, 3)) for name, start in listed
    )
    return {"listed": len(listed), "found": len(found), "within 2 samples": close}


def access_point(data: Path, scratch: Path) -> dict[str, int]:
    """Enrolled from each dot11a recording in turn. The shortest frames (ACKs) are blanked."""
    frames = {}
    for recording in open_recordings(sorted((data / "wifi-frames").glob("dot11a*-meta")), Hints()):
        samples = recording.read(0, recording.length).copy()
        spans = [(r.start_offset, r.end_offset) for r in gr_fssei.detect(recording.name, "wifi")]
        shortest = min(end - start for start, end in spans)
        for start, end in spans:
            if end - start == shortest:
                samples[start:end] = 0
        frames[Path(recording.name).stem] = samples
    verdicts: Counter[str] = Counter()
    for name, samples in frames.items():
        gallery = scratch / f"{name}.gallery"
        gr_fssei.enroll(gallery, samples, name="access point", profile="wifi", sample_rate=20e6)
        others = [theirs for other, theirs in frames.items() if other != name]
        verdicts.update(
            record.verdict for record in gr_fssei.identify(gallery, others, sample_rate=20e6)
        )
    return dict(verdicts)


def claimed_access_point(data: Path, scratch: Path) -> dict[str, float]:
    """Enrolled by its address from each dot11a recording, and put to all the others."""
    paths, tally = sorted((data / "wifi-frames").glob("*-meta")), Counter()
    for path in paths:
        frames = list(gr_fssei.detect(path, "wifi"))
        lengths = [frame.end_offset - frame.start_offset for frame in frames]
        ack = min(lengths) if "dot11a" in path.name else 0  # the others answer with a block ACK
        tally["data frames"] += sum(length > ack for length in lengths)
        tally["addressed"] += sum(frame.claimed_id == "e8:de:27:90:6e:42" for frame in frames)
        if ack:
            gallery = scratch / f"{path.stem}-claimed.gallery"
            gr_fssei.enroll(gallery, path, labels="claimed", profile="wifi")
            records = gr_fssei.identify(gallery, [other for other in paths if other != path])
            tally.update(record.verdict for record in records if record.claimed_id)
    queries = sum(tally[verdict] for verdict in get_args(Verdict))
    return {
        "data frames with an address": tally["addressed"] / tally["data frames"],
        "queries": queries,
        "known": tally["known"] / queries,
        "spoofed": tally["spoofed"] / queries,
    }


def adsb(data: Path) -> dict[str, int]:
    records = list(gr_fssei.detect(data / "adsb", "adsb"))
    found = {(Path(r.source).name, r.start_offset, r.claimed_id) for r in records}
    with (data / "adsb" / "messages.csv").open() as file:
        listed = list(csv.DictReader(file))
    right = sum(
        any(
            (row["file"], int(row["start_sample"]) + slip, row["icao"]) in found
            for slip in range(-3, 4)
        )
        for row in listed
    )
    return {
        "listed": len(listed),
        "found with their address": right,
        "all found with an address": sum(record.claimed_id is not None for record in records),
    }


def wifi_preambles(data: Path, scratch: Path) -> dict[str, int]:
    gallery, folder = scratch / "preambles.gallery", data / "wifi-preambles"
    gr_fssei.enroll(gallery, folder / "position1", labels="annotations", profile="wifi")
    return dict(
        Counter(
            "wrong name"
            if record.device not in (None, Path(record.source).stem)
            else record.verdict
            for record in gr_fssei.identify(gallery, folder / "position2")
        )
    )


def shares(verdicts: dict[str, int]) -> dict[str, float]:
    total, kinds = sum(verdicts.values()), (*get_args(Verdict), "wrong name")
    return {"bursts": total} | {kind: verdicts.get(kind, 0) / total for kind in kinds}
