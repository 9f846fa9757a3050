"""What `audit` returns."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rnf_core.base.checks import Check
from rnf_core.base.errors import InputError
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.summary import scope_sentence
from rnf_core.report.notebook import notebook_html

if TYPE_CHECKING:
    from rnf_core.audits.audit import Audit

SHOWN_ROWS = 20


class Summary(dict[str, Any]):
    """A shared cause or a rater, as `--json` gives it. Its keys are attributes too, as a check's are."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class AuditResult:
    """What `audit` found. In a notebook it shows its summary, curves and top suspects.

    Attributes
    ----------
    scores, removed, suggested, low, high : array
        As in the ranked table, but in the input's order, with NaN or False for unscored rows.
    probability, likely_error : array or None
        They are None for the paper's filters.
    estimated_errors, error_interval, count_scope
        The count of errors and its 90% interval, or None; and a sentence on what they cover.
    kind, method, gamma
        γ is a share of the scored rows.
    causes, raters, checks, warnings : list
        As `rnf audit --json` gives them.
    """

    def __init__(
        self, ranking: Ranking, cells: pd.DataFrame, save: "Callable[..., Audit] | None" = None
    ) -> None:
        self._ranking, self._cells, self._save = ranking, cells, save
        self.kind: str = ranking.label_type.kind
        self.method: str = ranking.method
        self.raters: Sequence[Summary] = [Summary(each) for each in ranking.raters]
        self.gamma: float = ranking.gamma
        self.scores: np.ndarray = ranking.column("score")
        self.removed: np.ndarray = ranking.removed
        self.suggested: np.ndarray = ranking.label_type.spelt(ranking.column("suggested"))
        self.low: np.ndarray = ranking.label_type.spelt(ranking.column("low"))
        self.high: np.ndarray = ranking.label_type.spelt(ranking.column("high"))
        self.probability: np.ndarray | None = ranking.probability
        self.likely_error: np.ndarray | None = ranking.likely_error
        self.estimated_errors: float | None = ranking.estimated_errors
        self.error_interval: Sequence[float] | None = ranking.error_interval
        self.count_scope: str = scope_sentence(ranking)
        self.causes: Sequence[Summary] = [Summary(cause.summary()) for cause in ranking.causes]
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
            raise InputError(
                "Only a result fresh from `audit` can be saved or cleaned, not a batch's check or a copy."
            )
        return self._save(name, workspace)

    def cleaned(self, unreviewed: str = "leave") -> pd.DataFrame:
        """X and y as one frame, as `Audit.cleaned` would give it. Nothing is kept in the workspace."""
        with tempfile.TemporaryDirectory() as scratch:
            return self.save("unsaved", workspace=scratch).cleaned(unreviewed)

    def __getstate__(self) -> dict[str, Any]:
        # A fitted filter is pickled with its pipeline, which should not carry a second copy of the data.
        return vars(self) | {"_save": None}

    def __repr__(self) -> str:
        rows = f"{self._ranking.count} of {self._ranking.scored} rows"
        return f"<AuditResult {self.method}: γ = {self.gamma:.3f} removes {rows}>"

    def _repr_html_(self) -> str:
        return notebook_html(self._ranking, self._cells)
