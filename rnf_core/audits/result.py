"""What `audit` and `Audit.check` return."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.data.row_names import RowNames
from rnf_core.findings.batch.verdict import Verdict
from rnf_core.findings.checks import Check
from rnf_core.findings.mentions import with_row_names
from rnf_core.findings.ranking import Ranking
from rnf_core.findings.summary import scope_sentence
from rnf_core.report.notebook import notebook_html

if TYPE_CHECKING:
    from rnf_core.audits.audit import Audit

_SHOWN_ROWS = 20


class CauseSummary(dict[str, Any]):
    """A shared cause as `--json` gives it. Its keys are attributes too, as a check's are."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class AuditResult:
    """What `audit` found. Arrays are in the input's order, with NaN or False for unscored rows."""

    def __init__(
        self, ranking: Ranking, cells: pd.DataFrame, save: "Callable[..., Audit] | None" = None
    ) -> None:
        self._ranking, self._cells, self._save = ranking, cells, save
        self.method: str = ranking.method
        self.gamma: float = ranking.gamma
        self.scores: np.ndarray = ranking.column("score")
        self.removed: np.ndarray = ranking.removed
        self.suggested: np.ndarray = ranking.column("suggested")
        self.low: np.ndarray = ranking.column("low")
        self.high: np.ndarray = ranking.column("high")
        self.probability: np.ndarray | None = ranking.probability
        self.likely_error: np.ndarray | None = ranking.likely_error
        self.estimated_errors: float | None = ranking.estimated_errors
        self.error_interval: Sequence[float] | None = ranking.error_interval
        self.count_scope: str = scope_sentence(ranking)
        self.causes: Sequence[CauseSummary] = [CauseSummary(cause.summary()) for cause in ranking.causes]
        self.checks: Sequence[Check] = ranking.checks
        self.warnings: Sequence[str] = ranking.warnings

    @property
    def curve(self) -> pd.DataFrame:
        """One line for each possible cut: gamma, sample_size, noise_level, objective."""
        return self._ranking.curve.copy()

    def to_frame(self) -> pd.DataFrame:
        """The ranked table, most suspect first, under the input's index."""
        return self._ranking.table(self._cells)

    def save(self, name: str, *, workspace: str | Path | None = None) -> "Audit":
        """Keep it in the workspace, where the dashboard can review it. A name that is taken is refused."""
        if self._save is None:
            raise InputError("Only a result fresh from `audit` can be saved, not a batch's check or a copy.")
        return self._save(name, workspace)

    def __getstate__(self) -> dict[str, Any]:
        # A fitted filter is pickled with its pipeline, which should not carry a second copy of the data.
        return vars(self) | {"_save": None}

    def __repr__(self) -> str:
        rows = f"{self._ranking.count} of {self._ranking.scored} rows"
        return f"<AuditResult {self.method}: γ = {self.gamma:.3f} removes {rows}>"

    def _repr_html_(self) -> str:
        return notebook_html(self._ranking, self._cells)


@dataclass(frozen=True)
class Subject:
    """What a verdict is about. `decimal` is the mark of the batch's own labels."""

    column: str
    reference: str
    file: str | None
    sheet: str | None
    decimal: str

    def sentence(self) -> str:
        place = (f" of {self.file}" if self.file else "") + (f", sheet {self.sheet!r}," if self.sheet else "")
        return f"The column {self.column!r}{place} was checked against the audit {self.reference!r}."


class BatchResult(AuditResult):
    """What `Audit.check` found. `off` says how the batch is off as a whole, or is None."""

    def __init__(
        self, verdict: Verdict, subject: Subject, cells: pd.DataFrame, names: RowNames, max_errors: int
    ) -> None:
        super().__init__(verdict.ranking, cells)
        self._verdict, self._names, self._max_errors = verdict, names, max_errors
        self.subject = subject
        self.off: str | None = None if verdict.fault is None else str(verdict.fault.kind)
        self.unlike: np.ndarray = verdict.unlike
        self.passed: bool = verdict.passes(max_errors)
        self.warnings = [self._named(warning) for warning in self.warnings]
        self.checks = [replace(check, message=self._named(check.message)) for check in self.checks]
        opening = f"The batch {'passes' if self.passed else 'fails'}."
        self.message: str = self._named(
            " ".join([opening, subject.sentence(), *verdict.findings(max_errors)])
        )

    def _named(self, text: str) -> str:
        with suppress(IndexError):  # a user's own cell reads like a mention, of a row that is not there
            return with_row_names(text, self._names.names)
        return text

    def summary(self) -> dict[str, Any]:
        """As `rnf check --json` prints it."""
        ranking, subject = self._ranking, self.subject
        shown = ["row", "label", "probability", "suggested", "low", "high", "reason"]
        suspects = ranking.table(self._cells.iloc[:, :0], ranking.suspects)[shown]
        suspects = suspects.assign(row_name=self._names.names(suspects["row"]))
        return {
            "passed": self.passed,
            "message": self.message,
            "column": subject.column,
            "reference": subject.reference,
            "sheet": subject.sheet,
            "judged": not self._verdict.obstacle,
            "off": self.off,
            "errors": self._verdict.errors,
            "max_errors": self._max_errors,
            **ranking.summary(),
            "checks": [{"name": c.name, "status": c.status, "message": c.message} for c in self.checks],
            "warnings": self.warnings,
            "suspects": suspects.astype(object).where(suspects.notna(), None).to_dict("records"),
            "unlike": np.flatnonzero(self.unlike).tolist(),
        }

    def __repr__(self) -> str:
        return f"<AuditResult: {self.message}>"

    def _repr_html_(self) -> str:
        suspects = pd.DataFrame(self.summary()["suspects"])
        lines = "".join(f"<p>{escape(line)}</p>" for line in (self.message, *self.warnings))
        table = suspects.to_html(index=False, max_rows=_SHOWN_ROWS) if len(suspects) else ""
        return f'<div class="tex2jax_ignore mathjax_ignore">{lines}{table}</div>'
