"""From a dataset to its ranking. The dashboard, the command line and Python all come through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.dataset import Dataset
from rnf_core.errors import InputError, listed
from rnf_core.explain.checks import run_checks
from rnf_core.explain.reasons import Suspects, explain
from rnf_core.labels import precision, round_to, shown
from rnf_core.methods import scorer
from rnf_core.progress import Progress, portion, silent
from rnf_core.ranking import Ranking
from rnf_core.score.contract import LIKELY, Options, Problem, Scoring
from rnf_core.score.tuning import tuned

FEWEST_ROWS = 6


@dataclass(frozen=True)
class Settings:
    method: str = "auto"
    seed: int = 0
    options: Options = field(default_factory=Options)
    grid: Mapping[str, Sequence[Any]] | None = None

    def __post_init__(self) -> None:
        scorer(self.method)
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {self.seed}.")


def scored_problem(
    dataset: Dataset, settings: Settings, trusted: np.ndarray | None = None, progress: Progress = silent
) -> tuple[Problem, np.ndarray]:
    """What a scorer sees of a dataset, and which of its rows those are."""
    rows = np.flatnonzero(~np.isnan(dataset.labels))
    labels, features = dataset.labels[rows], dataset.features.take(rows)
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: {len(rows)} with a numeric label, and an audit "
            f"needs at least {FEWEST_ROWS}. Add rows."
        )
    if labels.min() == labels.max():
        raise InputError(f"Nothing to audit: every label is {shown(labels[0])}. Choose another label column.")
    predictions = None if dataset.predictions is None else dataset.predictions[rows]
    if predictions is not None and settings.method != "auto":
        raise InputError("Only the method auto can use your predictions. Choose it, or leave them out.")
    if (
        not features.values.size
        and predictions is None
        and not (settings.method == "auto" and features.words.size)
    ):
        fix = (
            "Use the method auto, which reads free text."
            if features.words.size
            else "Add columns that relate to the label."
        )
        raise InputError(
            f"No usable features: the other columns are ignored, constant, identifiers or text. {fix}"
        )
    groups = np.arange(len(rows)) if dataset.groups is None else pd.factorize(dataset.groups[rows])[0]
    trusted = None if trusted is None else trusted[rows]
    return Problem(
        features,
        labels,
        groups,
        settings.seed,
        settings.options,
        predictions,
        trusted,
        progress,
        dataset.copies is not None,
    ), rows


def rank(
    dataset: Dataset, settings: Settings, *, trusted: np.ndarray | None = None, progress: Progress = silent
) -> Ranking:
    problem, rows = scored_problem(dataset, settings, trusted, portion(progress, 0, 0.93))
    notes = [*dataset.notes, *_unscored_note(dataset)]
    if settings.grid is None:
        scoring = scorer(settings.method)(problem)
    else:
        scoring, chosen = tuned(scorer(settings.method), problem, settings.grid)
        notes.append(f"The framework chose {listed(f'{name} = {value}' for name, value in chosen.items())}.")

    notes += problem.notes[:1]

    progress(0.94, "Explaining the suspects")
    removed, order = scoring.removed, np.argsort(-scoring.score, kind="stable")
    numbers = {
        name: values[rows] if len(rows) < len(values) else values for name, values in dataset.numbers.items()
    }
    table = _row_table(dataset, problem, scoring, rows, order, numbers, removed).set_axis(rows)
    table = table.reindex(range(len(dataset.labels)))
    table["place"] = np.argsort(np.r_[rows[order], np.flatnonzero(np.isnan(dataset.labels))])
    table["too_high"] = table["too_high"].eq(True)
    table["slip"] = table["slip"].fillna("")
    table.loc[list(dataset.unscored), "remark"] = [f"Not scored. {why}" for why in dataset.unscored.values()]
    checks = run_checks(problem, scoring, removed, numbers)
    interval = scoring.evidence.error_interval if scoring.evidence else None
    return Ranking(table, settings.method, int(removed.sum()), checks, notes, interval)


def _row_table(
    dataset: Dataset,
    problem: Problem,
    scoring: Scoring,
    rows: np.ndarray,
    order: np.ndarray,
    numbers: Mapping[str, np.ndarray],
    removed: np.ndarray,
) -> pd.DataFrame:
    labels = problem.labels
    step = precision(labels[~removed]) or precision(labels, share=0.55)
    suggested, low, high = (
        round_to(values, step).copy() for values in (scoring.suggested, scoring.low, scoring.high)
    )
    slips, remarks = np.full(len(labels), "", dtype=object), np.full(len(labels), "", dtype=object)
    flagged = order[: 0 if scoring.probability is None else int((scoring.probability >= LIKELY).sum())]
    if scoring.evidence is not None and flagged.size:
        twins = _same_features(problem) if dataset.copies is None else dataset.copies[rows]
        suspects = Suspects(
            flagged, rows, dataset.label_name, labels, suggested, low, high, step, numbers, twins
        )
        for row, explanation in explain(suspects, scoring.evidence).items():
            slips[row], remarks[row] = explanation.kind, explanation.sentence
            if explanation.repair is not None:
                suggested[row] = explanation.repair
    columns = {
        "label": labels,
        "score": scoring.score,
        "noise": scoring.score if scoring.noise is None else scoring.noise,
        "suggested": suggested,
        "low": np.minimum(low, suggested),
        "high": np.maximum(high, suggested),
        "too_high": labels > np.where(labels == suggested, scoring.suggested, suggested),
        "slip": pd.array(slips, dtype="str"),
        "remark": pd.array(remarks, dtype="str"),
    }
    return pd.DataFrame(
        columns | ({} if scoring.probability is None else {"probability": scoring.probability})
    )


def _same_features(problem: Problem) -> np.ndarray:
    features = problem.features
    fingerprint, rng = np.zeros(len(problem.labels)), np.random.default_rng(0)
    for block in (features.values[:, :500], features.words, features.categories):
        for column in block.T:
            fingerprint += column.astype(float) * rng.random()
    return pd.factorize(fingerprint)[0]


def _unscored_note(dataset: Dataset) -> list[str]:
    if not dataset.unscored:
        return []
    rows = sorted(dataset.unscored)
    return [f"Kept but not scored: row {listed(rows)}. Row {rows[0]}: {dataset.unscored[rows[0]]}"]
