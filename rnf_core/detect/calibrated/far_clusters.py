"""Labels far from all the others that their own rows bear out, such as a few eastern longitudes."""

import numpy as np

from rnf_core.detect.contract import Problem
from rnf_core.models.forest import foreseen
from rnf_core.models.views import joined

_SAMPLE_ROWS = 3_000
_NEAR = 0.25  # of a label's distance from the middle


def supported(is_far: np.ndarray, problem: Problem) -> np.ndarray:
    """Those of the far labels that belong to a kind of their own, or lie where the other rows' trend leads.

    That odd numbers go with odd labels is no support: a row whose cells were shifted has both.
    """
    features, labels = problem.features, problem.labels
    found = np.zeros(len(labels), dtype=bool)
    if is_far.any() and (features.categories.size or features.words.size):
        found = foreseen(is_far, joined(features.categories, features.leading_words), problem.groups)
    rest = np.flatnonzero(~is_far)[:: 1 + len(labels) // _SAMPLE_ROWS]
    if is_far.any() and 0 < len(problem.numbers) < len(rest) / 10:
        rows = np.r_[rest, np.flatnonzero(is_far)]
        cells = np.column_stack([values[rows] for values in problem.numbers.values()])
        cells = np.nan_to_num(
            cells - np.nanmedian(np.vstack([cells[: len(rest)], np.zeros_like(cells[0])]), axis=0)
        )
        cells /= np.abs(cells[: len(rest)]).max(axis=0) + 1e-300
        gaps = labels[rows] - np.median(labels[rest])
        trend = (
            cells[len(rest) :].clip(-1e9, 1e9)
            @ np.linalg.lstsq(cells[: len(rest)], gaps[: len(rest)], rcond=1e-3)[0]
        )
        is_near = np.abs(trend - gaps[len(rest) :]) < _NEAR * np.abs(gaps[len(rest) :])
        found[is_far] |= is_near & (is_near.sum() >= max(len(is_near) / 2, 3))
    return found
