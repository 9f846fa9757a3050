"""The detector's parts that can be switched off: each is a name to replace, and what to put in its place."""

from functools import partial
from typing import Any

import numpy as np

from rnf_core.detect.calibrated import mixture
from rnf_core.detect.calibrated.error_kinds import FACTORS, STRAYS

_IN = "rnf_core.detect.calibrated"


def _without_errors(*openings: str) -> tuple[str, np.ndarray]:
    """A kind of error that has no prior weight never gains any."""
    names = [kind.name for kind in STRAYS] + [kind.name for kind in FACTORS]
    prior = np.where([name.startswith(openings) for name in names], 0, mixture.PRIOR)
    return f"{_IN}.mixture.PRIOR", prior / prior.sum()


PARTS: dict[str, tuple[str, Any]] = {
    "lone-codes": (f"{_IN}.passes.stray_codes", lambda labels: []),
    "past-a-cap": (f"{_IN}.passes.past_a_cap", lambda labels: []),
    "code-past-the-end": (f"{_IN}.placeholders._resumes_past_the_end", lambda *_: False),
    "missing-codes": (f"{_IN}.passes.find_placeholders", lambda *_: {}),
    "lift": (f"{_IN}.mixture._MOST_LIFT", 0),
    "row-above": (f"{_IN}.passes.repeat_surprise", lambda labels, groups: np.zeros(len(labels))),
    "between-grades": (
        f"{_IN}.recording.Recording.between_grades",
        lambda self, labels: np.zeros(len(labels), bool),
    ),
    "trailing-zeros": (
        f"{_IN}.recording.Recording.round_by",
        lambda self, labels, factor: np.ones(len(labels)),
    ),
    "point-masses": (f"{_IN}.point_masses._MOST_MASSES", 0),
    "tilt": (f"{_IN}.marginal.Marginal.update", lambda *_: None),
    "tail-ceiling": (f"{_IN}.marginal._TAIL_PRIOR_ROWS", 1e9),
    "unrelated-labels": (f"{_IN}.mixture._UNRELATED_FROM", 2),
    "misfit-penalty": (f"{_IN}.passes.Assumptions", partial(mixture.Assumptions, misfit=0)),
    "learnt-tails": (f"{_IN}.mixture.Mixture._choose_freedom", lambda *_: None),
    "error-sizes": _without_errors("off by"),
    "doubling": _without_errors("doubled", "halved"),
    "blank-variance": (f"{_IN}.blanks.BlankVariance.__call__", lambda self, problem: 0),
    "extrapolation": (f"{_IN}.uncertainty._MOST_UNCERTAINTY", 0),
    "centre-spline": (f"{_IN}.residuals._CENTRE_PRIOR_ROWS", 1e9),
    "random-effects": (
        f"{_IN}.ensemble.random_effect",
        lambda residual, *_: (np.zeros(len(residual)), np.zeros_like),
    ),
    "consensus": (f"{_IN}.ensemble.find_consensus", lambda *_: None),
    "log-scale": (f"{_IN}.label_scale._KNEES", ()),
    "huber-blend": (f"{_IN}.ensemble._HUBER_MEDIANS", 1e9),
    "shared-causes": ("rnf_core.detect.causes.stage.search", lambda *_: []),
    "blocks": ("rnf_core.detect.causes.stage.block_findings", lambda *_: []),
    "moved-columns": ("rnf_core.detect.causes.stage.column_findings", lambda *_: []),
    "rules": ("rnf_core.pipeline.with_rules", lambda ranking, *_: ranking),
    "misplaced-cells": ("rnf_core.explain.rows.misplaced_cells", lambda *_: {}),
    "far-clusters": (f"{_IN}.passes.supported", lambda marked, *_: np.zeros_like(marked)),
    "subjects": ("rnf_core.detect.problem.forecast", lambda *_: None),
}
