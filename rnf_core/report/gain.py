"""The answer to "Did cleaning help?", as it is stored and as it is told. `audits.gain` measures it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import pandas as pd

from rnf_core.base.treatment import Treatment
from rnf_core.base.wording import counted, percent
from rnf_core.review.decisions import Via, edits, standing
from rnf_core.store.saved import SavedAudit

QUESTION = "gain"
_COLUMNS = ["gamma", "error", "gain", "low", "high"]


class Arm(StrEnum):
    """What a model was trained on."""

    RAW = "raw"
    REVIEWED = "reviewed"
    DROPPED = "dropped"
    RANDOM = "random"
    CURVE = "curve"  # one of many other values of γ
    WEIGHTED = "weighted"
    CORRECTED = "corrected"
    SOFTENED = "softened"


TREATMENTS = {
    Arm.DROPPED: Treatment.REMOVE,
    Arm.WEIGHTED: Treatment.WEIGHT,
    Arm.CORRECTED: Treatment.CORRECT,
    Arm.SOFTENED: Treatment.SOFTEN,
}
GRADUAL = (Arm.WEIGHTED, Arm.CORRECTED, Arm.SOFTENED)  # each is tried on the top γ of the rows, up to all


class GainFinding(StrEnum):
    NONE = "no measurable gain"
    GAIN = "gain"
    HARM = "harm"
    LIKE_RANDOM = "no better than dropping at random"
    LIKE_GUESSING = "no better than guessing"


@dataclass(frozen=True, repr=False)
class Gain:
    """`gain` is the share by which the mean absolute error is below that of training on the raw labels.

    `low` and `high` are its paired 95% interval.
    """

    lines: pd.DataFrame

    @classmethod
    def of(cls, audit: SavedAudit) -> "Gain | None":
        """The last gain measured for the current scoring."""
        return None if (lines := audit.study(QUESTION)) is None else cls(lines)

    @property
    def table(self) -> pd.DataFrame:
        """A line for each way of training, where it differs from training on the raw labels."""
        is_partial = (self.lines["arm"] == Arm.CURVE) | (
            self.lines["arm"].isin(GRADUAL) & (self.lines["gamma"] < 1)
        )
        return self.lines[~is_partial].set_index("arm")[[*_COLUMNS, "finding"]]

    @property
    def curves(self) -> pd.DataFrame:
        """The gain from each `treatment` of the top γ of the rows."""
        gradual = self.lines[self.lines["arm"].isin(GRADUAL)]
        others = gradual[_COLUMNS].assign(treatment=gradual["arm"].map(TREATMENTS).astype("str"))
        return pd.concat([self.curve.assign(treatment=Treatment.REMOVE.value), others], ignore_index=True)

    @property
    def compares_treatments(self) -> bool:
        """A study of a filter, or from an earlier release, only drops rows."""
        return bool(self.lines["arm"].isin(GRADUAL).any())

    @property
    def treatment(self) -> Treatment:
        """The one that lowered the error most, or none if no gain could be measured."""
        return Treatment.NONE if self._best_arm is None else TREATMENTS[self._best_arm]

    @property
    def treatment_sentence(self) -> str:
        if self._best_arm is None:
            return f"No treatment lowered the test error measurably, so {Treatment.NONE.description}."
        gain = self.table.at[self._best_arm, "gain"]
        return (
            f"In the training table {self.treatment.description}. "
            f"That lowered the test error most, by {gain:.1%}."
        )

    @property
    def _best_arm(self) -> Arm | None:
        gains = self.table[self.table.index.isin(TREATMENTS) & (self.table["finding"] == GainFinding.GAIN)]
        return None if gains.empty else Arm(gains["gain"].idxmax())

    @property
    def curve(self) -> pd.DataFrame:
        """The gain from dropping each γ."""
        lines = self.lines[self.lines["arm"].isin([Arm.RAW, Arm.DROPPED, Arm.CURVE])]
        return lines[_COLUMNS].drop_duplicates("gamma").sort_values("gamma", ignore_index=True)

    @property
    def helped(self) -> bool:
        return bool((self._cleanings["finding"] == GainFinding.GAIN).any())

    @property
    def best(self) -> pd.Series | None:
        """The line of the cleaning that helped most, if any did."""
        gains = self._cleanings[self._cleanings["finding"] == GainFinding.GAIN]
        return None if gains.empty else gains.loc[gains["gain"].idxmax()]

    @property
    def headline(self) -> str:
        """The answer in a few words."""
        if (best := self.best) is not None:
            return f"{change(best['gain'])} test error"
        return (
            "Cleaning did harm"
            if (self._cleanings["finding"] == GainFinding.HARM).any()
            else "No measurable gain"
        )

    @property
    def verdict(self) -> str:
        if self._cleanings.empty:
            return "No measurable gain: no label was changed, and γ drops no row of the study."
        sentences = [self._sentence(Arm(arm), line) for arm, line in self._cleanings.iterrows()]
        return " ".join(sentences if self.helped else [f"{self.headline}.", *sentences])

    @property
    def method(self) -> str:
        tested = (
            f"trusted rows from {self._fact('test')}"
            if self._fact("test")
            else "held-out rows. Those were never filtered, so their own wrong labels stay in every error"
        )
        if by_cause := "by_cause" in self.lines and self._fact("by_cause"):
            tested += (
                f". The exception is {counted(by_cause, 'row')} of a shared cause: such a row is tested "
                "with its repair, or left out until it has one"
            )
        return (
            f"{self._fact('model')} was trained on {self._fact('trained'):,} rows and tested on "
            f"{self._fact('tested'):,} {tested}. Intervals are paired, at 95%."
        )

    def title(self, arm: str) -> str:
        gamma = percent(self._fact("audit_gamma"))
        return {
            Arm.RAW: "Raw labels",
            Arm.REVIEWED: "Reviewed labels",
            Arm.DROPPED: f"After dropping γ = {gamma}",
            Arm.RANDOM: "After dropping as many at random",
            Arm.WEIGHTED: "Weighted by the chance of being right",
            Arm.CORRECTED: "Corrected by the chance of being wrong",
            Arm.SOFTENED: "Corrected, and all moved to their predictions",
        }[Arm(arm)]

    def outdated(self, audit: SavedAudit) -> str:
        """A sentence if γ or the decisions have changed since, and else nothing."""
        changes = {
            "γ has moved": audit.ranking.gamma != self._fact("audit_gamma"),
            "the decisions have changed": fingerprint(audit.outcomes()) != self._fact("decisions"),
        }
        changed = " and ".join(change for change, happened in changes.items() if happened)
        return f"Since this was measured, {changed}." if changed else ""

    @property
    def _cleanings(self) -> pd.DataFrame:
        """The review, dropping γ, and another treatment if that is the best."""
        others = [arm for arm in GRADUAL if arm is not self._best_arm]
        return self.table.drop([Arm.RAW, Arm.RANDOM, *others], errors="ignore")

    def _fact(self, name: str) -> Any:
        return self.lines[name].iloc[0]

    def _sentence(self, arm: Arm, line: pd.Series) -> str:
        what = {
            Arm.REVIEWED: "The review",
            Arm.DROPPED: f"Dropping γ = {percent(self._fact('audit_gamma'))}",
            Arm.WEIGHTED: "Weighting the rows",
            Arm.CORRECTED: "Correcting the labels",
            Arm.SOFTENED: "Softening the labels",
        }[arm]
        lower = f"by {line['gain']:.1%} ({line['low']:.1%} to {line['high']:.1%})"
        return {
            GainFinding.GAIN: f"{what} lowered the test error {lower}.",
            GainFinding.HARM: f"{what} raised the test error by {-line['gain']:.1%} "
            f"({-line['high']:.1%} to {-line['low']:.1%}).",
            GainFinding.NONE: f"{what} changed the test error by no more than chance would "
            f"({change(line['high'])} to {change(line['low'])}).",
            GainFinding.LIKE_RANDOM: f"{what} did no better than dropping as many rows at random.",
            GainFinding.LIKE_GUESSING: f"{what} left a model that is no better than a constant guess.",
        }[GainFinding(line["finding"])]

    def __repr__(self) -> str:
        return f"{self.verdict}\n{self.table.round(4)}\n{self.method}"


def change(gain: float) -> str:
    """A gain as a change in the error, such as −12.0%."""
    return f"{-gain:+z.1%}".replace("-", "−")


def decided_by_cause(log: pd.DataFrame) -> pd.Series:
    """The rows that were decided together with their shared cause."""
    verdicts = standing(log)
    return verdicts.loc[verdicts["via"] == Via.CAUSE, "row"]


def fingerprint(outcomes: pd.DataFrame) -> str:
    return str(pd.util.hash_pandas_object(edits(outcomes)["value"].astype(float)).sum())
