"""The cleaned file: the decisions, and the user's choice for suspects that nobody reviewed."""

import gzip
from dataclasses import dataclass
from pathlib import PurePath, PurePosixPath

import numpy as np

from rnf_core.base.errors import InputError, listed
from rnf_core.data.frames import FRAME
from rnf_core.export.choices import Unreviewed
from rnf_core.export.frame import cleaned_frame, frame_file
from rnf_core.export.patch import REWRITTEN_AS, Changes, patched
from rnf_core.export.tables import FORMATS, table_format
from rnf_core.findings.reasons import ODD_FEATURE
from rnf_core.read.archive import gunzip, is_gzip
from rnf_core.review.decisions import Action
from rnf_core.store.saved import SavedAudit


@dataclass(frozen=True)
class Cleaning:
    changes: Changes
    disputed: list[int]
    odd_features: list[int]  # suspects whose suggestion rests on a cell that may be the real mistake

    def summary(self) -> str:
        text = (
            f"Labels changed: {len(self.changes.corrections):,}. Rows removed: {len(self.changes.dropped):,}."
        )
        if self.disputed:
            text += f" Disputed, so left as they were until settled: row {listed(self.disputed)}."
        if self.odd_features:
            text += f" Left, because another cell may be the mistake: row {listed(self.odd_features)}."
        return text


def plan_cleaning(audit: SavedAudit, unreviewed: Unreviewed = Unreviewed.LEAVE) -> Cleaning:
    """Unsure and disputed rows are always left. Leaving the unreviewed too needs no ranking."""
    outcomes = audit.outcomes()
    rows = {action: outcomes.index[outcomes["action"] == action] for action in Action}
    corrections = outcomes.loc[rows[Action.CORRECT], "value"].to_dict()
    dropped, weights = set(rows[Action.REMOVE].tolist()), None
    odd_features: list[int] = []
    if unreviewed is Unreviewed.DROP:
        ranking = audit.ranking
        dropped |= set(np.setdiff1d(ranking.order[: ranking.count], outcomes.index).tolist())
    elif unreviewed is Unreviewed.SUGGEST:
        ranking = audit.ranking
        suspects = np.setdiff1d(ranking.order[: ranking.suspects], outcomes.index)
        is_odd = (ranking.rows["slip"].iloc[suspects] == ODD_FEATURE).to_numpy()
        odd_features, suspects = suspects[is_odd].tolist(), suspects[~is_odd]
        corrections |= dict(
            zip(suspects.tolist(), ranking.column("suggested")[suspects].tolist(), strict=True)
        )
    elif unreviewed is Unreviewed.WEIGHT:
        ranking = audit.ranking
        wrong = ranking.removed if ranking.probability is None else ranking.probability
        weights = np.where(ranking.rows["score"].isna(), 0, 1.0 - wrong).round(3)
        weights[rows[Action.KEEP].union(rows[Action.CORRECT])] = 1
    labels = audit.labels
    corrections = {int(row): value for row, value in corrections.items() if value != labels[row]}
    changes = Changes(audit.origin.label, audit.encoding.decimal, corrections, frozenset(dropped), weights)
    return Cleaning(changes, rows[Action.DISPUTED].tolist(), odd_features)


def cleaned_bytes(audit: SavedAudit, cleaning: Cleaning, out: PurePath | None = None) -> bytes:
    """A file stays in its own format, so the name `out` may change only whether it is gzipped."""
    plain_name = PurePath((out.name if out else cleaned_name(audit)).lower().removesuffix(".gz"))
    if audit.origin.reading.format == FRAME:
        content = frame_file(cleaned_frame(audit, cleaning.changes), table_format(plain_name))
    else:
        content = patched(audit.source, audit.table, cleaning.changes)
        if out is not None:
            _check_name(audit, plain_name)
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


def _check_name(audit: SavedAudit, name: PurePath) -> None:
    kind = REWRITTEN_AS.get(audit.origin.reading.format, audit.origin.reading.format)
    if name.suffix[1:] in FORMATS and name.suffix[1:] != (kind if kind in FORMATS else "csv"):
        raise InputError(
            f"The cleaned file keeps the input's format. Give it a name like {cleaned_name(audit)}."
        )
