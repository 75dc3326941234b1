"""Saved models and galleries must mean the same in every later release.

If the vectors change, so does what saved models are fed: raise the family's `conditioning`, and
give older models a migration. `python tests/test_golden.py` writes the files that are missing.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

import gr_fssei
from gr_fssei.gallery.schema import FORMAT_VERSION
from gr_fssei.pipeline.detection import find_bursts
from gr_fssei.recordings.recording import Hints
from gr_fssei.recordings.sources import open_file
from gr_fssei.signals.registry import FAMILIES, family_of, load_profile
from gr_fssei.signals.zscore import zscore

GOLDEN = Path(__file__).parent / "golden"


def recording_of(family):
    (path,) = GOLDEN.glob(f"{family}_*.cs16")
    return path


def vectors_path(family):
    return GOLDEN / f"{family}-conditioning-{family_of(load_profile(family)).conditioning}.npz"


def vectors(family):
    profile = load_profile(family)
    sightings = find_bursts(open_file(recording_of(family), Hints()), profile)
    analysis = family_of(profile).analyse([sighting.burst for sighting in sightings])
    fields = ("values", "sigmas", "modulations", "slice_noise")
    return {"input": zscore(analysis.slices)} | {name: getattr(analysis, name) for name in fields}


@pytest.mark.parametrize("family", FAMILIES)
def test_what_a_saved_model_is_fed_has_not_changed(family):
    saved, now = np.load(vectors_path(family)), vectors(family)
    np.testing.assert_allclose(now["input"], saved["input"], atol=2e-3)
    np.testing.assert_array_equal(now["modulations"], saved["modulations"])
    for name in ("sigmas", "slice_noise"):
        np.testing.assert_allclose(now[name], saved[name], rtol=0.01)
    np.testing.assert_allclose(
        now["values"] / saved["sigmas"], saved["values"] / saved["sigmas"], rtol=0, atol=0.05
    )


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("family", FAMILIES)
def test_a_gallery_of_each_format_opens_whole(family, version, tmp_path):
    gallery = shutil.copy(GOLDEN / f"{family}-format-{version}.gallery", tmp_path)
    assert [(device.name, device.bursts) for device in gr_fssei.Gallery(gallery).devices()] == [
        ("golden", 1)
    ]
    assert next(gr_fssei.identify(gallery, recording_of(family))).device == "golden"


if __name__ == "__main__":
    for name in FAMILIES:
        if not vectors_path(name).exists():
            np.savez_compressed(vectors_path(name), **vectors(name))
        path = GOLDEN / f"{name}-format-{FORMAT_VERSION}.gallery"
        if not path.exists():
            recording = open_file(recording_of(name), Hints())
            first, segment = next(gr_fssei.detect(recording.name, name)), recording.segments[0]
            tuning = {
                "sample_rate": segment.sample_rate,
                "center_frequency": segment.center_frequency,
            }
            gr_fssei.enroll(
                path,
                recording.read(0, first.end_offset + 400),
                name="golden",
                profile=name,
                **tuning,
            )
