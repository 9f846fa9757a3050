"""An audit's counts, and the sentences for them. Every page, report and listing takes them from here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rnf_core.base.wording import counted, percent
from rnf_core.findings.ranking import Ranking
from rnf_core.review.agreement import outcomes
from rnf_core.review.decisions import FIRM, Action, standing
from rnf_core.review.remaining import NEXT_REVIEWS, Estimate, errors_among
from rnf_core.review.stopping import called_real, fair_samples, half_mended, queue_order

_DUPLICATE = "duplicate"  # one of the reasons for a removal that the review screen offers
_NO_ESTIMATE = "With this method, the number of wrong labels is estimated only from your verdicts."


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
    remaining: Estimate | None  # None while a method with no probabilities has too few verdicts
    in_next: int  # how many of those the next reviews should find
    next_reviews: int
    spot_checked: int  # answers in the random sample, once they are enough to count
    spot_check_errors: int

    @property
    def total(self) -> Estimate | None:
        """Found and remaining. Before any decision, it is the ranking's own estimate."""
        return None if self.remaining is None else self.remaining.plus(self.found)

    def suspects_sentence(self) -> str:
        if not self.suspects:
            return "There are no suspects."
        if self.undecided == self.suspects:
            return f"{counted(self.suspects, 'suspect')} to review."
        left = f"{self.undecided:,}" if self.undecided else "none"
        return f"{counted(self.suspects, 'suspect')}, {left} undecided."

    def gamma_sentence(self) -> str:
        return f"γ = {percent(self.gamma)}: drop {counted(self.gamma_rows, 'row')} for training."

    def total_sentence(self) -> str:
        if (total := self.total) is None:
            return _NO_ESTIMATE
        return f"About {counted(total.expected, 'label is', 'labels are')} wrong ({total.interval})."

    def found_sentence(self) -> str:
        return f"{counted(self.found, 'error')} found in {counted(self.reviewed, 'reviewed row')}."

    def remaining_sentence(self) -> str:
        if (left := self.remaining) is None:
            return _NO_ESTIMATE
        if not self.next_reviews:
            return "Every row is decided."
        return f"About {counted(left.expected, 'error remains', 'errors remain')} ({left.interval})."

    def next_sentence(self) -> str:
        if self.remaining is None or not self.next_reviews:
            return ""
        reviews = "review" if self.next_reviews == 1 else f"{self.next_reviews} reviews"
        return f"The next {reviews} should find {self.in_next or 'none'}."

    def basis_sentence(self) -> str:
        """What the estimate rests on. It belongs wherever the remaining errors are stated."""
        if self.remaining is None or not self.next_reviews:
            return ""
        if not self.spot_checked:
            return "Only a spot check can count errors that are too small for the score to see."
        checked = counted(self.spot_checked, "random row")
        return f"A spot check found {self.spot_check_errors:,} wrong in {checked}."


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
    labels = ranking.column("label")[rows]
    is_removed, is_firm = actions == Action.REMOVE, np.isin(actions, FIRM)
    # Such a removal says nothing about a label.
    is_mute = is_removed & (np.isnan(labels) | _are_duplicates(rows, copies, log))
    is_corrected = (actions == Action.CORRECT) & (decided["value"].to_numpy() != labels)
    is_wrong = pd.Series(is_corrected | is_removed, rows)[is_firm & ~is_mute]

    verdicts, real, order = standing(log), called_real(ranking, log), queue_order(ranking)
    looked_at = np.setdiff1d(rows, half_mended(ranking, verdicts))
    open_rows = order[~np.isin(order, np.r_[rows[is_firm], real])]
    queue, sample = fair_samples(ranking, verdicts, is_wrong, spot_check)
    remaining, in_next = errors_among(ranking, open_rows, queue, sample)
    return Tally(
        suspects=ranking.suspects,
        undecided=int(np.sum(~np.isin(order[: ranking.suspects], np.r_[looked_at, real]))),
        gamma=ranking.gamma,
        gamma_rows=ranking.count,
        reviewed=len(rows),
        unsure=int(np.sum(actions == Action.UNSURE)),
        disputed=int(np.sum(actions == Action.DISPUTED)),
        found=int(is_wrong.sum()),
        remaining=remaining,
        in_next=in_next,
        next_reviews=min(NEXT_REVIEWS, len(open_rows)),
        spot_checked=len(sample.rows) * sample.is_telling,
        spot_check_errors=int(sample.wrong.sum()) * sample.is_telling,
    )


def _are_duplicates(rows: np.ndarray, copies: np.ndarray | None, log: pd.DataFrame) -> np.ndarray:
    """By their picture, or by the reason that a reviewer gave."""
    said = log.loc[(log["note"].str.lower() == _DUPLICATE) & ~log["undone"], "row"]
    has_a_copy = False if copies is None else pd.Series(copies).duplicated(keep=False).to_numpy()[rows]
    return np.isin(rows, said) | has_a_copy
