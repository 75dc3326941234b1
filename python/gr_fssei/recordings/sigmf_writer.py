"""SigMF out."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from sigmf import SigMFFile

from gr_fssei.core.burst import Samples
from gr_fssei.recordings.recording import Annotation
from gr_fssei.recordings.sigmf_reader import DATA_SUFFIX, META_SUFFIX


def write_sigmf(
    stem: Path,
    samples: Samples,
    sample_rate: float,
    center_frequency: float,
    description: str,
    annotations: Iterable[Annotation] = (),
) -> Path:
    """Write a pair, and return the path of its metadata."""
    data_path, meta_path = Path(f"{stem}{DATA_SUFFIX}"), Path(f"{stem}{META_SUFFIX}")
    np.asarray(samples, "<c8").tofile(data_path)
    facts = {
        "core:datatype": "cf32_le",
        "core:sample_rate": sample_rate,
        "core:description": description,
    }
    recording = SigMFFile(data_file=data_path, global_info=facts, skip_checksum=True)
    recording.add_capture(0, {"core:frequency": center_frequency})
    for note in annotations:
        label = {"core:label": note.label} if note.label else {}
        recording.add_annotation(note.start_offset, note.end_offset - note.start_offset, label)
    recording.validate()
    meta_path.write_text(recording.dumps(), encoding="utf-8")
    return meta_path
