"""The calibrated detector: fit it to some rows, then score those or any others."""

from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rnf_core.base.errors import InputError
from rnf_core.detect.calibrated.opinions import Opinions
from rnf_core.detect.contract import Problem, Scoring


class Detector:
    """`model` is a scikit-learn regressor to use in place of the built-in ones."""

    def __init__(self, problem: Problem, model: Any = None) -> None:
        if len(np.unique(problem.groups)) < 2:
            raise InputError(
                "All rows are in one group, so nothing can judge them. Choose another group column."
            )
        # On small matrices, NumPy's and SciPy's thread pools only get in each other's way.
        is_heavy = problem.features.values.size > 1e6 and problem.features.values.shape[1] > 100
        with threadpool_limits(None if is_heavy else 1, "blas"):
            problem.progress(0, "Preparing the models")
            self._fitted = resolve_name(problem.label_type.model)(problem, model)
        self._problem = problem

    def scoring(self) -> Scoring:
        return self._with_opinions(self._own, self._problem)

    def score_new(self, batch: Problem) -> Scoring:
        return self._with_opinions(self._fitted.scoring(batch), batch)

    @cached_property
    def _own(self) -> Scoring:
        with threadpool_limits(1, "blas"):
            return self._fitted.scoring()

    @cached_property
    def _opinions(self) -> Opinions | None:
        if not (self._problem.of_prose and self._problem.panel is None and self._own.evidence):
            return None
        opinions = Opinions(self._problem, self._own)
        return opinions if opinions.apply else None

    def _with_opinions(self, scoring: Scoring, problem: Problem) -> Scoring:
        return self._opinions.added_to(scoring, problem) if self._opinions else scoring
