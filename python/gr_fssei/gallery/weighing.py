"""What a gallery shows of its own radios: how they wander, and what tells them apart.

It may lower what a match is worth, and never raise it: its radios may be of several makes, or
enrolled within one minute, and would then flatter a stranger.
"""

import numpy as np
from scipy.special import chdtri

from gr_fssei.core.burst import Floats
from gr_fssei.core.calibration import Spread
from gr_fssei.gallery.evidence import Panel
from gr_fssei.gallery.prototypes import Fields, chance_variance

_PRIOR_FREEDOM = 4  # how many captures the model's own idea of the spread is worth
_DOUBT_LESS = 0.05  # the chance of finding that a dimension tells less than it does
_DOUBT_MORE = 0.002  # and that it tells more
_PLAINLY = 4
_MAX_DIRECTIONS = 16
_MAX_SAMPLE = 2000  # devices, from which directions are found
_WOBBLES = 3  # what wobbles within a capture may do so from day to day too, in mean and burst
# One capture a device cannot tell units that differ from a make that drifts more than most.
_MIN_UNEXPECTED = 10  # times the drift, for a flaw in which the model's units did not differ
_MIN_TELLING = 0.3  # of a burst's own variance: a direction that parts devices by less is unused


def weigh(fields: Fields, spread: Spread, measured: int) -> tuple[Panel, Floats]:
    """The panel, and the matrix that takes the encoder's dimensions to those of the panel."""
    device = np.array(spread.device)
    steady, least_error = _variances(fields, spread.burst, spread.session)
    rough, in_mean = _variances(fields, spread.rough_burst, spread.rough_session)
    proven, apart = _gaps(fields.mean, least_error, in_mean, device)

    free = np.flatnonzero(device[measured:] == 0)
    tables = (fields.mean, in_mean, steady + fields.usual_noise, fields.wobble)
    directions, between, wobble = _telling_directions(*(t[:, measured + free] for t in tables))
    held = np.flatnonzero(device[measured:])
    turn = np.zeros((device.size - measured, held.size + between.size))
    turn[held, np.arange(held.size)] = 1
    turn[free, held.size :] = directions
    kept = np.concatenate([np.arange(measured), measured + held])
    wobble = np.concatenate([np.zeros(kept.size), _WOBBLES * wobble])
    panel = Panel(
        np.ascontiguousarray(turned(fields.mean, turn).T),
        np.ascontiguousarray((turned(steady, turn**2) + wobble).T),
        np.ascontiguousarray((turned(rough, turn**2) + wobble).T),
        np.concatenate([proven[kept], np.zeros(between.size)]),
        np.concatenate([apart[kept], 2 * between]),
        spread.rough_share,
    )
    return panel, turn


def turned(table: Floats, turn: Floats) -> Floats:
    """A table's measurements as they are, then the encoder's dimensions along `turn`."""
    measured = table.shape[1] - len(turn)
    return np.hstack([table[:, :measured], np.einsum("re,ed->rd", table[:, measured:], turn)])


def _variances(fields: Fields, burst: list[float], session: list[float]) -> tuple[Floats, Floats]:
    """Of a new burst about each mean, and of the mean itself."""
    within = _widened(burst, fields.burst_scatter, fields.burst_freedom)
    across = _widened(session, fields.session_scatter, fields.session_freedom)
    in_mean = fields.noise + fields.burst_share * within + fields.session_share * across
    return in_mean + within + across, in_mean


def _widened(prior: list[float], scatter: Floats, freedom: Floats) -> Floats:
    pooled = (_PRIOR_FREEDOM * np.array(prior) + scatter.sum(axis=0)) / (
        _PRIOR_FREEDOM + freedom.sum(axis=0)
    )
    return np.maximum(prior, pooled)


def _gaps(means: Floats, steady: Floats, rough: Floats, device: Floats) -> tuple[Floats, Floats]:
    """`proven` and `apart`, from the bounds that the devices put on each dimension's variance.

    `steady` and `rough` are the means' own errors. Each bound takes the one that flatters less.
    """
    present = np.isfinite(means)
    count = np.maximum(present.sum(axis=0), 1)
    centred = np.where(present, means - np.nansum(means, axis=0) / count, 0)
    small, large = (np.nansum(errors, axis=0) / count for errors in (steady, rough))
    freedom = np.maximum(count - 1, 1)
    squares = np.maximum((centred**2).sum(axis=0), freedom * small)
    most = np.where(count > 1, squares / chdtri(freedom, 1 - _DOUBT_LESS) - small, np.inf)
    shown = squares / chdtri(freedom, _DOUBT_MORE) > large * np.where(device, 1, _MIN_UNEXPECTED)
    # Where the model is plainly wrong of these devices, their own variance takes its place.
    own = np.maximum(squares / freedom - small, 0)
    proven = np.where(_PLAINLY * most < device, own, np.minimum(device, most))
    return 2 * proven, 2 * np.maximum(proven, np.where(shown, squares / freedom - large, 0))


def _telling_directions(
    means: Floats, errors: Floats, usual: Floats, wobbles: Floats
) -> tuple[Floats, Floats, Floats]:
    """Those in which the devices differ beyond chance, with their variance and wobble in each."""
    rows = np.flatnonzero(np.isfinite(means).all(axis=1))
    rows = rows[:: rows.size // _MAX_SAMPLE + 1]
    if rows.size < 2 or not means.shape[1]:
        return np.zeros((means.shape[1], 0)), np.zeros(0), np.zeros(0)
    scale = errors[rows].mean(axis=0) ** -0.5
    whitened = (means[rows] - means[rows].mean(axis=0)) * scale
    _, lengths, axes = np.linalg.svd(whitened, full_matrices=False)
    variances, ratio = lengths**2 / (rows.size - 1), means.shape[1] / (rows.size - 1)
    directions = axes.T * scale[:, None]
    wobble = np.mean((wobbles[rows] @ directions) ** 2, axis=0)
    between = variances - 1 - ratio - wobble
    telling = variances > chance_variance(means.shape[1], rows.size - 1) + _WOBBLES * wobble
    telling &= between > _MIN_TELLING * usual[rows].mean(axis=0) @ directions**2
    # Once one direction is beyond chance, the fainter ones are likely to be real too.
    chosen = np.flatnonzero(telling.any() & (between > _WOBBLES * wobble))[:_MAX_DIRECTIONS]
    return directions[:, chosen], between[chosen], wobble[chosen]
