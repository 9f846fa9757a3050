"""The framework as a tuner: of a filter's settings, take the one whose kept rows have the best objective."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from rnf_core.errors import InputError
from rnf_core.score.contract import Options, Problem, Scorer, Scoring
from rnf_core.score.rnf import score_rnf

TUNABLE = ("parts", "neighbours", "rounds", "threshold")


def tuned(
    scorer: Scorer, problem: Problem, grid: Mapping[str, Sequence[Any]]
) -> tuple[Scoring, dict[str, Any]]:
    """Every setting is judged on one noise estimate, RNF's, so that their objectives can be compared."""
    if not grid or not all(name in TUNABLE and len(values) for name, values in grid.items()):
        raise InputError(f"A grid lists values for some of {', '.join(TUNABLE)}.")
    noise = score_rnf(replace(problem, options=Options(rounds=5))).score
    settings = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    scorings = [scorer(replace(problem, options=replace(problem.options, **each))) for each in settings]
    best = int(np.argmax([objective(noise, ~scoring.removed) for scoring in scorings]))
    return scorings[best], settings[best]


def objective(noise: np.ndarray, kept: np.ndarray) -> float:
    if not kept.any():
        return -np.inf
    level = np.square(noise[kept]).mean() / np.square(noise).mean() if noise.any() else 1.0
    return float(kept.mean() - level)
