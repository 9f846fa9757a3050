"""Questions about the user's own data: which method suits it, what RNF would drop, and its map."""

import time
from dataclasses import replace
from enum import StrEnum

import numpy as np
import pandas as pd

from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError
from rnf_core.base.labels import precision, robust_spread, round_to
from rnf_core.base.progress import Progress
from rnf_core.bench.noise import corrupt
from rnf_core.detect.methods import METHODS
from rnf_core.detect.problem import scored_problem
from rnf_core.detect.selection import curve_frame, select_ratio
from rnf_core.detect.settings import Settings
from rnf_core.detect.tuning import score
from rnf_core.explain.feature_map import map_points
from rnf_core.features.dataset import Dataset
from rnf_core.pipeline import rank
from rnf_core.report.audit_report import described_options
from rnf_core.store.writing import save_study

STUDY_ROWS = 2_000
_CURVE_POINTS = 300
_FEWEST_ROWS = 30


class Question(StrEnum):
    """The names under which the answers are stored."""

    MAP = "map"
    METHODS = "methods"
    RNF = "rnf"


def run_study(audit: Audit, question: str, progress: Progress) -> None:
    """The answer is saved with the scoring that it is about."""
    run, is_sampled = audit.run, audit.ranking.is_sampled
    typical = audit.dataset if is_sampled.all() else audit.dataset.take(is_sampled)
    match Question(question):
        case Question.MAP:
            progress(0, "Laying out the map")
            table = map_points(audit.dataset, audit.ranking)
        case Question.METHODS:
            table = compare_methods(typical, run.settings, progress)
        case Question.RNF:
            table = rnf_curve(typical, run.settings, progress)
    save_study(audit, run.id, question, table)


def rnf_curve(dataset: Dataset, settings: Settings, progress: Progress) -> pd.DataFrame:
    """The curves that an audit of all the rows with RNF would have. `chosen` marks its γ."""
    progress(0, "Scoring with RNF")
    settings = replace(settings, method="rnf", grid=None)
    problem, _ = scored_problem(replace(dataset, predictions=None), settings, progress=progress)
    selection = select_ratio(score(problem, settings).score)
    last = len(selection.order) - 1
    cuts = np.r_[np.linspace(0, 1, _CURVE_POINTS) ** 2 * last, selection.count]  # closest where it is steep
    curve = curve_frame(selection.noise_level).iloc[np.unique(cuts.astype(int))]
    return curve.assign(chosen=curve.index == selection.count)


def compared_methods(audit: Audit) -> pd.DataFrame | None:
    """The stored comparison. The audit's own method shows the γ that it chose on all the rows."""
    if (table := audit.study(Question.METHODS)) is None:
        return None
    is_own = table["method"] == METHODS[audit.run.settings.method].title
    return table.assign(gamma=table["gamma"].mask(is_own, audit.chosen_ranking().gamma))


def compare_methods(dataset: Dataset, settings: Settings, progress: Progress) -> pd.DataFrame:
    """Each method on the labels as they are, and on a copy with errors added to 5% of them.

    Each runs as it would in an audit, shared causes and all. The audit's own method has the audit's options.
    """
    from sklearn.metrics import average_precision_score  # the pages import this file, and must start quickly

    sample = _sample(dataset, settings.seed)
    labels, rng = sample.labels, np.random.default_rng(settings.seed)
    if is_class := dataset.label_type.is_class:
        labels = dataset.label_type.merged(labels)
        noisy = np.where(rng.random(len(labels)) < 0.05, rng.permutation(labels), labels)
    else:
        noisy = corrupt(labels, "normal-1.5", 0.05, rng, robust_spread(labels))
        noisy = np.where(noisy == labels, labels, round_to(noisy, precision(labels)))
    lines, methods = [], [name for name, each in METHODS.items() if each.takes_classes or not is_class]
    for done, method in enumerate(methods):
        progress(done / len(methods), f"Running {METHODS[method].title}")
        own = settings if method == settings.method else Settings(method, settings.seed)
        start = time.perf_counter()
        gamma = rank(sample, own).gamma
        seconds = time.perf_counter() - start
        ranking, is_added = rank(replace(sample, labels=noisy), own), noisy != labels
        lines.append(
            {
                "method": METHODS[method].title,
                "options": described_options(own) or "defaults",
                "gamma": gamma,
                "caught": ranking.removed[is_added].mean(),
                "average_precision": average_precision_score(is_added, -ranking.column("place")),
                "seconds": seconds,
            }
        )
    return pd.DataFrame(lines)


def _sample(dataset: Dataset, seed: int) -> Dataset:
    dataset = replace(dataset, predictions=None)
    problem, rows = scored_problem(dataset, Settings(seed=seed))
    if len(np.unique(problem.groups)) < _FEWEST_ROWS or not problem.features.values.size:
        raise InputError(
            f"This needs at least {_FEWEST_ROWS} rows or groups, and features other than free text."
        )
    return dataset.take(np.sort(np.random.default_rng(seed).permutation(rows)[:STUDY_ROWS]))
