"""The label and the number columns together, each on the scale that suits it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rnf_core.detect.calibrated.label_scale import LabelScale, starting_scale
from rnf_core.explain.suspects import Suspects
from rnf_core.models.column_density import ColumnDensity
from rnf_core.models.joint import JointNormal

_SAMPLE_ROWS, _FEWEST_ROWS, _FEWEST_VALUES, _MOST_COLUMNS = 3_000, 30, 10, 30


@dataclass(frozen=True)
class RowModel:
    """Column 0 is the label, and the others keep the file's order."""

    names: list[str]
    values: list[np.ndarray]  # of the scored rows
    known: list[np.ndarray]  # a sample of the inliers' cells, without blanks
    scales: list[LabelScale]
    joint: JointNormal

    @classmethod
    def of(cls, suspects: Suspects) -> "RowModel | None":
        evidence = suspects.evidence
        sample = slice(None, None, max(1, len(evidence.inliers) // _SAMPLE_ROWS))
        inliers = evidence.inliers[sample]
        cells: Mapping[str, np.ndarray] = {
            name: values[sample]
            for name, values in evidence.inlier_numbers.items()
            if name in suspects.numbers and len(np.unique(values[sample][~np.isnan(values[sample])])) > 2
        }
        if not cells or len(inliers) < _FEWEST_ROWS:
            return None
        label_scale = starting_scale(inliers, suspects.step)
        scales = {name: starting_scale(values[~np.isnan(values)], 0) for name, values in cells.items()}
        target, columns = label_scale.forward(inliers), {n: scales[n].forward(v) for n, v in cells.items()}
        closeness = {name: abs(np.nanmean(np.sign(target) * np.sign(each))) for name, each in columns.items()}
        closest = sorted(cells, key=closeness.__getitem__, reverse=True)[
            : min(_MOST_COLUMNS, len(inliers) // 10)
        ]
        names = [name for name in cells if name in closest]
        return cls(
            [suspects.label_name, *names],
            [suspects.labels, *(suspects.numbers[name] for name in names)],
            [inliers, *(cells[name][~np.isnan(cells[name])] for name in names)],
            [label_scale, *(scales[name] for name in names)],
            JointNormal(np.column_stack([target, *(columns[name] for name in names)])),
        )

    @cached_property
    def densities(self) -> list[ColumnDensity]:
        return [ColumnDensity(cells) for cells in self.known]

    @cached_property
    def is_measured(self) -> np.ndarray:
        """For each column, whether it has too many values to be a grade or a code."""
        return np.array([len(np.unique(cells)) >= _FEWEST_VALUES for cells in self.known])

    def points(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.column_stack([s.forward(v[rows]) for s, v in zip(self.scales, self.values, strict=True)])

    def usual(self, column: int, point: float) -> float:
        """A point on a column's scale as a value that the column can take."""
        cells = self.known[column]
        return float(self.scales[column].inverse(np.array(point)).clip(cells.min(), cells.max()))
