"""Everything one scoring found, row by row. The dashboard, the exports and the Python result read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.checks import Check, CheckName
from rnf_core.detect.causes.cause import Cause
from rnf_core.detect.contract import LIKELY
from rnf_core.detect.selection import check_gamma, curve_frame, noise_levels
from rnf_core.explain.reasons import WITHIN_RANGE, plain_class_reason, plain_reason
from rnf_core.io.table import unique_names
from rnf_core.schema.label_types import NUMBER, LabelType

CHANCE = "chance of grade"  # with its place on the scale, it names a column of `Ranking.rows`
LIKELY_CLASS, CLASS_CHANCE = "likely class", "chance of class"  # and with a place from 0, the likeliest first
WHOLE_PLACE, STANDS_FOR = "place in the whole", "stands for"  # columns of a ranking that has a `whole`
RANKED_COLUMNS = (
    "rank",
    "row",
    "label",
    "score",
    "removed",
    "suggested",
    "low",
    "high",
    "direction",
    "probability",
    "likely_error",
    "reason",
    "shared_cause",
)


@dataclass(frozen=True)
class Whole:
    """The counts of all the data. For a folder that is too large for memory, a ranking holds only the top
    suspects and every `step`-th row of the whole ranking."""

    rows: int
    scored: int
    suspects: int
    removed: int
    errors: float
    label_mean: float
    step: int = 1
    digest: str = ""  # of the folder's files


@dataclass(frozen=True)
class Ranking:
    """`rows` is in the input's order, with the columns place (from 0), label, score, noise, suggested,
    low, high, too_high, error_kind, remark, cells and, for a calibrated method, probability. For numbers,
    `expected` is the prediction before any rounding or repair. Where a shared cause flags rows, by_cause
    marks those with no other fault. `certain` marks errors that need no model.

    Unscored rows have a NaN score, and the last places. `count` is how many of the first places γ removes.
    What people see is the `listing`, which differs in that cells which are no labels lead it."""

    rows: pd.DataFrame
    method: str
    count: int
    checks: Sequence[Check]
    notes: Sequence[str]
    error_interval: Sequence[float] | None = None
    learnt_rows: Sequence[int] = ()  # rows whose verdict this scoring was told
    causes: Sequence[Cause] = ()  # largest first
    label_type: LabelType = NUMBER
    raters: Sequence[Mapping[str, Any]] = ()  # of a panel, the least reliable first
    whole: Whole | None = None  # at the γ that the method chose

    def column(self, name: str) -> np.ndarray:
        return self.rows[name].to_numpy()

    @cached_property
    def order(self) -> np.ndarray:
        order = np.empty(len(self.rows), dtype=int)
        order[self.column("place")] = np.arange(len(order))
        return order

    @cached_property
    def scored(self) -> int:
        return int(self.rows["score"].count())

    @cached_property
    def totals(self) -> Whole:
        """What to tell the user. The other counts are those of the rows that are held."""
        if self.whole is not None:
            return replace(self.whole, removed=int(self.column(WHOLE_PLACE)[self.order[self.count]]))
        errors = 0.0 if self.probability is None else float(np.nansum(self.probability))
        mean = float(self.rows["label"][self.rows["score"].notna()].mean())
        return Whole(len(self.rows), self.scored, self.suspects, self.count, errors, mean)

    @property
    def stands_for(self) -> np.ndarray:
        """How many rows of all the data each one represents."""
        return np.ones(len(self.rows), dtype=int) if self.whole is None else self.column(STANDS_FOR)

    @property
    def is_sampled(self) -> np.ndarray:
        """The rows that together are typical of all the data."""
        if self.whole is None:
            return np.ones(len(self.rows), dtype=bool)
        return self.column(WHOLE_PLACE) % self.whole.step == 0

    def sampled(self) -> "Ranking":
        """With only those rows scored, so that its curves and shares are those of all the data."""
        if self.whole is None:
            return self
        is_kept, step = self.is_sampled & (self.column("place") < self.scored), self.whole.step
        rows = self.rows.assign(
            place=np.argsort(np.lexsort((self.column("place"), ~is_kept))),
            certain=False,
            **{name: self.rows[name].where(is_kept) for name in ("score", "probability")},
        )
        interval = self.error_interval and [end / step for end in self.error_interval]
        count = min(round(self.totals.removed / step), int(is_kept.sum()) - 1)
        return replace(self, rows=rows, count=count, error_interval=interval, whole=None)

    @property
    def gamma(self) -> float:
        return self.count / self.scored if self.whole is None else self.totals.removed / self.whole.scored

    @property
    def removed(self) -> np.ndarray:
        return self.column("place") < self.count

    @property
    def probability(self) -> np.ndarray | None:
        return self.column("probability") if "probability" in self.rows else None

    @cached_property
    def likely_error(self) -> np.ndarray | None:
        return None if self.probability is None else self.probability >= LIKELY

    @cached_property
    def estimated_errors(self) -> float | None:
        """None for a method with no probabilities, and where the features cannot see errors."""
        if self.probability is None or self.error_interval is None:
            return None
        return self.totals.errors

    @cached_property
    def unreadable(self) -> np.ndarray:
        """The unscored rows whose cell is filled with something that is no label."""
        unscored = self.order[self.scored :]
        return unscored[self.certain[unscored]]

    @cached_property
    def suspect_rows(self) -> np.ndarray:
        """The rows that deserve a look, worst first."""
        scored = self.order[: self.scored]
        top = self.count if self.likely_error is None else int(self.likely_error[scored].sum())
        return np.r_[self.unreadable, scored[:top], scored[top:][self.certain[scored[top:]]]]

    @cached_property
    def flagged(self) -> int | None:
        return None if self.likely_error is None else int(self.likely_error.sum())

    @property
    def suspects(self) -> int:
        return len(self.suspect_rows)

    @cached_property
    def listing(self) -> np.ndarray:
        """Every row as it is shown: the suspects, the other scored rows, and then those with no label."""
        return np.r_[self.suspect_rows, self.order[~np.isin(self.order, self.suspect_rows, kind="table")]]

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each row's position in the listing, from 1."""
        ranks = np.empty(len(self.rows), dtype=int)
        ranks[self.listing] = np.arange(1, len(ranks) + 1)
        return ranks

    @property
    def certain(self) -> np.ndarray:
        return self._marks("certain")

    @property
    def by_cause(self) -> np.ndarray:
        """Whether each row is flagged for its shared cause alone, and looks right once that is corrected."""
        return self._marks("by_cause")

    def other_cells(self, rows: Sequence[int] | np.ndarray) -> list[str]:
        """For each row, the cells beside the label that its suggestion changes, as text, or nothing."""
        return self.rows["cells"].iloc[rows].tolist() if "cells" in self.rows else [""] * len(rows)

    def grade_chances(self, row: int) -> list[float]:
        """The chance of each grade as this row's right label, where the scoring gave them."""
        return [float(self.rows.at[row, name]) for name in self.rows if name.startswith(CHANCE)]

    def class_chances(self, row: int) -> list[tuple[float, float]]:
        """This row's likeliest classes, each with its chance, where the scoring gave them."""
        classes, chances = (
            [float(self.rows.at[row, name]) for name in self.rows if name.startswith(start)]
            for start in (LIKELY_CLASS, CLASS_CHANCE)
        )
        return [pair for pair in zip(classes, chances, strict=True) if not np.isnan(pair[0])]

    def _marks(self, name: str) -> np.ndarray:
        return self.column(name) if name in self.rows else np.zeros(len(self.rows), dtype=bool)

    @property
    def single_suspects(self) -> np.ndarray:
        """The suspects with a fault of their own, worst first. Some may share a cause as well."""
        return self.suspect_rows[~self.by_cause[self.suspect_rows]]

    def shared_causes(self, rows: np.ndarray) -> np.ndarray:
        """Each row's cause id, or "". In two causes, a row takes the certain one, and then the smaller."""
        ids = np.full(len(rows), "", dtype=object)
        for cause in sorted(self.causes, key=lambda cause: not cause.is_question):
            ids[np.isin(rows, cause.rows)] = cause.id
        return ids

    @cached_property
    def curve(self) -> pd.DataFrame:
        return curve_frame(noise_levels(self.column("noise")[self.order[: self.scored]]))

    @property
    def warnings(self) -> list[str]:
        """Weak features come first, since they bear on all the rest."""
        doubts = [check for check in self.checks if check.status == "warning"]
        first = [check.message for check in doubts if check.name == CheckName.PREDICTABILITY]
        return [*first, *self.notes, *(check.message for check in doubts if check.message not in first)]

    def count_at(self, gamma: float) -> int:
        check_gamma(gamma)
        if self.whole is None:
            return min(round(gamma * self.scored), self.scored - 1)
        return min(int(np.sum(self.column(WHOLE_PLACE) < round(gamma * self.whole.scored))), self.scored - 1)

    def at(self, gamma: float | None) -> "Ranking":
        """The same ranking cut at another γ."""
        return self if gamma is None else replace(self, count=self.count_at(gamma))

    def reasons(self, rows: np.ndarray) -> list[str]:
        part = self.rows.iloc[rows]
        columns = (part[name].tolist() for name in ("remark", "label", "suggested", "low", "high"))
        reason = partial(plain_reason, show=self.label_type.show)
        if self.label_type.is_class:
            reason = partial(plain_class_reason, label_type=self.label_type)
        return [remark or reason(*values) for remark, *values in zip(*columns, strict=True)]

    def directions(self, rows: np.ndarray) -> list[str]:
        """What to say beside each reason: too high, too low, or nothing for a label inside its range."""
        part = self.rows.iloc[rows]
        is_outside = (part["label"] < part["low"]) | (part["label"] > part["high"])
        # An angle can be in a range that passes the end of the circle.
        is_outside &= part["remark"] != WITHIN_RANGE
        return np.where(is_outside, np.where(part["too_high"], "too high", "too low"), "").tolist()

    def table(self, cells: pd.DataFrame, top: int | None = None) -> pd.DataFrame:
        """The ranked table, under the index of `cells`."""
        return self.table_of(self.listing[:top], cells)

    def table_of(self, order: np.ndarray, cells: pd.DataFrame) -> pd.DataFrame:
        rows = self.rows.iloc[order].reset_index(drop=True)
        direction = pd.Series(np.where(rows["too_high"], "too high", "too low"))
        direction = direction.where(rows["score"].notna() & (not self.label_type.is_class))
        rows = rows.assign(
            rank=np.arange(1, len(order) + 1),
            row=order,
            removed=rows["place"] < self.count,
            direction=direction,
            reason=self.reasons(order),
            shared_cause=pd.array(self.shared_causes(order), dtype="str"),
        )
        if self.label_type.words:
            for name in ("label", "suggested", "low", "high"):
                rows[name] = pd.array(self.label_type.spelt(rows[name].to_numpy()), dtype="str")
        if self.likely_error is not None:
            rows["likely_error"] = self.likely_error[order]
        names = list(cells.columns)
        if len(set(names)) < len(names) or not set(names).isdisjoint(RANKED_COLUMNS):
            names = unique_names([f"{n}_input" if n in RANKED_COLUMNS else n for n in names], RANKED_COLUMNS)
        own = cells.iloc[order].set_axis(names, axis=1).reset_index(drop=True)
        ours = rows[[name for name in RANKED_COLUMNS if name in rows]]
        return pd.concat([ours, own], axis=1).set_axis(cells.index[order])

    def summary(self) -> dict[str, Any]:
        totals, has_no_mean = self.totals, self.label_type.is_class and self.label_type.words
        summary = {
            "rows": totals.rows,
            "scored": totals.scored,
            "kind": self.label_type.kind,
            "method": self.method,
            "gamma": self.gamma,
            "removed": totals.removed,
            "label_mean": None if has_no_mean else totals.label_mean,
        }
        if self.probability is not None:
            summary |= {
                "estimated_errors": self.estimated_errors,
                "error_interval": None if self.error_interval is None else list(self.error_interval),
                "likely_errors": totals.suspects,
            }
        checks = [{"name": c.name, "status": c.status, "message": c.message} for c in self.checks]
        causes = [cause.summary() for cause in self.causes]
        return summary | {
            "causes": causes,
            "raters": list(self.raters),
            "checks": checks,
            "warnings": self.warnings,
        }
