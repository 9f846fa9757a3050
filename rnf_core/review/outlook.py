"""How many labels are wrong and how many of those remain, with the sentences that say so."""

from dataclasses import dataclass, field

import numpy as np

from rnf_core.base.wording import counted
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.summary import Estimate, count_sentence, own_count, scope_sentence
from rnf_core.review.remaining import NEXT_REVIEWS, Verdicts, errors_among

_NEEDS_A_SPOT_CHECK = "Only a spot check can count the errors that the score cannot see."


@dataclass(frozen=True)
class Outlook:
    """An estimate is None where nothing can be said. Its sentence then says why."""

    total: Estimate | None
    remaining: Estimate | None
    in_next: int  # how many errors the next reviews should find
    next_reviews: int
    spot_checked: int  # answers in the random sample, once they are enough to count
    spot_check_errors: int
    ranking: Ranking = field(repr=False, compare=False)

    @classmethod
    def of(
        cls, ranking: Ranking, open_rows: np.ndarray, found: int, queue: Verdicts, spot_check: Verdicts
    ) -> "Outlook":
        """`open_rows` are the undecided ones in the queue's order, and `found` the errors among the rest."""
        remaining, in_next = errors_among(ranking, open_rows, queue, spot_check)
        total = remaining.plus(found)
        if not found and len(open_rows) == ranking.scored + len(ranking.unreadable):
            total = own_count(ranking) or total
        return cls(
            total=_if_informative(total),
            remaining=_if_informative(remaining),
            in_next=in_next,
            next_reviews=min(NEXT_REVIEWS, len(open_rows)),
            spot_checked=len(spot_check.rows) * spot_check.is_informative,
            spot_check_errors=int(spot_check.wrong.sum()) * spot_check.is_informative,
            ranking=ranking,
        )

    def total_sentence(self) -> str:
        return self._sentence(self.total, "label is wrong", "labels are wrong")

    def scope_sentence(self) -> str:
        """What the total covers. It belongs wherever that is stated."""
        if self.spot_checked or self.total is None or self.total.high is None or not self.next_reviews:
            return self.basis_sentence()
        return scope_sentence(self.ranking)

    def remaining_sentence(self) -> str:
        if not self.next_reviews:
            return "Every row is decided."
        return self._sentence(self.remaining, "error remains", "errors remain")

    def next_sentence(self) -> str:
        if self._has_no_count or not self.next_reviews:
            return ""
        reviews = "review" if self.next_reviews == 1 else f"{self.next_reviews} reviews"
        return f"The next {reviews} should find {f'about {self.in_next}' if self.in_next else 'few or none'}."

    def basis_sentence(self) -> str:
        """What the estimate rests on. It belongs wherever the remaining errors are stated."""
        if not self.next_reviews:
            return ""
        if not self.spot_checked:
            return "" if self.ranking.probability is None else _NEEDS_A_SPOT_CHECK
        checked = counted(self.spot_checked, "random row")
        return (
            f"A spot check found {self.spot_check_errors:,} wrong in {checked}, "
            "so this 90% interval covers errors of every size."
        )

    @property
    def _has_no_count(self) -> bool:
        return self.ranking.error_interval is None and not self.spot_checked and self.next_reviews > 0

    def _sentence(self, estimate: Estimate | None, one: str, several: str) -> str:
        said = "" if estimate is None else estimate.sentence(one, several)
        if self._has_no_count:
            return f"{count_sentence(self.ranking)} {said}".strip()
        return said or f"How many {several} is not known yet."


def _if_informative(estimate: Estimate) -> Estimate | None:
    """None for an estimate of "at least 0", which says nothing."""
    return None if estimate.high is None and not estimate.low else estimate
