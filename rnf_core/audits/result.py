"""What `audit` and `Audit.check` return."""

from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.base.wording import counted
from rnf_core.findings.checks import Check
from rnf_core.findings.ranking import Ranking
from rnf_core.report.notebook import notebook_html

if TYPE_CHECKING:
    from rnf_core.audits.audit import Audit
    from rnf_core.findings.batch.gate import Verdict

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


class BatchResult(AuditResult):
    """What `Audit.check` found. `off` says how the batch is off as a whole, or is None."""

    def __init__(self, verdict: "Verdict", cells: pd.DataFrame, max_errors: int) -> None:
        super().__init__(verdict.ranking, cells)
        self._fault, self._max_errors = verdict.fault, max_errors
        self.off: str | None = None if verdict.fault is None else str(verdict.fault.kind)
        self.unlike: np.ndarray = verdict.unlike
        self.passed: bool = verdict.fault is None and verdict.ranking.suspects <= max_errors

    @property
    def message(self) -> str:
        """The verdict, in a sentence or two."""
        ranking = self._ranking
        text = f"{counted(ranking.suspects, 'likely error')} in {counted(ranking.scored, 'row')}"
        text += f", with {self._max_errors:,} allowed." if self._max_errors else "."
        if self._fault is not None:
            text = f"It is off as a whole. {self._fault.message}"
        if unlike := int(self.unlike.sum()):
            text += f" {counted(unlike, 'row is', 'rows are')} unlike the reference."
        if unscored := len(ranking.rows) - ranking.scored:
            text += f" {counted(unscored, 'row')} could not be checked."
        return f"The batch {'passes' if self.passed else 'fails'}. {text}"

    def summary(self) -> dict[str, Any]:
        """As `rnf check --json` prints it."""
        ranking = self._ranking
        suspects = ranking.table(self._cells.iloc[:, :0], ranking.suspects)
        shown = ["row", "label", "probability", "suggested", "low", "high", "reason"]
        return {
            "passed": self.passed,
            "message": self.message,
            "off": self.off,
            "max_errors": self._max_errors,
            **ranking.summary(),
            "suspects": suspects[shown].to_dict("records"),
            "unlike": np.flatnonzero(self.unlike).tolist(),
        }

    def __repr__(self) -> str:
        return f"<AuditResult: {self.message}>"

    def _repr_html_(self) -> str:
        suspects = pd.DataFrame(self.summary()["suspects"])
        lines = "".join(f"<p>{escape(line)}</p>" for line in (self.message, *self.warnings))
        table = suspects.to_html(index=False, max_rows=_SHOWN_ROWS) if len(suspects) else ""
        return f'<div class="tex2jax_ignore mathjax_ignore">{lines}{table}</div>'
