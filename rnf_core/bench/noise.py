"""Ways to corrupt labels on purpose."""

from collections.abc import Callable

import numpy as np

Noise = Callable[[np.random.Generator, int], np.ndarray]


def two_sided(up: tuple[float, float], down: tuple[float, float]) -> Noise:
    """Half from each of two normals, given as (mean, standard deviation)."""
    return lambda rng, n: np.r_[rng.normal(*up, n // 2), rng.normal(*down, n - n // 2)]


PAPER_NOISES: dict[str, Noise] = {
    "uniform-1": lambda rng, n: rng.uniform(-1, 1, n),
    "uniform-1.5": lambda rng, n: rng.uniform(-1.5, 1.5, n),
    "normal-1": lambda rng, n: rng.normal(0, 1, n),
    "normal-1.5": lambda rng, n: rng.normal(0, 1.5, n),
    "laplace-1": lambda rng, n: rng.laplace(0, 1, n),
    "laplace-1.5": lambda rng, n: rng.laplace(0, 1.5, n),
    "two-sided": two_sided((1, 0.3), (-1, 0.3)),
    "lopsided": two_sided((1, 0.1), (-1.2, 0.5)),
}


def corrupt(
    labels: np.ndarray, noise: str, rate: float, rng: np.random.Generator, unit: float = 1.0
) -> np.ndarray:
    """A copy with this share of labels corrupted. `noise` is one of the paper's, counted in `unit`s,
    or "swap" for another row's label."""
    rows = rng.choice(len(labels), round(rate * len(labels)), replace=False)
    noisy = labels.astype(float)
    if noise == "swap":
        noisy[rows] = labels[(rows + rng.integers(1, len(labels), len(rows))) % len(labels)]
    else:
        noisy[rows] += unit * PAPER_NOISES[noise](rng, len(rows))
    return noisy
