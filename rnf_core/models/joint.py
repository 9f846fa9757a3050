"""A robust joint normal model of a few columns, which says how well each cell fits the rest of its row."""

import numpy as np

ODD = 6.0  # in standard deviations, given the rest of the row
_USUAL_TAIL = 0.99, 2.576  # a quantile of |z|, and its value under a normal
_STUDENT_TAIL = 1.8  # that quantile under a Student-t with 4 degrees of freedom, over a normal's
_RIDGE = 1e-4
_FAR, _LEAST_KEPT = 5, 0.7


class JointNormal:
    """The columns are standardised, and NaN where blank."""

    def __init__(self, points: np.ndarray) -> None:
        filled = np.nan_to_num(points).clip(-_FAR, _FAR)
        # It starts from the middle, or a cluster of wrong rows would stretch the model to fit itself.
        furthest = np.abs(filled).max(axis=1)
        kept = (furthest < _FAR) | (furthest <= np.quantile(furthest, _LEAST_KEPT))
        for _ in range(3):
            self.mean = filled[kept].mean(axis=0)
            self.precision = np.linalg.inv(np.cov(filled[kept].T) + _RIDGE * np.eye(points.shape[1]))
            filled, residuals = self.residuals(points)
            worst = np.abs(residuals).max(axis=1)
            kept = worst <= max(ODD, np.quantile(worst, min(0.9, kept.mean())))
        # Real columns have longer tails than a normal's, so each is measured against its own.
        sizes = np.where(np.isnan(points[kept]), np.nan, np.abs(residuals[kept]))
        sizes = np.vstack([sizes, np.zeros(points.shape[1])])  # so that a column with no cell left has one
        self.tails = np.maximum(1, np.nanquantile(sizes, _USUAL_TAIL[0], axis=0) / _USUAL_TAIL[1])
        self.usual_worst = np.quantile(worst, 0.97)

    def residuals(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points with each blank at its expected value, and each cell's distance from its own."""
        blank, diagonal = np.isnan(points), self.precision.diagonal()
        offsets = np.where(blank, 0, (points - self.mean).clip(-1e6, 1e6))
        for _ in range(3):
            for column in np.flatnonzero(blank.any(axis=0)):
                rows = blank[:, column]
                offsets[rows, column] -= offsets[rows] @ self.precision[column] / diagonal[column]
        return offsets + self.mean, np.where(blank, 0, offsets @ self.precision / np.sqrt(diagonal))

    def given_the_rest(self, filled: np.ndarray, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Each row's mean of these columns given its other cells, and their scale matrix for a Student-t."""
        covariance = np.linalg.inv(self.precision[np.ix_(columns, columns)])
        mean = filled[:, columns] - (filled - self.mean) @ self.precision[:, columns] @ covariance
        wider = np.maximum(1, self.tails[columns] / _STUDENT_TAIL)
        return mean, covariance * np.outer(wider, wider)
