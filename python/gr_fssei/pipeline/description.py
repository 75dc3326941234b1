"""What a gallery knows of its devices."""

from dataclasses import dataclass

import numpy as np

from gr_fssei.core.defaults import Compute
from gr_fssei.gallery.store import EnrolledCapture, Gallery
from gr_fssei.pipeline.fingerprint import flaws_of, name_flaws
from gr_fssei.pipeline.galleries import Method, Snapshot, take_snapshot
from gr_fssei.signals.registry import family_of


@dataclass(frozen=True, slots=True)
class Description:
    device: str
    bursts: int
    modulation: str
    measurements: dict[str, float]
    """As it was first enrolled."""
    other_looks: list[dict[str, float]]
    """The same, for captures that are far from those."""
    adapted: dict[str, float] | None
    """Where adaptation has taken the measurements."""
    neighbour: str | None
    confusion: float | None
    """The share of its bursts that are expected to be nearer to the neighbour."""
    addresses: list[str]
    captures: list[EnrolledCapture]


def describe(
    gallery: Gallery, name: str | None, compute: Compute
) -> tuple[Method, list[Description]]:
    """Of one device, or of all in name order."""
    snapshot = take_snapshot(gallery, compute)
    places = snapshot.places
    captures = {
        device: gallery.captures(device) for device in (sorted(places) if name is None else [name])
    }
    return snapshot.method, [
        _described(snapshot, places[device], own)
        for device, own in captures.items()
        if device in places
    ]


def _described(snapshot: Snapshot, device: int, captures: list[EnrolledCapture]) -> Description:
    profile, own = snapshot.method.profile, snapshot.owners == device
    family, looks, shift = family_of(profile), snapshot.prototypes[own], snapshot.shifts[own][0]

    def named(mean: np.ndarray) -> dict[str, float]:
        return name_flaws(family, flaws_of(family, mean).tolist(), profile.carrier is not None)

    means, (neighbour, confusion) = looks.fields.mean, snapshot.neighbour(device) or (None, None)
    return Description(
        snapshot.names[device],
        sum(capture.bursts for capture in captures),
        family.modulations[looks.modulations[0]],
        named(means[0]),
        [named(mean) for mean in means[1:]],
        None if np.isnan(shift[0]) else named(means[0, : shift.size] + shift),
        neighbour,
        confusion and round(confusion, 6),
        [
            address
            for address, owner in snapshot.addresses.items()
            if owner == snapshot.names[device]
        ],
        captures,
    )
