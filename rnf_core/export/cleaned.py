"""The cleaned file: the decisions, and the user's choice for suspects that nobody reviewed."""

import gzip
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath, PurePosixPath

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.base.files import file_stem
from rnf_core.base.other_cells import by_column
from rnf_core.explain.typos import ErrorKind
from rnf_core.export.choices import Unreviewed
from rnf_core.export.frame import cleaned_frame, frame_file
from rnf_core.io.archive import gunzip, is_gzip
from rnf_core.io.changes import Caveat, Changes, Risk
from rnf_core.io.patch import MARK_INSTEAD, caveats, check_name, patched, takes_columns, written_as
from rnf_core.io.table import FRAME, unique_names
from rnf_core.io.tables import table_format
from rnf_core.review.decisions import Action
from rnf_core.review.stopping import called_real
from rnf_core.review.tally import left_to_gamma
from rnf_core.store.row_names import listed_rows
from rnf_core.store.saved import SavedAudit

LOSSES = (Risk.LOSS, Risk.AVOIDABLE)  # the user must agree to these first
_LISTED_ROWS = 20
_UNDECIDED_WEIGHT = 0.5  # people looked and could not tell, whatever the score says
_CANNOT_TELL = "This scoring cannot tell which suggestions are safe. Score again with auto, which can."


@dataclass(frozen=True)
class Cleaning:
    changes: Changes
    disputed: list[int]
    notes: Sequence[str] = ()  # which rows were left as they were, and why
    unreviewed: frozenset[int] = frozenset()  # the rows that change although nobody decided them
    left_out: Sequence[str] = ()  # what other audits of this data have decided, and this leaves out
    whole: Changes | None = None  # to all the rows of a folder, of which `changes` has those that are held

    def summary(self) -> str:
        changes = self.whole or self.changes
        changed, removed = len(changes.corrections), len(changes.dropped)
        fate = "marked as removed" if self.changes.mark else "removed"
        unseen = [f"Nobody reviewed {len(self.unreviewed):,} of them."] * bool(
            self.unreviewed and not self.whole
        )
        others = [
            f"Cells of {name!r} changed: {len(each):,}." for name, each in changes.others.items() if each
        ]
        return " ".join(
            [f"Labels changed: {changed:,}. Rows {fate}: {removed:,}.", *unseen, *others, *self.notes]
        )


def plan_cleaning(
    audit: SavedAudit,
    unreviewed: Unreviewed = Unreviewed.LEAVE,
    *,
    mark: bool = False,
    outcomes: pd.DataFrame | None = None,
) -> Cleaning:
    """Unsure and disputed rows are always left. Leaving the unreviewed too needs no ranking.

    `outcomes` stand in for the audit's own, where other audits of the same column add theirs.
    """
    outcomes, labels = audit.outcomes() if outcomes is None else outcomes, audit.labels
    rows = {action: outcomes.index[outcomes["action"] == action] for action in Action}
    corrections = outcomes.loc[rows[Action.CORRECT], "value"].to_dict()
    dropped, weights = set(rows[Action.REMOVE].tolist()), None
    notes: list[str] = []
    cells = audit.other_cells().to_dict()
    left = {"Disputed, so left as they were until settled": rows[Action.DISPUTED]}
    if unreviewed is not Unreviewed.LEAVE:
        ranking = audit.ranking
        real = called_real(ranking, audit.log())
        spared = outcomes.index.union(real)
    if unreviewed is Unreviewed.DROP:
        dropped |= set(left_to_gamma(ranking, spared).tolist())
    elif unreviewed is Unreviewed.SUGGEST:
        suspects = ranking.rows.iloc[np.setdiff1d(ranking.suspect_rows, spared)]
        is_odd = suspects["error_kind"] == ErrorKind.ODD_FEATURE
        # The filters, and audits of format 1, cannot say which suggestions are sure.
        can_tell = "is_safe" in suspects and ranking.probability is not None
        is_safe = ~is_odd & (suspects["is_safe"].eq(True) if can_tell else False)
        notes += [_CANNOT_TELL] * (not can_tell)
        corrections |= suspects.loc[is_safe, "suggested"].to_dict()
        cells |= dict(zip(suspects.index[is_safe], ranking.other_cells(suspects.index[is_safe]), strict=True))
        left["Left, because another cell may be the mistake"] = suspects.index[is_odd]
        left["Left for a person, because the label may be right"] = suspects.index[~is_odd & ~is_safe]
    elif unreviewed is Unreviewed.WEIGHT:
        weights = (1.0 - (ranking.removed if ranking.probability is None else ranking.probability)).round(3)
        weights[rows[Action.KEEP].union(real)] = 1
        weights[rows[Action.UNSURE].union(rows[Action.DISPUTED])] = _UNDECIDED_WEIGHT
        weights[np.isnan(labels)] = 0
        weights[rows[Action.CORRECT]] = 1
        weights[rows[Action.REMOVE]] = 0  # they are still there if they are only marked
        name = unique_names(["weight"], audit.cells.columns)[0]
        notes.append(f"A new column, {name!r}, holds the chance that each label is right.")

    corrections = {int(row): value for row, value in corrections.items() if value != labels[row]}
    label = audit.origin.label
    changes = Changes(
        label,
        audit.encoding.decimal,
        corrections,
        frozenset(dropped),
        weights,
        mark,
        by_column(cells),
        types={label: audit.label_type},
    )
    notes += [
        f"{why}: {listed_rows(audit, these, _LISTED_ROWS)}." for why, these in left.items() if len(these)
    ]
    unseen = frozenset({*corrections, *dropped}.difference(outcomes.index))
    return Cleaning(changes, rows[Action.DISPUTED].tolist(), notes, unseen)


