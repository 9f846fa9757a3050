"""A shared cause that was found in a sample, as a rule that reaches all the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rnf_core.base.mentions import with_row_names
from rnf_core.detect.causes.cause import STRETCH, Cause
from rnf_core.detect.causes.finding import Finding, Level
from rnf_core.detect.causes.wording import reason
from rnf_core.detect.contract import Scoring
from rnf_core.features.dataset import Dataset
from rnf_core.models.ridge.fit import Expectation

_REPRODUCED = 0.95  # of the sample's rows that are in the cause or under its rule, the share that are both
_WIDTHS = 3.29  # in a 90% range


@dataclass(frozen=True)
class Rule:
    """Its rows have one of some values in a column, or lie between two times or places, or both."""

    cause: Cause
    finding: Finding
    opening: str  # of what each of its rows is told
    column: str | None
    values: Sequence[str]
    along: np.ndarray | None  # the time or place of each of the finding's rows

    @classmethod
    def of(cls, cause: Cause, finding: Finding, sample: Dataset, places: np.ndarray) -> "Rule | None":
        """None where no such rule says which rows are meant, as for labels that slipped by a row."""
        place = finding.place
        level = place if isinstance(place, Level) else place.within
        column = None if level is None else level.grouping.name
        if finding.donors is not None or (column is not None and column not in sample.cells):
            return None
        values = [] if level is None else sample.cells[column].iloc[level.rows].astype("str").unique()
        along = None if isinstance(place, Level) else _times(finding, sample, places)[finding.rows]
        cause = replace(cause, message=as_records(cause.message, places))
        rule = cls(cause, finding, as_records(reason(finding, sample), places), column, values, along)
        found = rule.within(sample, places).rows
        both, either = np.intersect1d(found, finding.rows), np.union1d(found, finding.rows)
        return rule if len(both) >= _REPRODUCED * len(either) else None

    def within(self, batch: Dataset, places: np.ndarray) -> Finding:
        """The finding, as it applies to other rows. It still expects what it did of the sample."""
        finding, is_inside = self.finding, ~np.isnan(batch.labels)
        if self.column is not None:
            is_inside &= batch.cells[self.column].astype("str").isin(self.values).to_numpy()
        if self.along is not None:
            times = _times(finding, batch, places)
            is_inside &= (self.along.min() <= times) & (times <= self.along.max())
            if finding.repair is not None and np.ndim(finding.repair.shift):  # a drift
                shift = np.interp(times[is_inside], self.along, finding.repair.shift)
                finding = replace(finding, repair=replace(finding.repair, shift=shift))
        if finding.moved is not None:
            holder = batch.numbers.get(finding.sources.get(batch.label_name, ""))
            finding = replace(finding, moved=(np.nan * batch.labels if holder is None else holder)[is_inside])
        return replace(finding, rows=np.flatnonzero(is_inside))

    def expected(self, scoring: Scoring, rows: np.ndarray, size: int) -> Expectation:
        """For a batch of this size, what the detector expects of those `rows` that it scored."""
        usual, (centre, width) = self.finding.expected, np.full((2, size), np.nan)
        low, centre[rows], high = map(usual.scale.forward, (scoring.low, scoring.suggested, scoring.high))
        width[rows] = np.maximum((high - low) / _WIDTHS, usual.width.min())
        return replace(usual, centre=centre, width=width)


def as_records(text: str, places: np.ndarray) -> str:
    """The text, with the sample's rows called by their places in the whole folder."""

    def names(rows: list[int]) -> list[str]:
        return [f"record {places[row] + 1}" for row in rows]

    return with_row_names(
        STRETCH.sub(lambda ends: " to ".join(names([*map(int, ends.groups())])), text), names
    )


def _times(finding: Finding, dataset: Dataset, places: np.ndarray) -> np.ndarray:
    return dataset.time if getattr(finding.place, "name", None) and dataset.time is not None else places
