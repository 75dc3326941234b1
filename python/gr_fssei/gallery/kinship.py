"""Which bursts come from one transmitter, judged with no gallery."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from gr_fssei.core.burst import Floats, Indices
from gr_fssei.core.calibration import Calibration
from gr_fssei.gallery.evidence import Panel, log_odds
from gr_fssei.gallery.prototypes import Fingerprints, robust_mean

_WITHIN, _ACROSS = 0.1, 2  # times the day-to-day variance, in one capture and between two
_LINK_SCORE = 2.0
KIN_SCORE = -1.0
"""Below it, two fingerprints are of two transmitters. A weak burst proves little either way."""


def panel_of(
    means: Floats, noise: Floats, calibration: Calibration, modulation: int, sessions: float
) -> tuple[Panel, Indices]:
    """Fingerprints to compare others with, across `sessions` times the day-to-day variance.

    Also gives the dimensions that it has: those of the encoder mostly need a gallery to count.
    """
    spread = calibration.spreads[modulation]
    device = np.array(spread.device)
    used = np.flatnonzero((np.arange(device.size) < calibration.measured) | (device > 0))
    steady, rough = (
        (noise + 2 * np.array(burst) + sessions * np.array(session)).T[used]
        for burst, session in (
            (spread.burst, spread.session),
            (spread.rough_burst, spread.rough_session),
        )
    )
    tables = (np.ascontiguousarray(table) for table in (means.T[used], steady, rough))
    gaps = 2 * device[used]
    return Panel(next(tables), next(tables), next(tables), gaps, gaps, spread.rough_share), used


def transmitters(bursts: Fingerprints, captures: Indices, calibration: Calibration) -> Indices:
    """For bursts of one modulation, a number for each one's transmitter."""
    modulation = int(bursts.modulations[0])
    spread = calibration.spreads[modulation]
    values, noise = bursts.values, bursts.variances * spread.noise_scale

    def likeness(means: Floats, errors: Floats, sessions: float) -> Floats:
        panel, used = panel_of(means, errors, calibration, modulation, sessions)
        return log_odds(panel, means.take(used, axis=1), errors.take(used, axis=1))

    groups = []
    for capture in np.unique(captures):
        rows = np.flatnonzero(captures == capture)
        chains = _chains(likeness(values[rows], noise[rows], _WITHIN))
        groups += [rows[chains == chain] for chain in np.unique(chains)]
    groups.sort(key=len, reverse=True)
    centres = [robust_mean(values[g], noise[g], np.array(spread.rough_session)) for g in groups]
    means, errors = np.array([centre[:2] for centre in centres]).transpose(1, 0, 2)
    scores = likeness(means, errors, _ACROSS)
    homes, names = captures[[group[0] for group in groups]], np.arange(len(groups))
    labels = np.zeros(len(bursts), np.int64)
    for n in range(1, len(groups)):
        # What one capture keeps apart is never joined by way of another.
        taken = names[:n][homes[:n] == homes[n]]
        rivals = np.where(np.isin(names[:n], taken), -np.inf, scores[n, :n])
        names[n] = names[rivals.argmax()] if rivals.max() > KIN_SCORE else n
        labels[groups[n]] = names[n]
    return np.unique(labels, return_inverse=True)[1]


def _chains(scores: Floats) -> Indices:
    """A radio that drifts is a chain of likenesses. A weak burst hangs on one, and joins no two."""
    np.fill_diagonal(scores, -np.inf)
    links = scores > _LINK_SCORE
    links[np.arange(len(scores)), scores.argmax(axis=1)] |= scores.max(axis=1) > KIN_SCORE
    return connected_components(links, directed=False)[1]
