"""What a gallery knows of its devices."""

from dataclasses import dataclass

from gr_fssei.core.defaults import Compute
from gr_fssei.gallery.store import EnrolledCapture, Gallery
from gr_fssei.pipeline.fingerprint import flaws_of, name_flaws
from gr_fssei.pipeline.galleries import Method, take_snapshot
from gr_fssei.signals.registry import family_of


@dataclass(frozen=True, slots=True)
class Description:
    device: str
    bursts: int
    modulation: str
    measurements: dict[str, float]
    captures: list[EnrolledCapture]


def describe(
    gallery: Gallery, name: str | None, compute: Compute
) -> tuple[Method, list[Description]]:
    """Of one device, or of all in name order."""
    snapshot = take_snapshot(gallery, compute)
    profile = snapshot.method.profile
    family, prototypes = (
        family_of(profile),
        dict(zip(snapshot.names, snapshot.prototypes, strict=True)),
    )
    descriptions = []
    for device in sorted(prototypes) if name is None else [name]:
        captures, prototype = gallery.captures(device), prototypes.get(device)
        if prototype is not None:
            flaws = name_flaws(
                family, flaws_of(family, prototype.mean).tolist(), profile.carrier is not None
            )
            bursts = sum(capture.bursts for capture in captures)
            descriptions.append(
                Description(
                    device, bursts, family.modulations[prototype.modulation], flaws, captures
                )
            )
    return snapshot.method, descriptions
