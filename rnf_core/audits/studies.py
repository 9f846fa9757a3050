"""Questions about the user's own data: which method suits it, and what γ does to held-out error."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError
from rnf_core.base.labels import precision, robust_spread, round_to
from rnf_core.base.progress import Progress
from rnf_core.bench.models import MODELS, predict
from rnf_core.bench.noise import corrupt
from rnf_core.bench.runner import FEWEST_ROWS
from rnf_core.data.dataset import Dataset
from rnf_core.data.encode import principal_components
from rnf_core.findings.feature_map import map_points
from rnf_core.findings.pipeline import scored_problem
from rnf_core.score.contract import Problem, assign_folds
from rnf_core.score.methods import METHODS, scorer
from rnf_core.score.settings import Settings

STUDY_ROWS = 2_000
_GAMMAS = (0, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.13, 0.16, 0.2, 0.25, 0.3, 0.4, 0.5)


def run_study(audit: Audit, question: str, progress: Progress) -> None:
    """The answer is saved with the scoring that it is about."""
    run = audit.run
    if question == "map":
        progress(0, "Laying out the map")
        table = map_points(audit.dataset, audit.ranking)
    else:
        table = {"methods": compare_methods, "held out": held_out_errors}[question](
            audit.dataset, run.settings, progress
        )
    audit.save_study(run.id, question, table)


def compare_methods(dataset: Dataset, settings: Settings, progress: Progress) -> pd.DataFrame:
    """Each method on the labels as they are, and on a copy with 5% more errors planted in it."""
    problem = _sample(dataset, Settings(seed=settings.seed))
    labels, rng = problem.labels, np.random.default_rng(settings.seed)
    planted = corrupt(labels, "normal-1.5", 0.05, rng, robust_spread(labels))
    planted = np.where(planted == labels, labels, round_to(planted, precision(labels)))
    lines = []
    for done, method in enumerate(METHODS):
        progress(done / len(METHODS), f"Running {METHODS[method].title}")
        start = time.perf_counter()
        removed = scorer(method)(problem).removed
        seconds = time.perf_counter() - start
        scoring, is_planted = scorer(method)(replace(problem, labels=planted)), planted != labels
        lines.append(
            {
                "method": METHODS[method].title,
                "gamma": removed.mean(),
                "caught": scoring.removed[is_planted].mean(),
                "average_precision": average_precision_score(is_planted, scoring.score),
                "seconds": seconds,
            }
        )
    return pd.DataFrame(lines)


def held_out_errors(dataset: Dataset, settings: Settings, progress: Progress) -> pd.DataFrame:
    """Three folds. Only the training rows are scored and filtered; held-out rows always all count."""
    problem = _sample(dataset, settings)
    values, labels = problem.features.values, problem.labels
    values = principal_components(values, 40) if values.shape[1] > 100 else values
    folds, lines = assign_folds(problem.groups, 3, np.random.default_rng(settings.seed)), []
    for fold in range(3):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        order = train[scorer(settings.method, **settings.used_options)(_rows_of(problem, train)).order]
        for step, gamma in enumerate(_GAMMAS):
            progress((fold + step / len(_GAMMAS)) / 3, f"Training at each γ, fold {fold + 1} of 3")
            kept = np.sort(order[round(gamma * len(order)) :])
            for model in ("knn", "forest"):
                error = np.abs(predict(model, values[kept], labels[kept], values[test]) - labels[test]).mean()
                lines.append({"gamma": gamma, "model": MODELS[model], "error": error})
    return pd.DataFrame(lines).groupby(["model", "gamma"], as_index=False).mean()


def _sample(dataset: Dataset, settings: Settings) -> Problem:
    problem, rows = scored_problem(replace(dataset, predictions=None), settings)
    if len(np.unique(problem.groups)) < FEWEST_ROWS or not problem.features.values.size:
        raise InputError(
            f"This needs at least {FEWEST_ROWS} rows or groups, and features other than free text."
        )
    return _rows_of(
        problem, np.sort(np.random.default_rng(settings.seed).permutation(len(rows))[:STUDY_ROWS])
    )


def _rows_of(problem: Problem, rows: np.ndarray) -> Problem:
    groups = pd.factorize(problem.groups[rows])[0]
    return Problem(problem.features.take(rows), problem.labels[rows], groups, problem.seed)
