"""From any noise estimate to the curves and the removal ratio γ."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rnf_core.base.errors import InputError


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
        return objective(self.gammas, self.noise_level)


def select_ratio(noise: ArrayLike) -> Selection:
    """Choose the γ that maximises relative sample size minus relative noise level.

    Parameters
    ----------
    noise : array-like
        One estimate of at least 0 for each row. Only its proportions matter, and rows with equal noise are
        removed or kept together.

    Returns
    -------
    Selection
        With `gamma`, `count`, `removed` and `order`, and the curves `gammas`, `sample_size`, `noise_level`
        and `objective`.

    Examples
    --------
    >>> select_ratio([0.1, 0.2, 9.0, 0.1, 0.1]).removed.tolist()
    [False, False, True, False, False]
    """
    estimate = _checked(noise)
    order = np.argsort(-estimate, kind="stable")
    ranked = estimate[order]
    levels = noise_levels(ranked)
    gaps = objective(np.arange(len(ranked)) / len(ranked), levels)
    between_ties = np.r_[True, ranked[1:] < ranked[:-1]]
    # Rounding makes cuts that tie exactly come out the same way at any scale: the earliest wins.
    count = int(np.argmax(np.where(between_ties, gaps.round(12), -np.inf)))
    return Selection(order, levels, count)


def objective(gamma: Any, noise_level: Any) -> Any:
    """Relative sample size minus relative noise level, for numbers or for arrays."""
    return 1 - gamma - noise_level


def objective_of(noise: np.ndarray, kept: np.ndarray) -> float:
    """The objective of any set of kept rows, not only a cut of the ranking."""
    if not kept.any():
        return -np.inf
    level = np.square(noise[kept]).mean() / np.square(noise).mean() if noise.any() else 1.0
    return float(objective(1 - kept.mean(), level))


def curve_frame(level: np.ndarray) -> pd.DataFrame:
    """The curves, from the relative noise level at each cut."""
    gamma = np.arange(len(level)) / len(level)
    return pd.DataFrame(
        {"gamma": gamma, "sample_size": 1 - gamma, "noise_level": level, "objective": objective(gamma, level)}
    )


def check_gamma(gamma: float | None) -> None:
    if gamma is not None and not (isinstance(gamma, Real) and 0 <= gamma < 1):
        raise InputError(f"γ (gamma) is a share of the rows: at least 0 and below 1, not {gamma}.")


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
