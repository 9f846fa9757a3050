"""The cleaned file: the decisions, and the user's choice for suspects that nobody reviewed."""

import gzip
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath, PurePosixPath

import numpy as np
import pandas as pd

from rnf_core.base.errors import listed
from rnf_core.data.frames import FRAME
from rnf_core.export.changes import Caveat, Changes
from rnf_core.export.choices import Unreviewed
from rnf_core.export.frame import cleaned_frame, frame_file
from rnf_core.export.naming import check_name
from rnf_core.export.patch import REWRITTEN_AS, caveats, patched
from rnf_core.export.row_names import row_places
from rnf_core.export.tables import table_format
from rnf_core.findings.ranking import Ranking
from rnf_core.findings.slips import SlipKind
from rnf_core.read.archive import gunzip, is_gzip
from rnf_core.review.decisions import Action, cause_answers
from rnf_core.store.saved import SavedAudit

_LISTED_ROWS = 20
_UNTOLD = "This method removes right labels too, so some may be overwritten. auto tells them apart."
_UNDECIDED_WEIGHT = 0.5  # people looked and could not tell, whatever the score says


@dataclass(frozen=True)
class Cleaning:
    changes: Changes
    disputed: list[int]
    notes: Sequence[str] = ()  # which rows were left as they were, and why

    def summary(self) -> str:
        changed, removed = len(self.changes.corrections), len(self.changes.dropped)
        fate = "marked as removed" if self.changes.mark else "removed"
        return " ".join([f"Labels changed: {changed:,}. Rows {fate}: {removed:,}.", *self.notes])


def plan_cleaning(
    audit: SavedAudit, unreviewed: Unreviewed = Unreviewed.LEAVE, *, mark: bool = False
) -> Cleaning:
    """Unsure and disputed rows are always left. Leaving the unreviewed too needs no ranking."""
    outcomes, labels = audit.outcomes(), audit.labels
    rows = {action: outcomes.index[outcomes["action"] == action] for action in Action}
    corrections = outcomes.loc[rows[Action.CORRECT], "value"].to_dict()
    dropped, weights = set(rows[Action.REMOVE].tolist()), None
    notes: list[str] = []
    left = {"Disputed, so left as they were until settled": rows[Action.DISPUTED]}
    if unreviewed is not Unreviewed.LEAVE:
        ranking = audit.ranking
        real = _rows_called_real(audit, ranking)
        spared = outcomes.index.union(real)
    if unreviewed is Unreviewed.DROP:
        dropped |= set(np.setdiff1d(ranking.order[: ranking.count], spared).tolist())
    elif unreviewed is Unreviewed.SUGGEST:
        suspects = ranking.rows.iloc[np.setdiff1d(ranking.order[: ranking.suspects], spared)]
        is_odd = suspects["slip"] == SlipKind.ODD_FEATURE
        # The filters, and audits of format 1, cannot say which suggestions are sure.
        can_tell = "earned" in suspects and ranking.probability is not None
        is_earned = ~is_odd & (suspects["earned"].eq(True) if can_tell else True)
        notes += [_UNTOLD] * (ranking.probability is None)
        corrections |= suspects.loc[is_earned, "suggested"].to_dict()
        left["Left, because another cell may be the mistake"] = suspects.index[is_odd]
        left["Left for a person, because the label may be right"] = suspects.index[~is_odd & ~is_earned]
    elif unreviewed is Unreviewed.WEIGHT:
        weights = (1.0 - (ranking.removed if ranking.probability is None else ranking.probability)).round(3)
        weights[rows[Action.KEEP].union(real)] = 1
        weights[rows[Action.UNSURE].union(rows[Action.DISPUTED])] = _UNDECIDED_WEIGHT
        weights[np.isnan(labels)] = 0
        weights[rows[Action.CORRECT]] = 1
    corrections = {int(row): value for row, value in corrections.items() if value != labels[row]}
    changes = Changes(
        audit.origin.label, audit.encoding.decimal, corrections, frozenset(dropped), weights, mark
    )
    notes += [f"{why}: {_listed_rows(audit, these)}." for why, these in left.items() if len(these)]
    return Cleaning(changes, rows[Action.DISPUTED].tolist(), notes)


def _listed_rows(audit: SavedAudit, rows: pd.Index) -> str:
    """By position, as the ranked table has them, and by their place in the file where that says more."""
    text = f"row {listed(rows, _LISTED_ROWS)}"
    if not len(audit.table.spans):
        return text
    return f"{text} ({listed(row_places(audit, rows[:_LISTED_ROWS]), _LISTED_ROWS)})"


def _rows_called_real(audit: SavedAudit, ranking: Ranking) -> np.ndarray:
    """Those that the ranking flags only for a cause that a reviewer has since called real."""
    answers = cause_answers(audit.log())
    real = answers.index[answers["action"] == Action.REAL]
    flagged = np.flatnonzero(ranking.by_cause)
    return flagged[np.isin(ranking.shared_causes(flagged), real)]


def cleaning_caveats(audit: SavedAudit, cleaning: Cleaning) -> list[Caveat]:
    """What the file's format cannot keep through these changes."""
    is_frame = audit.origin.reading.format == FRAME
    return [] if is_frame else caveats(audit.source, audit.table, cleaning.changes)


def cleaned_bytes(audit: SavedAudit, cleaning: Cleaning, out: PurePath | None = None) -> bytes:
    """A file stays in its own format, so the name `out` may change only whether it is gzipped."""
    plain_name = PurePath((out.name if out else cleaned_name(audit)).lower().removesuffix(".gz"))
    if audit.origin.reading.format == FRAME:
        content = frame_file(cleaned_frame(audit, cleaning.changes), table_format(plain_name))
    else:
        content = patched(audit.source, audit.table, cleaning.changes)
        if out is not None:
            check_name(content, audit.origin.reading.format, out)
    if out is None:
        return content
    if out.suffix.lower() != ".gz":
        return gunzip(content)
    return content if is_gzip(content) else gzip.compress(content, mtime=0)


def cleaned_name(audit: SavedAudit) -> str:
    name = PurePosixPath(PurePosixPath(audit.origin.file).name)
    packing = ".gz" if name.suffix == ".gz" else ""
    name = PurePosixPath(name.name.removesuffix(packing) or "data")
    if kind := REWRITTEN_AS.get(audit.origin.reading.format):
        return f"{name.stem}-cleaned.{kind}"
    return f"{name.stem}-cleaned{name.suffix}{packing}"
