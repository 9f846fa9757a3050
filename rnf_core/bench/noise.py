"""Ways to corrupt labels on purpose."""

from collections.abc import Callable, Sequence
from enum import StrEnum

import numpy as np

from rnf_core.base.labels import precision, round_to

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


class PlantedTypo(StrEnum):
    DOUBLED = "digit doubled"
    DROPPED = "digit dropped"
    SWAPPED = "digits swapped"
    REPLACED = "digit replaced"
    POINT = "point moved"
    COPIED = "row above copied"


def mistype(
    labels: np.ndarray, typos: Sequence[PlantedTypo], rate: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A copy with errors as people make them, at the labels' own precision, and each row's typo or "".

    A typo that leaves its label as it was does not count, and another row is tried.
    """
    noisy, planted = labels.astype(float), np.full(len(labels), "", dtype=object)
    step, wanted = precision(labels), max(1, round(rate * len(labels)))
    for row in rng.permutation(len(labels)):
        typo = typos[int(rng.integers(len(typos)))]
        if typo is PlantedTypo.COPIED:
            typed = labels[max(row - 1, 0)]
        else:
            typed = float(round_to(np.array(_typed(labels[row], typo, rng)), step))
        if not np.isclose(typed, labels[row], rtol=1e-9, atol=step / 2):
            noisy[row], planted[row], wanted = typed, typo, wanted - 1
        if not wanted:
            break
    return noisy, planted


def _typed(label: float, typo: PlantedTypo, rng: np.random.Generator) -> float:
    if typo is PlantedTypo.POINT:
        return label * 10.0 ** rng.choice([-2, -1, -1, 1, 1, 2])
    text = list(np.format_float_positional(label, precision=12, fractional=False, trim="-"))
    digits = [place for place, character in enumerate(text) if character.isdigit()]
    if len(digits) < 2 and typo in (PlantedTypo.DROPPED, PlantedTypo.SWAPPED):
        return label
    index = rng.integers(len(digits) - (typo is PlantedTypo.SWAPPED))
    place = digits[index]
    if typo is PlantedTypo.SWAPPED:
        text[place], text[digits[index + 1]] = text[digits[index + 1]], text[place]
    elif typo is PlantedTypo.REPLACED:
        text[place] = str((int(text[place]) + rng.integers(1, 10)) % 10)
    else:
        text[place] *= 2 if typo is PlantedTypo.DOUBLED else 0
    return float("".join(text))
