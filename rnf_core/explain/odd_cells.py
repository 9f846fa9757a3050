"""A mistake in a feature makes a right label look wrong. Here are the rows where that is likelier."""

from itertools import chain

import numpy as np
from threadpoolctl import threadpool_limits

from rnf_core.base.parallel import run_tasks
from rnf_core.base.wording import shown
from rnf_core.detect.calibrated.label_scale import starting_scale
from rnf_core.explain.suspects import Explanation, Suspects
from rnf_core.explain.typos import ErrorKind

_SAMPLE_ROWS, _FEWEST_ROWS, _FEWEST_VALUES, _MOST_COLUMNS = 3_000, 30, 10, 30
_ODD, _FITS = 6.0, 3.0  # in standard deviations, given the rest of the row
_LIKELIER = 12.0  # in squared deviations: twice the log of the odds between the two stories
_USUAL_TAIL = 0.99, 2.576  # a quantile of |z|, and its value under a normal
_RIDGE = 1e-4
_BLOCK_ROWS = 5_000


def odd_cells(suspects: Suspects) -> dict[int, Explanation]:
    """In a joint normal model of the label and the number columns, the label does not fit its row, one cell
    fits even worse, and without that cell the label fits. The row need not be a suspect."""
    evidence, numbers = suspects.evidence, suspects.numbers
    sample = slice(None, None, max(1, len(evidence.inliers) // _SAMPLE_ROWS))
    known = {name: cells[sample] for name, cells in evidence.inlier_numbers.items() if name in numbers}
    known = {
        name: cells
        for name, cells in known.items()
        if len(np.unique(cells[~np.isnan(cells)])) >= _FEWEST_VALUES
    }
    inliers = evidence.inliers[sample]
    if not known or len(inliers) < _FEWEST_ROWS:
        return {}
    label_scale = starting_scale(inliers, suspects.step)
    scales = {name: starting_scale(cells[~np.isnan(cells)], 0) for name, cells in known.items()}
    target, columns = (
        label_scale.forward(inliers),
        {n: scales[n].forward(cells) for n, cells in known.items()},
    )
    closeness = {name: abs(np.nanmean(np.sign(target) * np.sign(cells))) for name, cells in columns.items()}
    names = sorted(known, key=closeness.__getitem__, reverse=True)[: min(_MOST_COLUMNS, len(inliers) // 10)]
    model = _JointNormal(np.column_stack([target, *(columns[name] for name in names)]))

    def culprits(start: int) -> list[tuple[int, int, np.ndarray]]:
        part = slice(start, start + _BLOCK_ROWS)
        cells = (scales[name].forward(numbers[name][part]) for name in names)
        rows, *rest = model.culprits(np.column_stack([label_scale.forward(suspects.labels[part]), *cells]))
        return list(zip(start + rows, *rest, strict=True))

    starts = zip(range(0, len(suspects.labels), _BLOCK_ROWS))
    with threadpool_limits(1, "blas"):
        blocks = run_tasks(culprits, starts, local=True)
    found = {}
    for row, column, expected in chain.from_iterable(blocks):
        name = names[column - 1]
        usual = float(scales[name].inverse(expected).clip(np.nanmin(known[name]), np.nanmax(known[name])))
        rough = float(f"{usual:.3g}")
        sentence = (
            f"Check the column {name!r} first: its {shown(numbers[name][row])} is far from the "
            f"{shown(rough)} or so that the rest of the row suggests, "
            "so the mistake may be there and not in the label."
        )
        found[int(row)] = Explanation(ErrorKind.ODD_FEATURE, sentence)
    return found


class _JointNormal:
    """The label is column 0."""

    def __init__(self, points: np.ndarray) -> None:
        filled, kept = np.nan_to_num(points).clip(-5, 5), np.ones(len(points), dtype=bool)
        for _ in range(3):
            self._mean = filled[kept].mean(axis=0)
            self._precision = np.linalg.inv(np.cov(filled[kept].T) + _RIDGE * np.eye(points.shape[1]))
            filled, residuals = self._residuals(points)
            worst = np.abs(residuals).max(axis=1)
            kept = worst <= max(_ODD, np.quantile(worst, 0.9))
        # Real columns have longer tails than a normal's, so each is measured against its own.
        self._tails = np.maximum(
            1, np.quantile(np.abs(residuals[kept]), _USUAL_TAIL[0], axis=0) / _USUAL_TAIL[1]
        )
        self._usual_worst = np.quantile(worst, 0.97)

    def culprits(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, the column to blame in each, and what the rest of the row suggests for it."""
        filled, residuals = self._residuals(points)
        rows, roots = np.arange(len(points)), np.sqrt(self._precision.diagonal())
        columns = 1 + np.abs(residuals[:, 1:]).argmax(axis=1)
        cell, label = residuals[rows, columns], residuals[:, 0]
        link = self._precision[0, columns] / (roots[0] * roots[columns])
        label_without = (label - link * cell) / np.sqrt(1 - link**2)
        blamed = (
            (np.abs(cell) > np.maximum(_ODD * self._tails[columns], 2 * self._usual_worst))
            & (cell**2 - label**2 > _LIKELIER * self._tails[columns] ** 2)
            & (np.abs(label) > _FITS * self._tails[0])
            & (np.abs(label_without) < _FITS * self._tails[0])
        )
        return rows[blamed], columns[blamed], (filled[rows, columns] - cell / roots[columns])[blamed]

    def _residuals(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points with each blank at its expected value, and each cell's distance from its own."""
        blank, diagonal = np.isnan(points), self._precision.diagonal()
        offsets = np.where(blank, 0, (points - self._mean).clip(-1e6, 1e6))
        for _ in range(3):
            for column in np.flatnonzero(blank.any(axis=0)):
                rows = blank[:, column]
                offsets[rows, column] -= offsets[rows] @ self._precision[column] / diagonal[column]
        return offsets + self._mean, np.where(blank, 0, offsets @ self._precision / np.sqrt(diagonal))
