"""Labels that suit the row above or below better than their own."""

import numpy as np

from rnf_core.base.labels import ranked
from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.causes.finding import Finding, Line
from rnf_core.detect.causes.order import neighbour_likeness
from rnf_core.detect.causes.windows import FEWEST_ROWS, SHORTEST, best_span, wander
from rnf_core.models.ridge.fit import Expectation, RidgeFit

_MOVES = (1, -1, 2, -2, 3, -3)
_SURPRISE = 7.0  # log odds beyond those that the number of places to look explains
_SIGNIFICANT, _WORTH_ASKING = 4.0, 6.0  # in standard errors
_LARGEST_GAIN = 4.0  # of one row, so that a typo and its neighbour decide nothing
_SAMPLE_ROWS = 3_000


def misaligned_finding(
    line: Line, labels: np.ndarray, expected: Expectation, in_place: Expectation
) -> Finding | None:
    """`in_place` was fitted to the labels where they are, and so is what a move has to beat."""
    rows, values = line.rows, labels[line.rows]
    here, cuts = expected[rows], np.arange(len(rows) + 1)
    own = here.log_density(values)
    trials = []
    for move in _MOVES:
        gains = _gains(here, _moved(values, move), own)
        span = best_span(gains, cuts)
        trials.append((float(gains[span].sum()), move, span, gains))
    gain, move, span, gains = max(trials, key=lambda trial: trial[0])
    length, rest = span.stop - span.start, np.delete(gains, span)
    over_in_place = _gains(here, _moved(values, move), in_place[rows].log_density(values))[span].sum()
    if min(gain, over_in_place) < _SURPRISE + np.log(len(_MOVES) * len(rows)) or length < SHORTEST:
        return None
    before, after = (
        np.nanquantile(np.abs(here.residuals(each)[span]), 0.68) for each in (values, _moved(values, move))
    )
    strength = np.sqrt(2 * gain)
    if len(rest) >= 4 * SHORTEST:
        error = np.hypot(wander(rest, length), rest.std() / np.sqrt(length))
        strength = min(strength, (gain / length - rest.mean()) / (error + 1e-9))
    if strength < _SIGNIFICANT or after > 1.5 or before < 1.1 * after:
        return None
    # Where neighbours are alike, a label may truly lag behind its features.
    is_certain = neighbour_likeness(values) < 0.5 or before > 4 * after
    if not is_certain and strength < _WORTH_ASKING:
        return None
    # The row whose own label was overwritten belongs to the stretch too, and has no repair.
    places = np.arange(max(0, span.start + min(move, 0)), min(len(rows), span.stop + max(move, 0)))
    has_donor = (
        (places >= span.start) & (places < span.stop) & (places + move >= 0) & (places + move < len(rows))
    )
    donors = np.where(has_donor, rows[(places + move).clip(0, len(rows) - 1)], -1)
    return Finding(
        CauseKind.MISALIGNED, line, rows[places], expected, gain, strength, is_certain, donors=donors
    )


def realigned(basis: np.ndarray, labels: np.ndarray, fit: RidgeFit, blocks: np.ndarray) -> Expectation | None:
    """A model fitted to the labels moved up or down, if that explains them better than leaving them.

    Where most of the column is misaligned, a model of the labels in place learns nothing.
    """
    rows = np.flatnonzero(~np.isnan(labels))
    if neighbour_likeness(labels) > 0.3:
        return None
    ranks = np.zeros(len(labels))
    ranks[rows] = ranked(labels[rows]) / len(rows) - 0.5
    sample = rows[:: 1 + len(rows) // _SAMPLE_ROWS]
    design = basis[sample].astype(float)
    targets = np.nan_to_num([_moved(ranks, move)[sample] for move in (0, *_MOVES)]).T
    hat = np.linalg.solve(design.T @ design + 5 * np.eye(design.shape[1]), design.T)
    misses = (targets - design @ (hat @ targets)) / (1 - np.einsum("ij,ji->i", design, hat))[:, None]
    explained = 1 - (misses**2).sum(axis=0) / ((targets**2).sum(axis=0) + 1e-12)
    best = int(explained[1:].argmax())
    if explained[1 + best] < max(explained[0], 0.05, 8 / len(sample)):
        return None
    moved = _moved(labels, _MOVES[best])
    if np.sum(fit.training & ~np.isnan(moved)) < FEWEST_ROWS / 2:  # blanks at even steps can leave none
        return None
    return RidgeFit(basis, moved, fit.training, None).held_out(blocks)


def _gains(expected: Expectation, moved: np.ndarray, log_density_in_place: np.ndarray) -> np.ndarray:
    return np.nan_to_num(expected.log_density(moved) - log_density_in_place).clip(
        -_LARGEST_GAIN, _LARGEST_GAIN
    )


def _moved(values: np.ndarray, move: int) -> np.ndarray:
    """At each place, the value that is `move` places further on."""
    gap = np.full(abs(move), np.nan)
    return np.r_[values[move:], gap] if move >= 0 else np.r_[gap, values[:move]]
