"""Runs a method as its settings say. In a grid, the setting with the best objective wins."""

from dataclasses import replace
from itertools import product

import numpy as np

from rnf_core.base.errors import listed
from rnf_core.detect.contract import Problem, Scoring
from rnf_core.detect.methods import scorer
from rnf_core.detect.selection import objective_of
from rnf_core.detect.settings import Settings

_JUDGING_ROUNDS = 5


def score(problem: Problem, settings: Settings) -> Scoring:
    """Every setting in a grid is judged on one noise estimate, RNF's, so that they can be compared."""
    options, grid = settings.used_options, settings.used_grid
    if not grid:
        return scorer(settings.method, **options)(problem)
    noise = scorer("rnf", rounds=_JUDGING_ROUNDS)(problem).score
    candidates = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    scorings = [
        scorer(settings.method, **replace(settings, options=options | each).used_options)(problem)
        for each in candidates
    ]
    best = int(np.argmax([objective_of(noise, ~scoring.removed) for scoring in scorings]))
    chosen = listed(f"{name} = {value}" for name, value in candidates[best].items())
    return replace(scorings[best], notes=[f"The framework chose {chosen}.", *scorings[best].notes])
