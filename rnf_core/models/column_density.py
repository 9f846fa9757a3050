"""How usual a value is in a column, by its size and by its last digit."""

import numpy as np

from rnf_core.base.labels import PLACES, last_place, precision

_SAMPLE_ROWS, _NEIGHBOURS = 2_000, 5


class ColumnDensity:
    """The column's `cells` must hold a few different numbers."""

    def __init__(self, cells: np.ndarray) -> None:
        cells = cells[~np.isnan(cells)]
        self._known = np.sort(cells[:: 1 + len(cells) // _SAMPLE_ROWS])
        self._finest = precision(self._known) / 2 or 1e-6 * np.ptp(self._known) or 1.0
        places = np.bincount(last_place(self._known), minlength=len(PLACES)) + 0.3
        self._places = places / places.sum()

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """The log density, by the distance to the nearest few cells."""
        known = self._known
        near = np.searchsorted(known, values)[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS)
        gaps = np.where(
            (near >= 0) & (near < len(known)), np.abs(known[near % len(known)] - values[:, None]), np.inf
        )
        reach = np.maximum(np.sort(gaps, axis=1)[:, min(_NEIGHBOURS, len(known)) - 1], self._finest)
        within = np.searchsorted(known, values + reach, "right") - np.searchsorted(known, values - reach)
        return np.log(self.digits(values) * np.maximum(within - 1, 1) / (2 * reach * len(known)))

    def digits(self, values: np.ndarray) -> np.ndarray:
        """The share of the cells whose last digit stands where each value's does."""
        return self._places[last_place(values)]

    def share(self, values: np.ndarray) -> np.ndarray:
        """Of the cells, those that equal each value."""
        return (np.searchsorted(self._known, values, "right") - np.searchsorted(self._known, values)) / len(
            self._known
        )

    @property
    def usual(self) -> float:
        """A log density that nine in ten of the column's own cells reach."""
        return float(np.quantile(self(self._known[:: 1 + len(self._known) // 200]), 0.1))
