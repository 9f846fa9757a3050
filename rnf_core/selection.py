"""The selection framework: from any noise estimate to the curves and the removal ratio γ."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rnf_core.errors import InputError


@dataclass(frozen=True)
class Selection:
    """Entry t of each curve describes the data once its t noisiest rows are removed."""

    order: np.ndarray
    noise_level: np.ndarray
    count: int

    @property
    def gamma(self) -> float:
        return self.count / len(self.order)

    @property
    def removed(self) -> np.ndarray:
        """True for the rows that γ removes, in the input's order."""
        mask = np.zeros(len(self.order), dtype=bool)
        mask[self.order[: self.count]] = True
        return mask

    @property
    def gammas(self) -> np.ndarray:
        return np.arange(len(self.order)) / len(self.order)

    @property
    def sample_size(self) -> np.ndarray:
        return 1 - self.gammas

    @property
    def objective(self) -> np.ndarray:
        return self.sample_size - self.noise_level


def select_ratio(noise: ArrayLike) -> Selection:
    """Choose the γ that maximises relative sample size minus relative noise level.

    `noise` holds one estimate ≥ 0 per row; only its proportions matter. Rows with equal noise are
    removed or kept together.
    """
    estimate = _checked(noise)
    order = np.argsort(-estimate, kind="stable")
    ranked = estimate[order]
    levels = noise_levels(ranked)
    objective = 1 - np.arange(len(ranked)) / len(ranked) - levels
    between_ties = np.r_[True, ranked[1:] < ranked[:-1]]
    # Rounding makes cuts that tie exactly come out the same way at any scale: the earliest wins.
    count = int(np.argmax(np.where(between_ties, objective.round(12), -np.inf)))
    return Selection(order, levels, count)


def noise_levels(ranked_noise: np.ndarray) -> np.ndarray:
    """Mean squared noise of the rows from each position on, relative to that of all rows."""
    largest = ranked_noise.max()
    if largest == 0:
        return np.ones(len(ranked_noise))
    squares = (ranked_noise / largest) ** 2
    means = np.cumsum(squares[::-1])[::-1] / np.arange(len(squares), 0, -1)
    return means / means[0]


def _checked(noise: ArrayLike) -> np.ndarray:
    try:
        estimate = np.asarray(noise, dtype=float)
    except (TypeError, ValueError):
        raise InputError("The noise estimate must be numbers, one for each row.") from None
    if estimate.ndim != 1 or not estimate.size:
        raise InputError("The noise estimate must be a flat, non-empty list with one number for each row.")
    if not np.isfinite(estimate).all() or estimate.min() < 0:
        raise InputError("Noise must be finite and at least 0. Pass absolute residuals, without blanks.")
    return estimate
