"""From several reviewers' verdicts to one outcome a row, and how far the reviewers agree."""

import math
import statistics
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from rnf_core.base.labels import precision, robust_spread, round_to
from rnf_core.review.decisions import Action, Via, standing

_SLACK = 1 + 1e-9  # 4.4 - 4.2 is a little more than 0.2


@dataclass(frozen=True)
class Team:
    """`overlap` is the share of rows that two reviewers see, or None if everyone sees every row."""

    tolerance: float
    overlap: float | None = None
    blind: bool = False

    @classmethod
    def for_labels(cls, labels: np.ndarray) -> "Team":
        """At first, values agree within a round tenth of the labels' spread."""
        known = labels[~np.isnan(labels)]
        return cls(float(round_to(np.array(float(f"{0.1 * robust_spread(known):.1g}")), precision(known))))


def as_it_counts(log: pd.DataFrame, labels: np.ndarray, tolerance: float) -> pd.DataFrame:
    """The log with each typed value taken for what it means: a correction, or that the label is right.

    A value keeps the label if it is the label, or if it was typed blind and is within today's tolerance.
    A correction of another cell stays one, though it leaves the label as it is.
    """
    values, given = log["value"].to_numpy(), log["action"].to_numpy()
    gaps = np.abs(values - labels[log["row"].to_numpy()])
    keeps = gaps <= np.where(log["blind"].to_numpy(), tolerance * _SLACK, 0)
    keeps &= log["cells"].to_numpy() == ""
    differs = ~np.isnan(values) & (given == np.where(keeps, Action.CORRECT.value, Action.KEEP.value))
    if not differs.any():
        return log
    return log.assign(
        action=log["action"].mask(differs, np.where(keeps, Action.KEEP.value, Action.CORRECT.value))
    )


def outcomes(log: pd.DataFrame, tolerance: float) -> pd.DataFrame:
    """By row: `action` (keep, correct, remove, unsure or disputed) and the corrected `value`.

    A ruling has the last word. Otherwise "unsure" abstains, and the rest must all agree. A blind
    answer that confirms the label keeps its value, and agrees with a correction that is close to it.
    """
    verdicts = standing(log)
    rows, actions = verdicts["row"].to_numpy(int), verdicts["action"].to_numpy(object, copy=True)
    values, settles = verdicts["value"].to_numpy(float), verdicts["settles"].to_numpy(bool)
    order = np.argsort(rows, kind="stable")
    _, starts, sizes = np.unique(rows[order], return_index=True, return_counts=True)
    chosen = order[starts]
    for place in np.flatnonzero(sizes > 1):
        lines = order[starts[place] : starts[place] + sizes[place]]
        if settles[lines].any():
            chosen[place] = lines[settles[lines]][-1]
        elif (firm := lines[actions[lines] != Action.UNSURE]).size:
            agreed = _agreed(actions[firm].tolist(), values[firm].tolist(), tolerance)
            chosen[place] = firm[agreed or 0]
            if agreed is None:
                actions[firm[0]] = Action.DISPUTED.value
    actions, index = actions[chosen], pd.Index(rows[chosen], name="row")
    values = np.where(actions == Action.CORRECT, values[chosen], np.nan)
    return pd.DataFrame({"action": pd.array(actions, dtype="str"), "value": values}, index)


def _agreed(actions: list[str], values: list[float], tolerance: float) -> int | None:
    """Which of a row's firm verdicts speaks for all, or None if they are in dispute."""
    if set(actions) in ({Action.KEEP}, {Action.REMOVE}):
        return 0
    if any(map(math.isnan, values)) or max(values) - min(values) > tolerance * _SLACK:
        return None
    # The value nearest their middle, which someone really gave. A tie keeps the label.
    middle = statistics.median(values)
    return min(
        range(len(values)), key=lambda n: (round(abs(values[n] - middle), 9), actions[n] != Action.KEEP)
    )


def agreement(log: pd.DataFrame, labels: np.ndarray, tolerance: float) -> tuple[int, float]:
    """How many pairs of answers there are on a shared row, and the share within the tolerance."""
    answers = _answers(log, labels)
    agree = [
        bool(abs(first - second) <= tolerance * _SLACK or (np.isnan(first) and np.isnan(second)))
        for _, values in answers[answers.duplicated("row", keep=False)].groupby("row")["answer"]
        for first, second in combinations(values, 2)
    ]
    return len(agree), float(np.mean(agree)) if agree else np.nan


def reviewer_table(log: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
    """Each reviewer's count, and the mean (bias) and deviation (spread) of their gap to the others."""
    answers = _answers(log, labels).dropna(subset="answer")
    by_row = answers.groupby("row")["answer"]
    others = (by_row.transform("sum") - answers["answer"]) / (by_row.transform("size") - 1).replace(0, np.nan)
    gaps = (
        (answers["answer"] - others)
        .groupby(answers["reviewer"])
        .agg(shared="count", bias="mean", spread="std")
    )
    table = standing(log).groupby("reviewer").size().rename("decided").to_frame().join(gaps)
    return table.assign(shared=table["shared"].fillna(0).astype(int)).reset_index()


def _answers(log: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
    """The value that each verdict stands for: NaN for a removal."""
    verdicts = standing(log)
    verdicts = verdicts[(verdicts["action"] != Action.UNSURE) & ~verdicts["settles"]]
    verdicts = verdicts[verdicts["via"] != Via.CAUSE]
    label = pd.Series(labels[verdicts["row"]], index=verdicts.index)
    return verdicts.assign(answer=verdicts["value"].fillna(label).mask(verdicts["action"] == Action.REMOVE))
