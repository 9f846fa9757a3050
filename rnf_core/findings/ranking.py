"""Everything one scoring found, row by row. The dashboard, the exports and the Python result read it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.findings.causes.cause import Cause
from rnf_core.findings.checks import Check
from rnf_core.findings.reasons import plain_reason
from rnf_core.read.table import unique_names
from rnf_core.score.contract import LIKELY
from rnf_core.score.selection import check_gamma, curve_frame, noise_levels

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
class Ranking:
    """`rows` is in the input's order, with the columns place (from 0), label, score, noise, suggested,
    low, high, too_high, slip, remark and, for a calibrated method, probability. Where a shared cause
    flags rows, by_cause marks those with no other fault. Unscored rows have a NaN score and come last.
    `count` is how many of the top rows γ removes."""

    rows: pd.DataFrame
    method: str
    count: int
    checks: Sequence[Check]
    notes: Sequence[str]
    error_interval: Sequence[float] | None = None
    learnt_rows: Sequence[int] = ()  # rows whose verdict this scoring was told
    causes: Sequence[Cause] = ()  # largest first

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

    @property
    def gamma(self) -> float:
        return self.count / self.scored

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
        return None if self.probability is None else float(np.nansum(self.probability))

    @cached_property
    def flagged(self) -> int | None:
        return None if self.likely_error is None else int(self.likely_error.sum())

    @property
    def suspects(self) -> int:
        """How many of the top rows deserve a look."""
        return self.count if self.flagged is None else self.flagged

    @property
    def by_cause(self) -> np.ndarray:
        """Whether each row is flagged for its shared cause alone, and looks right once that is mended."""
        return self.column("by_cause") if "by_cause" in self.rows else np.zeros(len(self.rows), dtype=bool)

    @property
    def single_suspects(self) -> np.ndarray:
        """The suspects with a fault of their own, worst first. Some may share a cause as well."""
        suspects = self.order[: self.suspects]
        return suspects[~self.by_cause[suspects]]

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
        return [*self.notes, *(check.message for check in self.checks if check.status == "warning")]

    def count_at(self, gamma: float) -> int:
        check_gamma(gamma)
        return min(round(gamma * self.scored), self.scored - 1)

    def at(self, gamma: float | None) -> "Ranking":
        """The same ranking cut at another γ."""
        return self if gamma is None else replace(self, count=self.count_at(gamma))

    def reasons(self, rows: np.ndarray) -> list[str]:
        part = self.rows.iloc[rows]
        columns = (part[name].tolist() for name in ("remark", "label", "suggested", "low", "high"))
        return [remark or plain_reason(*values) for remark, *values in zip(*columns, strict=True)]

    def table(self, cells: pd.DataFrame, top: int | None = None) -> pd.DataFrame:
        """The ranked table, under the index of `cells`."""
        order = self.order[:top]
        rows = self.rows.iloc[order].reset_index(drop=True)
        direction = pd.Series(np.where(rows["too_high"], "too high", "too low")).where(rows["score"].notna())
        rows = rows.assign(
            rank=rows["place"] + 1,
            row=order,
            removed=rows["place"] < self.count,
            direction=direction,
            reason=self.reasons(order),
            shared_cause=pd.array(self.shared_causes(order), dtype="str"),
        )
        if self.likely_error is not None:
            rows["likely_error"] = self.likely_error[order]
        names = list(cells.columns)
        if len(set(names)) < len(names) or not set(names).isdisjoint(RANKED_COLUMNS):
            names = unique_names([f"{n}_input" if n in RANKED_COLUMNS else n for n in names], RANKED_COLUMNS)
        own = cells.iloc[order].set_axis(names, axis=1).reset_index(drop=True)
        ours = rows[[name for name in RANKED_COLUMNS if name in rows]]
        return pd.concat([ours, own], axis=1).set_axis(cells.index[order])

    def summary(self) -> dict[str, Any]:
        summary = {
            "rows": len(self.rows),
            "scored": self.scored,
            "method": self.method,
            "gamma": self.gamma,
            "removed": self.count,
            "label_mean": float(self.rows["label"][self.rows["score"].notna()].mean()),
        }
        if self.error_interval is not None:
            summary |= {
                "estimated_errors": self.estimated_errors,
                "error_interval": list(self.error_interval),
                "likely_errors": self.suspects,
            }
        checks = [{"name": c.name, "status": c.status, "message": c.message} for c in self.checks]
        causes = [cause.summary() for cause in self.causes]
        return summary | {"causes": causes, "checks": checks, "warnings": self.warnings}