def beside_its_matrix(audit: SavedAudit, cleaning: Cleaning) -> Cleaning:
    """A table whose features are in another file keeps every row, or the two would fall out of step."""
    matrix, changes = audit.origin.reading.matrix, cleaning.changes
    if not (matrix and changes.dropped and takes_columns(audit.table)):
        return cleaning
    note = f"Every row stays, in step with {matrix}. A new column marks the removed ones with 1."
    return replace(cleaning, changes=replace(changes, mark=True), notes=[*cleaning.notes, note])


def cleaning_caveats(audit: SavedAudit, cleaning: Cleaning) -> list[Caveat]:
    """What the file's format cannot keep through these changes."""
    is_unedited = audit.origin.reading.format == FRAME or cleaning.whole is not None  # not yet, for a folder
    return [] if is_unedited else caveats(audit.source, audit.table, cleaning.changes)


def cleaned_bytes(
    audit: SavedAudit, cleaning: Cleaning, unaccepted: Sequence[Caveat], out: PurePath | None = None
) -> bytes:
    """A file stays in its own format, so the name `out` may change only whether it is gzipped.

    It is refused if any of the caveats that the user has not accepted is a loss.
    """
    refuse_losses(unaccepted)
    plain_name = PurePath((out.name if out else cleaned_name(audit)).lower().removesuffix(".gz"))
    reading = audit.origin.reading
    if reading.format == FRAME or (
        reading.database and not reading.raters and plain_name.suffix != ".parquet"
    ):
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


def refuse_losses(unaccepted: Sequence[Caveat]) -> None:
    is_refused_anyway = any(caveat.risk is Risk.UNSAFE for caveat in unaccepted)
    if (losses := [caveat for caveat in unaccepted if caveat.risk in LOSSES]) and not is_refused_anyway:
        instead = [MARK_INSTEAD] * any(loss.risk is Risk.AVOIDABLE for loss in losses)
        ask = "Nothing was written. To write the file all the same, accept that (--accept-losses)."
        raise InputError(" ".join([*(loss.text for loss in losses), ask, *instead]))


def cleaned_name(audit: SavedAudit) -> str:
    if (reading := audit.origin.reading).database or reading.is_folder:
        return f"{file_stem(audit.origin.file) or 'data'}-cleaned.{'zip' if reading.is_folder else 'parquet'}"
    name = PurePosixPath(PurePosixPath(audit.origin.file).name)
    packing = ".gz" if name.suffix == ".gz" else ""
    name = PurePosixPath(name.name.removesuffix(packing) or "data")
    if kind := written_as(audit.origin.reading.format):
        return f"{name.stem}-cleaned.{kind}"
    return f"{name.stem}-cleaned{name.suffix}{packing}"
