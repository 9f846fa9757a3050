"""From several reviewers' verdicts to one outcome a row, and how far the reviewers agree."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from rnf_core.base.labels import precision, robust_spread, round_to
from rnf_core.review.decisions import Action, standing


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


def outcomes(log: pd.DataFrame, tolerance: float) -> pd.DataFrame:
    """By row: `action` (keep, correct, remove, unsure or disputed) and the corrected `value`.

    A ruling has the last word. Otherwise "unsure" abstains, and the rest must all agree.
    """
    verdicts = standing(log)
    rulings = verdicts[verdicts["settles"]].drop_duplicates("row", keep="last")
    verdicts = verdicts[~verdicts["row"].isin(rulings["row"])]
    firm = verdicts[verdicts["action"] != Action.UNSURE]
    unsure = verdicts[~verdicts["row"].isin(firm["row"])].drop_duplicates("row")

    by_row = firm.groupby("row")
    gap = by_row["value"].transform("max") - by_row["value"].transform("min")
    apart = (firm["action"] == Action.CORRECT) & (gap > tolerance * (1 + 1e-9))
    disputed = (by_row["action"].transform("nunique") > 1) | apart
    # Of corrections that agree, the one nearest their middle: a value that someone really gave.
    off_centre = (firm["value"] - by_row["value"].transform("median")).abs().round(9)
    agreed = firm.assign(action=firm["action"].mask(disputed, Action.DISPUTED), off_centre=off_centre)
    agreed = agreed.sort_values("off_centre", kind="stable").drop_duplicates("row")
    result = pd.concat([part[["row", "action", "value"]] for part in (rulings, agreed, unsure)]).set_index(
        "row"
    )
    return result.assign(value=result["value"].where(result["action"] == Action.CORRECT)).sort_index()


def agreement(log: pd.DataFrame, labels: np.ndarray, tolerance: float) -> tuple[int, float]:
    """How many pairs of answers there are on a shared row, and the share within the tolerance."""
    answers = _answers(log, labels)
    agree = [
        bool(abs(first - second) <= tolerance * (1 + 1e-9) or (np.isnan(first) and np.isnan(second)))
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
    label = pd.Series(labels[verdicts["row"]], index=verdicts.index)
    return verdicts.assign(answer=verdicts["value"].fillna(label).mask(verdicts["action"] == Action.REMOVE))
