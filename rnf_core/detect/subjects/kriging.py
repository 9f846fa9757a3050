"""A value from its subject's values just before and after it, by a small Gaussian process for each row."""

from dataclasses import dataclass
from itertools import product

import numpy as np

_NEIGHBOURS = 6
_LENGTHS = (1.5, 5, 15, 50)  # in usual gaps between a subject's rows
_NOISES = (1e-4, 1e-3, 6e-3, 0.03, 0.15, 0.7)  # over the variance between subjects
_TUNING_ROWS, _BLOCK_ROWS = 600, 20_000
_ROUNDS = 4
_OUTLIER = 3.5  # in deviations
_SILENT = 1e6  # the noise of a neighbour that has no say


@dataclass(frozen=True)
class _Kernel:
    """A level for each subject, and a Matérn 3/2 course round it."""

    length: float
    noise: float

    def __call__(self, gaps: np.ndarray) -> np.ndarray:
        far = np.abs(gaps) / self.length
        return 0.4 + 0.6 * (1 + far) * np.exp(-far)


class Neighbourhoods:
    """The rows must be sorted by subject, then time. Rows of one group never predict each other."""

    def __init__(self, subjects: np.ndarray, times: np.ndarray, groups: np.ndarray) -> None:
        own = np.arange(len(subjects))
        first, stop = (np.searchsorted(subjects, subjects, side) for side in ("left", "right"))
        start = np.maximum(np.minimum(own - _NEIGHBOURS // 2, stop - _NEIGHBOURS - 1), first)
        near = start[:, None] + np.arange(_NEIGHBOURS)
        near += near >= own[:, None]
        self._near = np.minimum(near, len(own) - 1)
        self._has_say = (near < stop[:, None]) & (groups[self._near] != groups[:, None])
        steps = np.diff(times)[(np.diff(subjects) == 0) & (np.diff(times) > 0)]
        self._gaps = (times[self._near] - times[:, None]) / (np.median(steps) if steps.size else 1)

    def predict(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's value by its believable neighbours, and the deviation of that, up to a constant."""
        rows, inliers = np.arange(len(values)), np.ones(len(values), dtype=bool)
        sample = np.random.default_rng(0).permutation(rows)[:_TUNING_ROWS]
        for turn in range(_ROUNDS + 1):
            if turn in (0, 2):
                kernel = self._tuned(values, inliers, sample[inliers[sample]])
            blocks = np.array_split(rows, 1 + len(rows) // _BLOCK_ROWS)
            mean, width = np.hstack([self._solve(kernel, values, inliers, block) for block in blocks])
            surprise = np.abs(values - mean) / width
            # A typo makes its neighbours look wrong too, but less so than itself.
            rival = (surprise[self._near] * (self._has_say & inliers[self._near])).max(axis=1)
            is_odd = surprise > _OUTLIER * max(np.quantile(surprise, 0.68), 0.3 * np.quantile(surprise, 0.9))
            inliers = ~(is_odd & (~inliers | (surprise > rival)))
        return mean, width

    def _tuned(self, values: np.ndarray, inliers: np.ndarray, rows: np.ndarray) -> _Kernel:
        def loss(kernel: _Kernel) -> float:
            mean, width = self._solve(kernel, values, inliers, rows)
            misses = np.abs(values[rows] - mean) / width
            usual = np.median(misses) + 0.05 * misses.clip(0, 1).mean() + 1e-12
            return float(np.mean(np.log(usual * width) + 2 * np.log1p((misses / (2.5 * usual)) ** 2)))

        return min((_Kernel(*setting) for setting in product(_LENGTHS, _NOISES)), key=loss)

    def _solve(
        self, kernel: _Kernel, values: np.ndarray, inliers: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        near, gaps = self._near[rows], self._gaps[rows]
        has_say = self._has_say[rows] & inliers[near]
        among = kernel(gaps[:, :, None] - gaps[:, None, :])
        among += np.where(has_say, kernel.noise, _SILENT)[:, :, None] * np.eye(_NEIGHBOURS)
        towards = kernel(gaps)
        weights = np.linalg.solve(among, towards[..., None])[..., 0] * has_say
        variance = np.maximum(1 - (weights * towards).sum(axis=1), 0) + kernel.noise
        return np.array([(weights * values[near]).sum(axis=1), np.sqrt(variance)])
