"""How many labels are wrong and how many of those remain, with the sentences that say so."""

from dataclasses import dataclass

import numpy as np

from rnf_core.base.wording import counted
from rnf_core.findings.ranking import Ranking
from rnf_core.review.remaining import NEXT_REVIEWS, Estimate, Sample, errors_among

_NO_ESTIMATE = "With this method, the number of wrong labels is estimated only from your verdicts."


@dataclass(frozen=True)
class Outlook:
    total: Estimate | None
    remaining: Estimate | None
    in_next: int
    next_reviews: int
    spot_checked: int
    spot_check_errors: int

    @classmethod
    def of(
        cls, ranking: Ranking, open_rows: np.ndarray, found: int, queue: Sample, spot_check: Sample
    ) -> "Outlook":
        remaining, in_next = errors_among(ranking, open_rows, queue, spot_check)
        return cls(
            total=None if remaining is None else remaining.plus(found),
            remaining=remaining,
            in_next=in_next,
            next_reviews=min(NEXT_REVIEWS, len(open_rows)),
            spot_checked=len(spot_check.rows) * spot_check.is_telling,
            spot_check_errors=int(spot_check.wrong.sum()) * spot_check.is_telling,
        )

    def total_sentence(self) -> str:
        if (total := self.total) is None:
            return _NO_ESTIMATE
        return f"About {counted(total.expected, 'label is', 'labels are')} wrong ({total.interval})."

    def scope_sentence(self) -> str:
        return ""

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
