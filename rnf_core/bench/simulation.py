"""The paper's Figure 1: what γ does when only part of the noise is ranked correctly."""

import numpy as np
import pandas as pd

from rnf_core.detect.selection import curve_frame, noise_levels


def simulate(
    rows: int = 1_000,
    noisy_share: float = 0.25,
    ranked_share: float = 0.75,
    repeats: int = 200,
    seed: int = 0,
) -> pd.DataFrame:
    """The mean curves. The largest `ranked_share` of the noisy rows come first, the rest at random."""
    rng, noisy = np.random.default_rng(seed), round(noisy_share * rows)
    level = np.zeros(rows)
    for _ in range(repeats):
        noise = np.r_[np.sort(np.abs(rng.normal(0, 0.5, noisy)))[::-1], np.zeros(rows - noisy)]
        rng.shuffle(noise[round(ranked_share * noisy) :])
        level += noise_levels(noise) / repeats
    return curve_frame(level)


def peak(curve: pd.DataFrame) -> float:
    return float(curve["gamma"].iloc[curve["objective"].argmax()])
