"""Fits a reply's envelope as a sum of edges, each the integral of a bell.

The bits only say where the edges are. Times are in samples, and the reply's level is near 1.
"""

import numpy as np
from scipy.special import ndtr

from gr_fssei.core.burst import Floats
from gr_fssei.core.jit import vector_kernel

LEVEL, DROOP, TILT, RISE_AT, FALL_AT, RISE, FALL, CLOCK = range(8)
"""The envelope's terms. RISE and FALL are the widths of the two bells."""
EDGE_PHASE = 1
"""The phase's terms are a constant, this, and a chirp.

A pulse's tilt and chirp are fitted and not reported: they follow the share of double pulses.
"""

_REACH, _STEPS = 4.0, 64  # of the tables, in sigmas and in entries a sigma
_GRID = np.arange(-_REACH * _STEPS, _REACH * _STEPS + 2) / _STEPS
_STEP, _BELL = ndtr(_GRID), np.exp(-(_GRID**2) / 2) / np.sqrt(2 * np.pi)
_ITERATIONS = 4


@vector_kernel
def _columns(edges: Floats, terms: Floats, chip: float, design: Floats) -> None:
    """How the envelope follows each term, a row a term. Edges alternate, from a rise on."""
    size, middle, span = design.shape[1], (edges[0] + edges[-1]) / 2, edges[-1] - edges[0]
    design[:] = 0.0
    for index, edge in enumerate(edges):
        falls = index % 2
        sign, width, place = 1.0 - 2 * falls, terms[RISE + falls], (edge - middle) / span
        centre = edge + terms[RISE_AT + falls] + terms[CLOCK] * place
        first = min(max(int(np.ceil(centre - _REACH * width)), 0), size - 1)
        end = min(max(int(centre + _REACH * width) + 1, first), size - 1)
        gain = sign * (terms[LEVEL] + terms[DROOP] * place) / width
        for n in range(first, end):
            sigmas = (n - centre) / width
            position = (sigmas + _REACH) * _STEPS
            entry = int(position)
            fraction = position - entry
            bell = gain * (_BELL[entry] + fraction * (_BELL[entry + 1] - _BELL[entry]))
            design[LEVEL, n] += sign * (_STEP[entry] + fraction * (_STEP[entry + 1] - _STEP[entry]))
            design[RISE_AT + falls, n] -= bell
            design[RISE + falls, n] -= bell * sigmas
            design[CLOCK, n] -= bell * place
        design[DROOP, end] += sign  # the whole step, which is summed below
    on, pulse = 0.0, 0
    for n in range(size):
        on += design[DROOP, n]
        design[LEVEL, n] += on
        while pulse + 2 < edges.size and 2 * n > edges[pulse + 1] + edges[pulse + 2]:
            pulse += 2
        design[DROOP, n] = design[LEVEL, n] * (n - middle) / span
        # Over the first chip only, so that a double pulse tells the same story as a single one.
        design[TILT, n] = design[LEVEL, n] * (min(max((n - edges[pulse]) / chip, 0), 1) - 0.5)


@vector_kernel
def _least_squares(design: Floats, target: Floats, ridge: Floats) -> tuple[Floats, Floats, float]:
    """The coefficients, their variances, and the power that is left."""
    count = len(design)
    matrix, moments = np.diag(ridge), np.zeros(count)
    for i in range(count):
        moments[i] = np.sum(design[i] * target)
        for j in range(i + 1):
            total, one, other = 0.0, design[i], design[j]
            for n in range(target.size):
                total += one[n] * other[n]
            matrix[i, j] = matrix[j, i] = matrix[i, j] + total
    inverse = np.linalg.inv(matrix)
    solution = inverse @ moments
    error = max(np.sum(target**2) - solution @ moments, 1e-12) / target.size
    return solution, error * np.diag(inverse), error


@vector_kernel
def fit_edges(
    real: Floats, imag: Floats, edges: Floats, chip: float, width: float, resolved: bool
) -> tuple[Floats, Floats, Floats, Floats, float]:
    """The envelope's terms and their variances, then the phase's, and the power left unexplained.

    Unless edges are `resolved`, nothing can be said of a pulse's top.
    """
    terms, design = np.zeros(8), np.empty((8, real.size))
    terms[LEVEL], terms[RISE], terms[FALL] = 1.0, width, width
    ridge, variances, error = np.full(8, 1e-6), np.zeros(8), 0.0
    ridge[TILT] = 1e-6 if resolved else 1e9
    for _ in range(_ITERATIONS):
        _columns(edges, terms, chip, design)
        model = terms[LEVEL] * design[LEVEL] + terms[DROOP] * design[DROOP]
        step, variances, error = _least_squares(
            design, real - model - terms[TILT] * design[TILT], ridge
        )
        terms[:RISE_AT] += step[:RISE_AT]
        terms[RISE_AT:] += np.clip(step[RISE_AT:], -0.6 * width, 0.6 * width)
        terms[RISE : FALL + 1] = np.clip(terms[RISE : FALL + 1], 0.5, 0.6 * chip + 0.5)
    on = design[LEVEL] * terms[LEVEL]
    design[EDGE_PHASE] = on * (design[LEVEL] - 1)
    phases, phase_variances, phase_error = _least_squares(design[:3], imag, ridge[:3])
    return terms, variances, phases, phase_variances, error + phase_error
