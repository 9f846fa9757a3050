"""A column that never falls as time passes, such as a running count or a child's height."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rnf_core.base.labels import precision, round_to

_FEWEST_RISES = 30
_MOST_FALLS = 0.015  # as a share of the steps
_NOISE = 5  # where small falls are common, a fall counts from this many times the usual one
# A rule stops short at no change. Without one, falls would be about as common as rises of their size.
_EDGE = 15
_LEFT_OVER = 0.1  # of a fall, that may remain without the value that is blamed for it


class Fall(NamedTuple):
    row: int
    other: int  # the neighbour in time that it is out of order with
    mended: float
    is_either: bool  # the other could as well be the wrong one


@dataclass(frozen=True)
class Growth:
    slack: float  # the fall that measuring alone can give
    steps: int
    falls: list[Fall]


def find_growth(values: np.ndarray, time: np.ndarray, subjects: np.ndarray | None) -> Growth | None:
    """Within each subject, if there are any. Rows at one time are not compared."""
    subjects = np.zeros(len(values), dtype=int) if subjects is None else subjects
    rows = np.flatnonzero(~np.isnan(values + time) & (subjects >= 0))
    rows = rows[np.lexsort((time[rows], subjects[rows]))]
    values, time, is_same = values[rows], time[rows], np.diff(subjects[rows]) == 0
    is_step = is_same & (np.diff(time) > 0)
    steps = np.diff(values)[is_step]
    if np.sum(steps > 0) < max(_FEWEST_RISES, len(steps) / 5) or is_step.sum() < 0.9 * is_same.sum():
        return None
    most = max(1, _MOST_FALLS * len(steps))
    slack = 0.0 if np.sum(steps < 0) <= most else -_NOISE * float(np.median(steps[steps < 0]))
    falls = -steps[steps < -slack]
    if len(falls) > most or slack > np.median(steps[steps > 0]):
        return None
    if falls.size and np.sum((steps >= 0) & (steps <= np.quantile(falls, 0.75))) < _EDGE * len(falls):
        return None
    step = precision(values)
    found = (
        _blamed(at, values, time, is_same, slack)
        for at in np.flatnonzero(is_step & (np.diff(values) < -slack)).tolist()
    )
    return Growth(
        slack,
        len(steps),
        [
            Fall(int(rows[at]), int(rows[other]), float(round_to(np.array(value), step)), is_either)
            for at, other, value, is_either in filter(None, found)
        ],
    )


def _blamed(
    at: int, values: np.ndarray, time: np.ndarray, is_same: np.ndarray, slack: float
) -> tuple[int, int, float, bool] | None:
    """Of the fall after place `at`: the place to blame, the other one, the value between its neighbours,
    and whether either could be blamed.

    None if the order is broken without either, since the series was then revised or started afresh.
    """
    options = []
    for place, other in ((at, at + 1), (at + 1, at)):
        around = [place - 1] * bool(place > 0 and is_same[place - 1])
        around += [place + 1] * bool(place < len(is_same) and is_same[place])
        if values[around[0]] <= values[around[-1]] + slack + _LEFT_OVER * (values[at] - values[at + 1]):
            mended = float(np.interp(time[place], time[around], values[around]))
            # At a series' end nothing confirms the choice, so the place between two neighbours comes first.
            options.append((len(around), abs(values[place] - mended), place, other, mended))
    return (*max(options)[2:], [each[0] for each in options] == [2, 2]) if options else None
