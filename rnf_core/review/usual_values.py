"""Which corrections are more likely a typo than a label."""

import numpy as np

from rnf_core.explain.ranking import Ranking

_FAR_SPANS, _FAR_FACTOR = 2, 10


def usual_range(ranking: Ranking) -> tuple[float, float]:
    """A range that reaches well past the labels that are not suspected."""
    suspected = min(ranking.suspects - len(ranking.unreadable), ranking.scored // 2)
    return range_around(ranking.column("label")[ranking.order[suspected : ranking.scored]])


def range_around(labels: np.ndarray) -> tuple[float, float]:
    low, high = float(np.nanmin(labels)), float(np.nanmax(labels))
    reach = _FAR_SPANS * ((high - low) or abs(high) or 1)
    ends = max(low - reach, low / _FAR_FACTOR) if low > 0 else low - reach, high + reach
    # The review screen is told them, so they are rounded: exact ones would give two labels away.
    return _rounded(ends[0], np.floor), _rounded(ends[1], np.ceil)


def _rounded(value: float, direction: np.ufunc) -> float:
    """To two digits of its own size."""
    step = 10.0 ** (np.floor(np.log10(abs(value) or 1)) - 1)
    return float(direction(value / step) * step)


def is_unusual(
    ranking: Ranking,
    rows: np.ndarray,
    values: np.ndarray,
    *,
    blind: np.ndarray | bool = False,
    limits: tuple[float, float] | None = None,
) -> np.ndarray:
    """Whether each value is outside the usual range, or ten times off its own row's range.

    A blind answer is not compared with its row, since that would give the label away. The review screen
    asks the same question before it sends a value (`isFar` in assets/review/entry.js).
    """
    if ranking.label_type.is_class:
        return np.zeros(len(values), dtype=bool)
    least, most = limits or usual_range(ranking)
    label, suggested, low, high = (
        ranking.column(name)[rows] for name in ("label", "suggested", "low", "high")
    )
    is_off_its_row = (low > 0) & ((values * _FAR_FACTOR < low) | (values > high * _FAR_FACTOR))
    is_far = (values < least) | (values > most) | (is_off_its_row & np.logical_not(blind))
    return is_far & (blind | ((values != label) & (values != suggested)))
