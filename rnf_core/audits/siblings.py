"""Other audits of the same data. Their decisions join the cleaned file, or are named as left out."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.base.other_cells import by_column
from rnf_core.base.wording import counted
from rnf_core.export.choices import Unreviewed
from rnf_core.export.cleaned import Cleaning, beside_its_matrix, plan_cleaning
from rnf_core.review.decisions import Action, edits
from rnf_core.store.row_names import listed_rows
from rnf_core.store.saved import Saved, SavedAudit
from rnf_core.versions.lineage import read_lineage


def siblings(audit: SavedAudit, saved: Iterable[Saved]) -> list[Saved]:
    """The other audits of these very cells whose decisions would change them, of any column."""
    saved, found = list(saved), []
    replaced = {earlier.id for earlier in _earlier_versions(audit, saved)}  # their decisions came along
    for other in saved:
        with suppress(InputError):  # a damaged audit is nobody's sibling
            if other.id not in (audit.id, *replaced) and _has_same_cells(audit, other) and len(_edits(other)):
                found.append(other)
    return found


def cleaning_with(
    audit: SavedAudit,
    unreviewed: Unreviewed,
    included: Sequence[SavedAudit],
    saved: Sequence[SavedAudit],
    *,
    mark: bool,
) -> Cleaning:
    """Of the `included` audits only the decisions apply. Where two decided one cell, the first holds."""
    outcomes, notes = {audit.origin.label: audit.outcomes()}, []
    for other in {each.id: each for each in included if each.id != audit.id}.values():
        if not _has_same_cells(audit, other):
            raise InputError(f"{other.name!r} is an audit of other data than {audit.name!r}. Leave it out.")
        label, theirs = other.origin.label, other.outcomes()
        ours = outcomes.get(label, theirs.iloc[:0])
        ours = ours[(ours["action"] != Action.UNSURE) | ~ours.index.isin(theirs.index)]
        outcomes[label] = pd.concat([ours, added := theirs.drop(ours.index, errors="ignore")])
        notes.append(f"From {other.name!r}: {_changes(edits(added), label)}.")
        if len(overruled := _unmet(edits(theirs), outcomes[label])):
            rows = listed_rows(audit, overruled.index)
            notes.append(f"It is overruled where another audit decided otherwise: {rows}.")
        if len(disputed := added.index[added["action"] == Action.DISPUTED]) and label != audit.origin.label:
            notes.append(f"Its disputes are left as they were: {listed_rows(audit, disputed)}.")

    cleaning = plan_cleaning(audit, unreviewed, mark=mark, outcomes=outcomes[audit.origin.label])
    others = {label: edits(each) for label, each in outcomes.items() if label != audit.origin.label}
    removed = {row for each in others.values() for row in each.index[each["action"] == Action.REMOVE]}
    dropped = cleaning.changes.dropped | removed
    # A column's own audit has the last word on its cells.
    cells: dict[str, dict[int, float]] = {}
    for columns in (
        *(by_column(each.other_cells().to_dict()) for each in reversed(included)),
        cleaning.changes.others,
        {label: each["value"].dropna().to_dict() for label, each in others.items()},
    ):
        for name, values in columns.items():
            cells.setdefault(name, {}).update(values)
    decided = outcomes[audit.origin.label].index
    labels = {row: value for row, value in cells.pop(audit.origin.label, {}).items() if row not in decided}
    cleaning = replace(
        cleaning,
        changes=replace(
            cleaning.changes,
            corrections={**cleaning.changes.corrections, **labels},
            others=cells,
            dropped=dropped,
            types={each.origin.label: each.label_type for each in (*included, audit)},
        ),
        notes=[*cleaning.notes, *notes],
        left_out=_left_out(audit, included, saved, outcomes),
    )
    return beside_its_matrix(audit, cleaning)


def _left_out(
    audit: SavedAudit,
    included: Sequence[SavedAudit],
    saved: Sequence[SavedAudit],
    outcomes: dict[str, pd.DataFrame],
) -> list[str]:
    notes, related = [], siblings(audit, saved)
    for other in related:
        label, theirs = other.origin.label, _edits(other)
        unmet = _unmet(theirs, outcomes.get(label, theirs.iloc[:0]))
        if len(unmet) and other.id not in [each.id for each in included]:
            notes.append(
                f"Left out, from the audit {other.name!r} of the same data: {_changes(unmet, label)}. "
                "Include that audit to apply them (--with)."
            )
    followed = {each.id for later in (audit, *related) for each in _earlier_versions(later, saved)}
    for earlier in _earlier_versions(audit, saved):
        for other in siblings(earlier, saved):
            if other.id not in (audit.id, *followed):
                followed.add(other.id)
                notes.append(
                    f"Left out unless this file has them already, from the audit {other.name!r} of an "
                    f"earlier version: {_changes(_edits(other), other.origin.label)}. To carry them over, "
                    f"audit this file as a later version of {other.name!r} too."
                )
    return notes


def _earlier_versions(audit: SavedAudit, saved: Sequence[Saved]) -> list[Saved]:
    """Those that are still saved, the latest first."""
    found: list[Saved] = []
    with suppress(InputError):
        while lineage := read_lineage(found[-1] if found else audit):
            earlier = next((each for each in saved if lineage.follows(each.id, each.name)), None)
            if earlier is None or earlier in found or earlier.id == audit.id:
                break
            found.append(earlier)
    return found


def _edits(audit: SavedAudit) -> pd.DataFrame:
    return edits(audit.outcomes())


def _unmet(wanted: pd.DataFrame, outcomes: pd.DataFrame) -> pd.DataFrame:
    """The edits that these outcomes do not make."""
    made = outcomes.reindex(wanted.index)
    return wanted[
        (made["action"] != wanted["action"]) | (made["value"].fillna(0) != wanted["value"].fillna(0))
    ]


def _changes(edited: pd.DataFrame, label: str) -> str:
    corrected = int(edited["value"].count())
    removed = counted(len(edited) - corrected, "row")
    return f"{counted(corrected, 'cell')} of {label!r} changed, and {removed} to remove"


def _has_same_cells(audit: SavedAudit, other: SavedAudit) -> bool:
    """A frame's label is kept last, so the columns' order may differ."""
    names = [{column.name for column in each.encoding.columns} for each in (audit, other)]
    if audit.run.rows != other.run.rows or names[0] != names[1]:  # known without reading the cells
        return False
    return set(audit.cells) == set(other.cells) and audit.cells.equals(other.cells[audit.cells.columns])
