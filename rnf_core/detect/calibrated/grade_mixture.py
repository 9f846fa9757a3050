"""Right and wrong grades as a mixture, fitted by EM. docs/method.md gives the model."""

import numpy as np
from scipy.special import softmax

KINDS = ("any other grade", "reversed", "neighbour", "default")
_KIND_PRIOR, _KINDS_PRIOR_ERRORS = np.array([0.5, 0.15, 0.3, 0.05]), 5
_PRIOR_RATE, _PRIOR_ROWS, _START_RATE = 0.02, 150, 0.08
_ITERATIONS, _RIDGE, _LEAST_SHARE = 30, 1.0, 0.2
_AT_RANDOM = 0.1  # of the errors that give another grade, those that give any, however rare
_MISFIT = 0.018  # the share of rows that may look wrong only because the model is imperfect


class GradeMixture:
    """A right label follows a log-linear model of `terms`, with the shape (rows, grades, terms).

    `start` holds each term's coefficient before any label is seen. One that starts above 0 keeps a share of
    that, or the chance of a grade could rise again far from the prediction, and take errors for right.
    `trusted` marks confirmed labels.
    """

    def __init__(self, terms: np.ndarray, grades: np.ndarray, start: np.ndarray, trusted: np.ndarray) -> None:
        rows, size = terms.shape[:2]
        self._coefficients, self._rate, self._kinds = start.copy(), _START_RATE, _KIND_PRIOR
        shares = (np.bincount(grades, minlength=size) + 0.5) / (rows + size / 2)
        self._any, self._default = (1 - _AT_RANDOM) * shares + _AT_RANDOM / size, shares
        given, floors = terms[np.arange(rows), grades], np.where(start > 0, _LEAST_SHARE * start, -np.inf)
        for _ in range(_ITERATIONS):
            chances = self.chances(terms)
            right, wrong = self.densities(chances, grades)
            total = right + wrong.sum(axis=1)
            by_kind = np.where(trusted[:, None], 0, wrong / total[:, None])
            is_wrong = by_kind.sum(axis=1)
            # Doubtful rows count for less where errors are so few that misfit could explain them.
            penalty = min(1, (_MISFIT * rows / (is_wrong.sum() + 1e-9)) ** 2)
            counts = (1 - penalty * (1 - is_wrong)) @ by_kind
            self._rate = min(
                0.4, (counts.sum() + _PRIOR_RATE * _PRIOR_ROWS) / (np.sum(~trusted) + _PRIOR_ROWS)
            )
            self._kinds = (counts + _KINDS_PRIOR_ERRORS * _KIND_PRIOR) / (counts.sum() + _KINDS_PRIOR_ERRORS)
            # Squared, so that it settles on one grade.
            defaults = np.bincount(grades, by_kind[:, -1] + by_kind[:, 0], size) ** 2 / self._any + 1e-9
            self._default = defaults / defaults.sum()

            expected, weights = np.einsum("ng,ngp->np", chances, terms), 1 - is_wrong
            spread = ((terms - expected[:, None]) * np.sqrt(chances * weights[:, None])[..., None]).reshape(
                rows * size, -1
            )
            slope = weights @ (given - expected) - _RIDGE * (self._coefficients - start)
            free, step = (self._coefficients > floors) | (slope > 0), np.zeros(len(start))
            curvature = spread.T @ spread + _RIDGE * np.eye(len(start))
            step[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
            self._coefficients = np.maximum(self._coefficients + step / max(1, np.abs(step).max()), floors)

    def chances(self, terms: np.ndarray) -> np.ndarray:
        """Of each grade, as a row's right label."""
        return softmax(terms @ self._coefficients, axis=1) + 1e-12

    def densities(self, chances: np.ndarray, grades: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The chance of each label and its being right; and of its being wrong, a column for each kind."""
        errors = self.errors()
        slips = np.einsum("nt,ktn->nk", chances, errors[:, :, grades])
        stays = 1 - errors.sum(axis=(0, 2))
        return chances[np.arange(len(grades)), grades] * stays[grades], slips + 1e-300

    def errors(self) -> np.ndarray:
        """For each kind, the chance that each right grade is written as each other one."""
        size = len(self._any)
        same = np.eye(size)
        beside = (np.eye(size, k=1) + np.eye(size, k=-1)) / 2
        kinds = np.array(
            [np.tile(self._any, (size, 1)), same[::-1], beside, np.tile(self._default, (size, 1))]
        )
        return self._rate * self._kinds[:, None, None] * kinds * (1 - same)
