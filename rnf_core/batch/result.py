"""What the gate found in a batch, whether that passes, and the result that `Audit.check` returns."""

from contextlib import suppress
from dataclasses import dataclass, replace
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rnf_core.base.mentions import with_row_names
from rnf_core.base.wording import counted
from rnf_core.explain.ranking import Ranking
from rnf_core.results import SHOWN_ROWS, AuditResult
from rnf_core.schema.row_names import RowNames

if TYPE_CHECKING:
    from rnf_core.batch.whole import WholeFault


@dataclass(frozen=True)
class Verdict:
    ranking: Ranking
    fault: "WholeFault | None"
    unlike: np.ndarray  # for each row of the batch
    obstacle: str  # why the batch cannot be judged, if it cannot
    wrong: int  # the flagged labels that are more than chance
    unusable_allowed: int
    sensitivity: str  # how large a single mistake must be to count

    @property
    def unusable(self) -> int:
        return len(self.ranking.rows) - self.ranking.scored

    @property
    def errors(self) -> int:
        return self.wrong + max(0, self.unusable - self.unusable_allowed)

    def passes(self, max_errors: int) -> bool:
        return not self.obstacle and self.fault is None and self.errors <= max_errors

    def findings(self, max_errors: int) -> list[str]:
        sentences = [f"It cannot be judged: {self.obstacle}"] if self.obstacle else []
        if self.fault is not None:
            sentences.append(f"It is off as a whole. {self.fault.message}")
        if not sentences:
            sentences = self._flagged()
            if unlike := int(self.unlike.sum()):
                sentences.append(f"{counted(unlike, 'row is', 'rows are')} unlike the reference.")
        if self.unusable:
            sentences.append(
                f"{counted(self.unusable, 'row has', 'rows have')} no label that can be checked, where the "
                f"reference's own share allows {self.unusable_allowed or 'none'}."
            )
        if max_errors:
            sentences.append(f"{counted(max_errors, 'error is', 'errors are')} allowed.")
        return [*sentences, self.sensitivity] if self.passes(max_errors) else sentences

    def _flagged(self) -> list[str]:
        sentences = [f"{counted(self.wrong, 'likely error')} in {counted(self.ranking.scored, 'row')}."]
        if weak := self.ranking.count - self.wrong:
            odd = counted(weak, "other label is", "other labels are")
            sentences.append(f"{odd} suspect, but no more than right ones are by chance among so many.")
        return sentences


@dataclass(frozen=True)
class BatchOrigin:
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
    """What `Audit.check` found. It is an `AuditResult`, and has these attributes too.

    Attributes
    ----------
    passed, message
        The verdict, and the sentences that explain it.
    off : str or None
        How the batch is off as a whole.
    unlike : array
        Whether each row is unlike the reference.
    """

    def __init__(
        self, verdict: Verdict, origin: BatchOrigin, cells: pd.DataFrame, names: RowNames, max_errors: int
    ) -> None:
        super().__init__(verdict.ranking, cells)
        self._verdict, self._names, self._max_errors = verdict, names, max_errors
        self.origin = origin
        self.off: str | None = None if verdict.fault is None else str(verdict.fault.kind)
        self.unlike: np.ndarray = verdict.unlike
        self.passed: bool = verdict.passes(max_errors)
        self.warnings = [self._named(warning) for warning in self.warnings]
        self.checks = [replace(check, message=self._named(check.message)) for check in self.checks]
        opening = f"The batch {'passes' if self.passed else 'fails'}."
        self.message: str = self._named(" ".join([opening, origin.sentence(), *verdict.findings(max_errors)]))

    def _named(self, text: str) -> str:
        with suppress(IndexError):  # a user's own cell reads like a mention, of a row that is not there
            return with_row_names(text, self._names.names)
        return text

    def summary(self) -> dict[str, Any]:
        """As `rnf check --json` prints it."""
        ranking, origin = self._ranking, self.origin
        shown = ["row", "label", "probability", "suggested", "low", "high", "reason"]
        suspects = ranking.table(self._cells.iloc[:, :0], ranking.suspects)[shown]
        suspects = suspects.assign(row_name=self._names.names(suspects["row"]))
        return {
            "passed": self.passed,
            "message": self.message,
            "column": origin.column,
            "reference": origin.reference,
            "sheet": origin.sheet,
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
        table = suspects.to_html(index=False, max_rows=SHOWN_ROWS) if len(suspects) else ""
        return f'<div class="tex2jax_ignore mathjax_ignore">{lines}{table}</div>'
