"""Few-shot RF fingerprinting: name the radio behind each burst by the flaws of its hardware."""

from typing import TYPE_CHECKING

from gr_fssei.core.lazy import loader

if TYPE_CHECKING:
    from gr_fssei.core.errors import FsseiError
    from gr_fssei.core.records import Alarm, Detection, Identification
    from gr_fssei.gallery.store import Gallery
    from gr_fssei.learning.evaluation.evaluate import evaluate
    from gr_fssei.learning.training import train
    from gr_fssei.pipeline.detection import detect
    from gr_fssei.pipeline.enrolment import enroll
    from gr_fssei.pipeline.galleries import migrate
    from gr_fssei.pipeline.identification import identify
    from gr_fssei.pipeline.profile_learning import learn_profile
    from gr_fssei.pipeline.receivers import calibrate

__all__ = [
    "Alarm",
    "Detection",
    "FsseiError",
    "Gallery",
    "Identification",
    "calibrate",
    "detect",
    "enroll",
    "evaluate",
    "identify",
    "learn_profile",
    "migrate",
    "train",
]

# Loaded on first use, so that `fssei --help` pays for neither Numba nor PyTorch.
_HOMES = {
    "Alarm": "core.records",
    "Detection": "core.records",
    "FsseiError": "core.errors",
    "Gallery": "gallery.store",
    "Identification": "core.records",
    "calibrate": "pipeline.receivers",
    "detect": "pipeline.detection",
    "enroll": "pipeline.enrolment",
    "evaluate": "learning.evaluation.evaluate",
    "train": "learning.training",
    "identify": "pipeline.identification",
    "learn_profile": "pipeline.profile_learning",
    "migrate": "pipeline.galleries",
}

__getattr__ = loader(__name__, _HOMES)
