"""Verdicts as SigMF annotations, in a folder of their own."""

import json
import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from gr_fssei.core.errors import UsageError
from gr_fssei.core.records import Identification
from gr_fssei.gallery.store import Gallery
from gr_fssei.recordings.datatypes import sigmf_datatype
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.sigmf_metadata import Fields, annotation_of, capture_of, write_metadata
from gr_fssei.recordings.sigmf_reader import DATA_SUFFIX, META_SUFFIX
from gr_fssei.recordings.sources import open_recordings
from gr_fssei.signals.registry import parse_profile
from gr_fssei.signals.tuner import plan_tuning

_RECORDER = "fssei identify --annotate"
_VIEWABLE = {sigmf_datatype(name): name for name in ("cf32_le", "ci16_le", "ci8", "cu8")}
"""What inspectrum reads. The rest is converted."""


class Annotator:
    """Writes new metadata beside a link to each recording's samples."""

    def __init__(
        self, folder: Path, gallery: Path, sources: list[str], hints: Hints, carrier: float | None
    ) -> None:
        # Identifying them is what reports the bad ones.
        recordings = list(open_recordings(sources, hints, lambda error: None))
        if any(folder.resolve().is_relative_to(Path(source).resolve()) for source in sources):
            raise UsageError(
                f"{folder} lies among the sources. Give --annotate a folder elsewhere."
            )
        profile = parse_profile(Gallery(gallery).setup().profile, f"The profile in {gallery}")
        self._recordings = {recording.name: recording for recording in recordings}
        self._profile, self._carrier = profile, carrier
        self._paths = _places(folder, list(self._recordings))
        originals = {_located(recording.name) for recording in recordings}
        for path in self._paths.values():
            if _located(path) in originals or not _may_be_written(path):
                raise UsageError(f"--annotate would replace {path}. Name a folder of its own.")
        folder.mkdir(parents=True, exist_ok=True)

    def passing(self, records: Iterable[Identification]) -> Iterator[Identification]:
        """The same records. Each recording's are written once its last has gone by."""
        unseen = dict(self._recordings)
        for name, group in groupby(records, lambda record: record.source):
            recording, notes = self._recordings[name], []
            unseen.pop(name, None)
            for record in group:
                notes.append(self._annotation(recording, record))
                yield record
            self._write(recording, notes)
        for recording in unseen.values():
            self._write(recording, [])

    def _annotation(self, recording: Recording, record: Identification) -> Fields:
        index = bisect_right(recording.segments, record.start_offset, key=lambda s: s.start_offset)
        segment = recording.segments[index - 1]
        tuning = plan_tuning(self._profile, recording.name, segment, self._carrier)
        centre = (segment.center_frequency or 0) + tuning.shift_hz
        low, high = self._profile.band or (-tuning.working_rate / 2, tuning.working_rate / 2)
        count = max(min(record.end_offset, recording.length) - record.start_offset, 1)
        label = record.device or record.verdict
        return annotation_of(
            record, record.start_offset, count, label, (centre + low, centre + high)
        )

    def _write(self, recording: Recording, notes: list[Fields]) -> None:
        meta_path = self._paths[recording.name]
        data_path = meta_path.with_suffix(DATA_SUFFIX)
        meta_path.parent.mkdir(parents=True, exist_ok=True)
        datatype = recording.plain_file and _VIEWABLE.get(recording.plain_file[1])
        write_metadata(
            meta_path,
            datatype or "cf32_le",
            recording.segments[0].sample_rate,
            _RECORDER,
            map(capture_of, recording.segments),
            notes,
            recording.receiver,
        )
        data_path.unlink(missing_ok=True)  # so that nothing is ever written through a link
        if recording.plain_file and datatype:
            data_path.symlink_to(recording.plain_file[0].resolve())
        else:
            with data_path.open("xb") as file:
                file.writelines(chunk.astype("<c8").tobytes() for _, chunk in recording.chunks())


def _located(path: str | Path) -> Path:
    """With the links in its folders followed, and not the file's own."""
    return Path(path).parent.resolve() / Path(path).name


def _places(folder: Path, names: list[str]) -> dict[str, Path]:
    """Each recording's metadata, laid out below `folder` as the recordings are below theirs."""
    paths = {name: Path(os.path.normpath(Path(name).absolute())) for name in names}
    root = os.path.commonpath([path.parent for path in paths.values()] or [folder])
    places = {}
    for name, path in paths.items():
        stem = str(path.relative_to(root)).removesuffix(META_SUFFIX)
        places[name] = folder / f"{stem}{META_SUFFIX}"
    return places


def _may_be_written(meta_path: Path) -> bool:
    """Nothing is there, or an earlier run's annotations are."""
    if not meta_path.exists():
        return not os.path.lexists(meta_path.with_suffix(DATA_SUFFIX))
    try:
        return json.loads(meta_path.read_bytes())["global"]["core:recorder"] == _RECORDER
    except (LookupError, OSError, RecursionError, TypeError, ValueError):
        return False
