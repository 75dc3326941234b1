"""Chooses the directions of `z_spec` that are scored, so that no measured flaw counts twice."""

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from gr_fssei.core.burst import Floats, Indices

_TINY = 1e-14
_MAX_NAMED = 0.15  # of the noise: how far the named flaws may move a direction that is kept


def group_means(values: Floats, groups: Indices) -> tuple[Floats, Indices, Indices]:
    """Each group's mean and size, and each row's group counted from 0."""
    _, index, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    totals = np.zeros((sizes.size, *values.shape[1:]))
    np.add.at(totals, index, values)
    return (totals.T / sizes).T, sizes, index


def fit_projection(
    makes: Indices, devices: Indices, embeddings: Floats, measured: Floats, dimensions: int
) -> NDArray[np.float32]:
    """The directions of `z_spec` that tell units apart in ways that the measurements do not."""
    centres, _, device = group_means(embeddings, devices)
    within = np.cov((embeddings - centres[device]).T)
    present = np.isfinite(measured)
    flaws = group_means(np.where(present, measured, 0), device)[0] / np.maximum(
        group_means(present, device)[0], _TINY
    )
    make = np.zeros(len(centres), np.int64)
    make[device] = makes
    for table in (centres, flaws):
        means, _, index = group_means(table, make)
        table -= means[index]
    flaws /= flaws.std(axis=0) + _TINY
    explained = flaws @ np.linalg.pinv(flaws, 1e-3) @ centres
    nuisance = within + 3 * np.cov(explained.T)
    nuisance += 1e-4 * np.trace(nuisance) / len(nuisance) * np.eye(len(nuisance))
    directions = scipy.linalg.eigh(np.cov((centres - explained).T), nuisance)[1]
    return directions[:, ::-1][:, :dimensions].astype(np.float32)


def unnamed_directions(
    makes: Indices, devices: Indices, sessions: Indices, embeddings: Floats
) -> NDArray[np.float32]:
    """All directions but those in which these units differ, given that only named flaws part them.

    Noise is white in them, and the drift from day to day is uncorrelated.
    """
    visits, sizes, visit = group_means(embeddings, devices * (sessions.max() + 1) + sessions)
    noise = np.cov((embeddings - visits[visit]).T) * sizes.mean() / (sizes.mean() - 1)
    noise += 1e-4 * np.trace(noise) / len(noise) * np.eye(len(noise))
    centres, counts, device = group_means(embeddings, devices)
    by_make, _, make = group_means(embeddings, makes)
    between = np.cov((centres[device] - by_make[make]).T) - noise / counts.mean()
    moved, directions = scipy.linalg.eigh(between, noise)
    kept = directions[:, moved < _MAX_NAMED]
    drift = np.cov(((visits[visit] - centres[device]) @ kept).T)
    return (kept @ np.linalg.eigh(drift)[1]).astype(np.float32)
