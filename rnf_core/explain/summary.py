"""A ranking's count of errors and what it covers, in the sentences that every front end uses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rnf_core.base.wording import counted, percent, shown
from rnf_core.explain.ranking import Ranking

_BLIND = "The features cannot see most errors in these labels, so no count is given."


@dataclass(frozen=True)
class Estimate:
    """A count and its 90% interval. Where nothing limits it from above, only `low` is shown."""

    expected: int
    low: int
    high: int | None

    @classmethod
    def of(cls, expected: float, low: float, high: float | None) -> "Estimate":
        upper = None if high is None else round(max(high, expected))
        return cls(round(expected), round(min(low, expected)), upper)

    def plus(self, known: int) -> "Estimate":
        upper = None if self.high is None else self.high + known
        return Estimate(self.expected + known, self.low + known, upper)

    @property
    def figure(self) -> str:
        return f"≥ {self.low:,}" if self.high is None else f"≈ {self.expected:,}"

    def sentence(self, one: str, several: str) -> str:
        """The words follow the number, as "error remains" and "errors remain" do."""
        if self.high is None:
            return f"At least {counted(self.low, one, several)}."
        return f"About {counted(self.expected, one, several)} ({self.low:,} to {self.high:,})."


def own_count(ranking: Ranking) -> Estimate | None:
    """The score's estimate, before any verdict."""
    if ranking.estimated_errors is None or ranking.error_interval is None:
        return None
    return Estimate.of(ranking.estimated_errors, *ranking.error_interval)


def count_sentence(ranking: Ranking) -> str:
    if (count := own_count(ranking)) is not None:
        return count.sentence("label is wrong", "labels are wrong")
    if ranking.probability is None:
        return "With this method, only a spot check can estimate how many labels are wrong."
    return _BLIND


def scope_sentence(ranking: Ranking) -> str:
    """What the score's own count covers. It belongs wherever that is given."""
    if ranking.error_interval is None:
        return ""
    if ranking.label_type.is_class:
        return (
            "That is what the features can see. Where two classes look alike, only a spot check can "
            "tell a wrong label from a hard case."
        )
    reach = float(np.nanmedian(ranking.column("high") - ranking.column("low"))) / 2
    unseen = f"errors under about {shown(float(f'{reach:.2g}'))}" if reach else "small errors"
    unseen = "slips to a nearby grade" if ranking.label_type.values else unseen
    return (
        "That is what the features can see, and the 90% interval allows for errors that happen to fit their "
        f"row. Only a spot check can count {unseen}, or errors that the features share."
    )


def headline(ranking: Ranking) -> list[str]:
    """For the command line and a notebook. The answer comes first."""
    totals = ranking.totals
    scored = f"Scored {totals.scored:,} of {counted(totals.rows, 'row')} with {ranking.method}."
    if (scale := ranking.label_type).values:
        scored += f" The label is {scale.description}."
    flagged = f"{counted(totals.suspects, 'label is', 'labels are')} flagged."
    gamma = (
        f"γ = {percent(ranking.gamma)}: drop {counted(totals.removed, 'row')} for training. "
        "That is not a count of wrong labels."
    )
    if ranking.probability is None:
        return [scored, gamma]
    return [f"{count_sentence(ranking)} {scope_sentence(ranking)}".strip(), f"{flagged} {scored}", gamma]


def rater_line(rater: Mapping[str, Any]) -> str:
    figures = [
        f"{name} {rater[name]:{form}}"
        for name, form in (("bias", "+.3g"), ("reliability", ".2f"))
        if rater[name] is not None
    ]
    return f"Rater {rater['name']!r}: {', '.join([counted(rater['labels'], 'label'), *figures])}."
