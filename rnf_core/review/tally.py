"""An audit's counts, and the sentences for them. Every page, report and listing takes them from here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rnf_core.base.wording import counted, percent
from rnf_core.explain.ranking import Ranking
from rnf_core.review.agreement import outcomes
from rnf_core.review.decisions import FIRM, Action, Via, standing
from rnf_core.review.outlook import Outlook
from rnf_core.review.stopping import called_real, fair_samples, half_repaired, queue_order

_DUPLICATE = "duplicate"  # one of the reasons for a removal that the review screen offers


@dataclass(frozen=True)
class Tally:
    suspects: int
    undecided: int  # suspects on which nobody has given a verdict
    gamma: float
    gamma_rows: int
    reviewed: int  # rows with a verdict, suspects or not
    unsure: int
    disputed: int
    found: int  # labels corrected and rows removed, but for duplicates and rows that had no label
    left_to_gamma: int  # of the rows that γ removes, those that nobody has decided
    reviewers: int
    outlook: Outlook
    reaches_further: bool = False  # a cause was settled also in rows that the audit does not hold
    unheld_suspects: int = 0  # those of a large folder that cannot be reviewed singly

    @property
    def all_suspects(self) -> int:
        return self.suspects + self.unheld_suspects

    def suspects_sentence(self) -> str:
        if not self.suspects:
            return "There are no suspects."
        left = f", {self.undecided:,} undecided" if self.undecided else ", none undecided"
        state = " to review" if self.undecided == self.suspects else left
        return f"{counted(self.suspects, 'suspect')}{state}. {self.unheld_sentence()}".strip()

    def unheld_sentence(self) -> str:
        if not self.unheld_suspects:
            return ""
        return (
            f"The whole folder has {counted(self.all_suspects, 'suspect')}. "
            "Only an answer to a shared cause, or an export, reaches the others."
        )

    def unsettled_sentence(self) -> str:
        """The reviewed rows that the export leaves as they are, though nobody said that they are right."""
        parts = [counted(self.unsure, "row is", "rows are") + " marked unsure."] * bool(self.unsure)
        return " ".join(
            parts + [counted(self.disputed, "row is", "rows are") + " disputed."] * bool(self.disputed)
        )

    def gamma_sentence(self) -> str:
        if self.left_to_gamma == self.gamma_rows:
            return f"γ = {percent(self.gamma)}: drop {counted(self.gamma_rows, 'row')} for training."
        left = f"{self.left_to_gamma:,}" if self.left_to_gamma else "none"
        reviewed = counted(self.gamma_rows - self.left_to_gamma, "is", "are")
        return (
            f"γ = {percent(self.gamma)} covers {counted(self.gamma_rows, 'row')}, of which {reviewed} "
            f"reviewed. That leaves {left} to drop for training."
        )

    def found_sentence(self) -> str:
        more = ", and more in the rest of a shared cause" * self.reaches_further
        return f"{counted(self.found, 'error')} found in {counted(self.reviewed, 'reviewed row')}{more}."


def left_to_gamma(ranking: Ranking, spared: ArrayLike) -> np.ndarray:
    """The rows that γ removes, less those that someone has looked at or called real."""
    return np.setdiff1d(ranking.order[: ranking.count], spared)


def undecided_suspects(ranking: Ranking, log: pd.DataFrame) -> np.ndarray:
    """The suspects on which nobody has given a verdict, in the order of the queue."""
    verdicts, suspects = standing(log), queue_order(ranking)[: ranking.suspects]
    looked_at = np.setdiff1d(verdicts["row"], half_repaired(ranking, verdicts))
    return suspects[~np.isin(suspects, np.r_[looked_at, called_real(ranking, log)])]


def tally(
    ranking: Ranking,
    log: pd.DataFrame,
    *,
    tolerance: float = 0.0,
    spot_check: Sequence[int] = (),
    copies: np.ndarray | None = None,
) -> Tally:
    """`ranking` is cut at the user's γ. `copies` gives the same code to rows with the same picture."""
    decided = outcomes(log, tolerance)
    rows, actions = decided.index.to_numpy(int), decided["action"].to_numpy()
    labels, merged = ranking.column("label")[rows], ranking.label_type.merged
    is_removed, is_firm = actions == Action.REMOVE, np.isin(actions, FIRM)
    # Such a removal says nothing about a label.
    is_no_error = is_removed & (
        (np.isnan(labels) & ~ranking.certain[rows]) | _are_duplicates(rows, copies, log)
    )
    is_corrected = (actions == Action.CORRECT) & (merged(decided["value"].to_numpy()) != merged(labels))
    is_wrong = pd.Series(is_corrected | is_removed, rows)[is_firm & ~is_no_error]

    verdicts, real, order = standing(log), called_real(ranking, log), queue_order(ranking)
    open_rows, found = order[~np.isin(order, np.r_[rows[is_firm], real])], int(is_wrong.sum())
    # An answer to a shared cause also settles the rows of a large folder that the audit does not hold.
    in_bulk, seen = (
        np.r_[verdicts["row"][verdicts["via"] == Via.CAUSE], real].astype(int),
        np.union1d(rows, real),
    )
    weights = np.ones(len(ranking.rows), dtype=int)
    weights[in_bulk] = ranking.stands_for[in_bulk]
    settled = int(weights[is_wrong.index[is_wrong]].sum())
    return Tally(
        suspects=ranking.suspects,
        undecided=len(undecided_suspects(ranking, log)),
        gamma=ranking.gamma,
        gamma_rows=ranking.totals.removed,
        reviewed=len(rows),
        unsure=int(np.sum(actions == Action.UNSURE)),
        disputed=int(np.sum(actions == Action.DISPUTED)),
        found=found,
        left_to_gamma=max(0, ranking.totals.removed - int(weights[seen[ranking.removed[seen]]].sum())),
        reviewers=verdicts["reviewer"].nunique(),
        outlook=Outlook.of(
            ranking, open_rows, settled, *fair_samples(ranking, verdicts, is_wrong, spot_check)
        ),
        reaches_further=settled > found,
        unheld_suspects=max(0, ranking.totals.suspects - ranking.suspects),
    )


def _are_duplicates(rows: np.ndarray, copies: np.ndarray | None, log: pd.DataFrame) -> np.ndarray:
    """By their picture, or by the reason that a reviewer gave."""
    said = log.loc[(log["note"].str.lower() == _DUPLICATE) & ~log["undone"], "row"]
    has_a_copy = False if copies is None else pd.Series(copies).duplicated(keep=False).to_numpy()[rows]
    return np.isin(rows, said) | has_a_copy
