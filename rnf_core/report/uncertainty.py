"""How far to trust the curves: a band round the noise level, and the cuts that are about as good."""

import numpy as np

from rnf_core.detect.contract import LIKELY
from rnf_core.explain.ranking import Ranking

AS_GOOD = 0.01
"""A cut is about as good if its objective is lower by less than the loss of this share of the rows."""

_Z_90 = 1.645


def as_good_as(objective: np.ndarray, chosen: int) -> tuple[int, int]:
    """The ends of the unbroken run of cuts, round the chosen one, that are about as good or better."""
    worse = np.r_[-1, np.flatnonzero(objective < objective[chosen] - AS_GOOD), len(objective)]
    after = np.searchsorted(worse, chosen)
    return int(worse[after - 1] + 1), int(worse[after] - 1)


def noise_band(ranking: Ranking) -> dict[str, np.ndarray]:
    """`low` and `high` for the noise level at each cut, or nothing where the scoring cannot tell.

    A row adds its error's squared size with its probability, and else nothing. Two uncertainties are
    added as independent: which rows are wrong, and how many are, which is the ranking's error interval.
    """
    if ranking.probability is None or ranking.error_interval is None:
        return {}
    order = ranking.order[: ranking.scored]
    probability, noise = ranking.probability[order], ranking.column("noise")[order]
    if not noise[probability < LIKELY].any():  # scored by a version that counted the flagged rows alone
        return {}
    expected = np.square(noise / noise.max())
    size = (expected - expected.min()) / np.maximum(probability, 1e-12)  # a floor under all is no error
    variance = probability * (1 - probability)
    kept_share = _from_here_on(expected) / expected.sum()

    def split(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        kept = _from_here_on(values)
        return kept, np.maximum(0, kept[0] - kept)

    # The level is a ratio, kept noise over all noise, so noise among the removed rows lowers it.
    kept, removed = split(variance * size**2)
    by_chance = _Z_90 * np.sqrt((1 - kept_share) ** 2 * kept + kept_share**2 * removed)
    kept, removed = split(variance * size)
    per_error = np.abs((1 - kept_share) * kept - kept_share * removed) / max(variance.sum(), 1e-12)
    scale = expected.sum() * ranking.curve["sample_size"].to_numpy()
    below, above = (
        np.hypot(by_chance, per_error * (bound - probability.sum())) / scale
        for bound in ranking.error_interval
    )
    level = ranking.curve["noise_level"].to_numpy()
    return {"low": np.maximum(0, level - below), "high": level + above}


def _from_here_on(values: np.ndarray) -> np.ndarray:
    return np.cumsum(values[::-1])[::-1]
