"""Picks one device's bursts out of captures that may hold other transmitters too."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Indices
from gr_fssei.core.calibration import Calibration
from gr_fssei.core.errors import RecordingError
from gr_fssei.gallery.kinship import KIN_SCORE, transmitters
from gr_fssei.gallery.prototypes import Fingerprints, Prototypes
from gr_fssei.gallery.scoring import Scorer

_CLEAR_LEAD = 1.25  # times the bursts of a rival, for the commonest transmitter to be the device
_MIN_SECOND, _MIN_SECOND_SHARE = 2, 0.05  # fewer bursts are strays, such as collisions give


class Sifted(NamedTuple):
    own: NDArray[np.bool_]
    unlike: list[int]
    """The captures that were kept although nothing else of the device resembles them."""


def sift(
    bursts: Fingerprints,
    captures: Indices,
    sources: list[str],
    calibration: Calibration,
    enrolled: Prototypes | None = None,
) -> Sifted:
    """The device is the transmitter that is enrolled as it, or else is in the most captures.

    A capture without it is of another day, unless most captures agree against it.
    """
    labels = transmitters(bursts, captures, calibration)
    heard = np.zeros((len(sources), labels.max() + 1), np.int64)
    np.add.at(heard, (captures, labels), 1)
    wanted = np.zeros(heard.shape[1], bool)
    if enrolled is not None:
        fits = Scorer(enrolled, calibration).score(bursts).max(axis=1)
        likeness = np.array([np.median(fits[labels == label]) for label in range(wanted.size)])
        wanted[likeness.argmax()] = likeness.max() > KIN_SCORE
    familiar = enrolled is None or wanted.any()
    if not wanted.any():
        wanted[_commonest(heard, sources)] = True
    holding = heard[:, wanted].any(axis=1)
    own = wanted[labels]
    if 2 * holding.sum() > holding.size:
        return Sifted(own, [] if familiar else [int(holding.argmax())])
    for capture in np.flatnonzero(~holding):
        own |= (captures == capture) & (labels == _commonest(heard[[capture]], [sources[capture]]))
    return Sifted(own, np.flatnonzero(~holding | (not familiar)).tolist())


def shows_two(
    bursts: Fingerprints, captures: Indices, calibration: Calibration, enrolled: Prototypes | None
) -> bool:
    """Whether bursts that claim one address are of two radios, or not of the one that owns it."""
    labels = transmitters(bursts, captures, calibration)
    first, second, *_ = (*np.sort(np.bincount(labels))[::-1], 0)
    if second >= max(min(first, _MIN_SECOND), _MIN_SECOND_SHARE * len(bursts)):
        return True
    if enrolled is None:
        return False
    return bool(np.median(Scorer(enrolled, calibration).score(bursts).max(axis=1)) < KIN_SCORE)


def _commonest(heard: Indices, sources: list[str]) -> int:
    """`heard` counts the bursts of each capture (rows) and transmitter (columns)."""
    captures, bursts = (heard > 0).sum(axis=0), heard.sum(axis=0)
    first, *others = np.lexsort((-bursts, -captures))
    for rival in others[:1]:
        shared = (heard[:, first] > 0) & (heard[:, rival] > 0)
        tied = captures[rival] == captures[first] and bursts[first] < _CLEAR_LEAD * bursts[rival]
        if tied and shared.any():
            raise RecordingError(
                f"{sources[shared.argmax()]} holds two transmitters, with {bursts[first]} and "
                f"{bursts[rival]} bursts, and either could be the one you mean. Record it alone."
            )
    return int(first)
