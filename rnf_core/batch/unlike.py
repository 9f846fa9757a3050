"""Rows whose features lie outside the reference, where its models can only guess."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge

from rnf_core.base.labels import ranked, robust_spread
from rnf_core.base.wording import shown
from rnf_core.features.dataset import Dataset
from rnf_core.models.neighbours import nearest, nearest_others
from rnf_core.schema.levels import category_codes
from rnf_core.schema.roles import Role

_NEIGHBOURS = 3
_USUAL_SHARE, _FARTHER = 0.99, 1.5  # a row is unlike the rest from 1.5 times their 99th percentile distance
_PAST_THE_RANGE = 0.02  # as a share of the range
_PAST_THE_LABELS = 0.5  # in label spreads
_LEEWAY = 1.5  # times what a straight line through the reference would give
_BLINDING_LEEWAY = 3  # in label spreads: it excuses nearly any label of the reference
_SMALL_SHARE, _SMALLER = 0.05, 10  # a number is tiny from a tenth of its column's 5th percentile
_MOST_LEVELS = 50  # with more, a level that the reference lacks is no surprise


@dataclass(frozen=True)
class Unlike:
    """`leeway` is how far a right label may be from its prediction for that alone, in label spreads.

    `blind` marks the rows whose features say nothing about their label any more.
    """

    why: dict[int, str]
    leeway: np.ndarray
    blind: np.ndarray

    @property
    def mask(self) -> np.ndarray:
        return np.isin(np.arange(len(self.leeway)), list(self.why))


class TrainingDomain:
    """Where the reference has rows. A new source, subject or date is expected, and excuses nothing."""

    def __init__(self, reference: Dataset) -> None:
        self._expected = {
            column.name
            for column in reference.columns
            if column.is_time or column.role in (Role.SOURCE, Role.SUBJECT, Role.DATE)
        }
        self._points = points = reference.features_without(self._expected).values
        ranks = ranked(reference.labels)
        self._ranges = {
            name: (np.nanmin(values), np.nanmax(values), _tiny(values), _slope(values, ranks))
            for name, values in reference.numbers.items()
            if name not in self._expected and not np.isnan(values).all()
        }
        categories = [c.name for c in reference.columns if c.role is Role.CATEGORY and not c.is_time]
        self._levels = {
            name: reference.encoder.transformer(name).levels
            for name in categories
            if category_codes(reference.cells[name]).max() < _MOST_LEVELS
        }
        if points.shape[1]:
            usual = _distances(points, points, nearest_others(points, min(_NEIGHBOURS, len(points) - 1)))
            self._usual = max(float(np.quantile(usual, _USUAL_SHARE)), 0.1 * np.sqrt(points.shape[1]))
            labels = reference.labels / robust_spread(reference.labels)
            self._line = Ridge(alpha=points.shape[1]).fit(points.astype(float), labels)
            self._ends = np.quantile(self._line.predict(points), [1 - _USUAL_SHARE, _USUAL_SHARE])

    def unlike(self, batch: Dataset) -> Unlike:
        why, leeway = dict[int, str](), np.zeros(len(batch.labels))
        shrunk = np.zeros(len(leeway), dtype=bool)
        for name, (least, most, tiny, slope) in self._ranges.items():
            values = batch.numbers[name]
            # In too large a unit, numbers crowd at 0, which is hardly past the range.
            is_tiny = (values != 0) & (np.abs(values) < tiny)
            shrunk |= is_tiny
            for row in np.flatnonzero(is_tiny).tolist():
                why.setdefault(
                    row, f"its {name!r}, {shown(values[row])}, is far smaller than the reference's"
                )
            excess = np.nan_to_num(np.maximum(least - values, values - most)).clip(0)
            leeway += excess * slope
            for row in np.flatnonzero(excess > _PAST_THE_RANGE * (most - least)).tolist():
                span = f"{shown(least)} to {shown(most)}"
                why.setdefault(row, f"its {name!r}, {shown(values[row])}, is outside the reference's {span}")
        for name, levels in self._levels.items():
            cells = batch.cells[name]
            is_new = (levels.codes(cells) < 0) & (category_codes(cells) >= 0)
            leeway += is_new
            for row in np.flatnonzero(is_new).tolist():
                why.setdefault(row, f"its {name!r}, {str(cells.iloc[row])[:40]!r}, is not in the reference")
        if self._points.shape[1]:
            queries = batch.features_without(self._expected).values
            far = _distances(self._points, queries, nearest(self._points, queries, _NEIGHBOURS)) / self._usual
            leeway = np.maximum(leeway, np.where(far > _FARTHER, np.minimum(far - 1, 1), 0))
            for row in np.flatnonzero(far > _FARTHER).tolist():
                why.setdefault(row, "no row there has features like these")
            # The models predict no label beyond those they saw, though usual cells can add up to one.
            line = self._line.predict(queries)
            beyond = np.abs(line - line.clip(*self._ends))
            leeway = np.maximum(leeway, beyond)
            for row in np.flatnonzero(beyond > _PAST_THE_LABELS).tolist():
                why.setdefault(row, "its features point to a label beyond those of the reference")
        leeway, is_unlike = _LEEWAY * leeway, np.isin(np.arange(len(leeway)), list(why))
        return Unlike(why, leeway, shrunk | (is_unlike & (leeway >= _BLINDING_LEEWAY)))


def _distances(points: np.ndarray, queries: np.ndarray, found: np.ndarray) -> np.ndarray:
    return np.mean([np.linalg.norm(queries - points[each], axis=1) for each in found.T], axis=0)


def _tiny(values: np.ndarray) -> float:
    """The size below which a number is smaller than any of these but 0, and far smaller than most."""
    sizes = np.abs(values[np.abs(values) > 0])
    return float(min(sizes.min(), np.quantile(sizes, _SMALL_SHARE) / _SMALLER)) if sizes.size else 0.0


def _slope(values: np.ndarray, ranks: np.ndarray) -> float:
    """Roughly, how many spreads the label moves for each unit of this column."""
    known = ~np.isnan(values)
    if not np.ptp(values[known]) or not np.ptp(ranks[known]):
        return 0.0
    return float(abs(np.corrcoef(ranked(values[known]), ranks[known])[0, 1]) / values[known].std())
