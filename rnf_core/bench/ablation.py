"""What each part of the detector is worth: the same audits, run with that part switched off."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score

from rnf_core.base.errors import InputError, listed
from rnf_core.base.labels import precision, round_to
from rnf_core.base.parallel import cores, one_core
from rnf_core.base.progress import Progress, silent
from rnf_core.bench.noise import PlantedTypo, corrupt, mistype
from rnf_core.bench.parts import PARTS
from rnf_core.detect.contract import LIKELY
from rnf_core.detect.settings import Settings
from rnf_core.features.dataset import Dataset, build_dataset
from rnf_core.io.cells.numbers import read_numbers
from rnf_core.io.table import Table
from rnf_core.pipeline import rank
from rnf_core.schema.survey import Plan

WHOLE = "nothing"  # the part that is off in the run that the others are compared with
IS_ERROR, _TRUTH = "is_error", "true_target"


class Case(NamedTuple):
    suite: str
    dataset: Dataset
    is_wrong: np.ndarray
    truth: np.ndarray  # NaN where it is not known


def cases(table: Table, label: str, most_rows: int) -> list[Case]:
    """A table with a column `is_error` brings its own errors. Any other is sampled, and gets planted ones."""
    rng, cells = np.random.default_rng(0), table.cells
    plan = Plan(label, [name for name in (IS_ERROR, _TRUTH) if name in cells], kind="number")

    def of_rows(rows: np.ndarray) -> Dataset:
        return build_dataset(Table(cells.iloc[rows].reset_index(drop=True), table.reading), plan)

    if IS_ERROR in cells:
        is_wrong = read_numbers(cells[IS_ERROR]).values > 0
        truth = read_numbers(cells[_TRUTH]).values if _TRUTH in cells else np.full(len(cells), np.nan)
        return [Case("own errors", of_rows(np.arange(len(cells))), is_wrong, truth)]
    clean = of_rows(rng.permutation(np.flatnonzero(~np.isnan(read_numbers(cells[label]).values)))[:most_rows])
    truth = clean.labels
    noisy = corrupt(corrupt(truth, "swap", 0.05, rng), "normal-1", 0.1, rng, truth.std())
    planted = {
        "typos": mistype(truth, list(PlantedTypo), 0.04, rng)[0],
        "noise": np.where(noisy == truth, truth, round_to(noisy, precision(truth))),
    }
    return [Case(suite, replace(clean, labels=each), each != truth, truth) for suite, each in planted.items()]


def run(
    tables: Mapping[str, Sequence[Case]], parts: Sequence[str], progress: Progress = silent
) -> pd.DataFrame:
    """A line for each table, suite and part that is off. No `parts` means all of them."""
    if unknown := [repr(part) for part in parts if part not in PARTS]:
        raise InputError(f"The detector has no part {listed(unknown)}. Choose from {', '.join(PARTS)}.")
    trials = [
        {"table": name, "suite": case.suite, "without": part, "case": case}
        for name, each in tables.items()
        for case in each
        for part in (WHOLE, *(parts or PARTS))
    ]
    # Each trial has a process to itself, since a switch replaces a name for the whole process.
    measured = Parallel(cores(), return_as="generator")(
        delayed(_measure)(trial["case"], trial["without"]) for trial in trials
    )
    lines = []
    for trial, figures in zip(trials, measured, strict=True):
        lines.append(trial | figures)
        progress(len(lines) / len(trials), f"Auditing {trial['table']}")
    return pd.DataFrame(lines).drop(columns="case")


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """By part, the mean change without it, and the largest fall in one case's average precision."""
    figures = results.set_index(["without", "suite", "table"])
    changes = figures.drop(WHOLE, level="without").sub(figures.loc[WHOLE])
    by_part = changes.groupby("without")
    table = changes["average precision"].groupby(["without", "suite"]).mean().unstack()
    table["worst case"] = by_part["average precision"].min()
    return table.join(by_part.mean().drop(columns="average precision")).sort_values("worst case")


def _measure(case: Case, part: str) -> dict[str, Any]:
    with one_core(), nullcontext() if part == WHOLE else patch(*PARTS[part]):
        ranking = rank(case.dataset, Settings())
    probability, is_wrong = np.nan_to_num(ranking.column("probability")), case.is_wrong
    is_flagged, known = probability >= LIKELY, is_wrong & ~np.isnan(case.truth)
    chance_of_the_truth = np.where(is_wrong, probability, 1 - probability).clip(1e-4)
    return {
        "average precision": average_precision_score(is_wrong, -ranking.ranks) if is_wrong.any() else np.nan,
        "F1": 2 * np.sum(is_flagged & is_wrong) / max(1, is_flagged.sum() + is_wrong.sum()),
        "sure and wrong": np.sum(~is_wrong & (probability > 0.9)),
        "log loss": -np.log(chance_of_the_truth).mean(),
        "exact repairs": np.isclose(ranking.column("suggested"), case.truth)[known].sum()
        / max(1, known.sum()),
    }
