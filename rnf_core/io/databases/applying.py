"""Running the statements: all or none, and only once those that undo them are safe in a file."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rnf_core.base.errors import InputError, listed
from rnf_core.base.files import write_whole
from rnf_core.base.wording import counted
from rnf_core.io.databases.engines import Database, TableName, connected
from rnf_core.io.databases.spelling import identifier, without_returns
from rnf_core.io.databases.statements import RowEdit, equals, script, update

_UNDO = "Undoes what `rnf apply` changed. A row that has changed again since is left as it is."
_UNCHANGED = "Nothing was changed."


@dataclass
class Applied:
    """What `Audit.apply` did to a table, or in a preview what it would do.

    Attributes
    ----------
    statements : list of str
    updated, deleted, known : int
        How many rows change, how many go, and how many are as decided already.
    undo : path or None
        The file of statements that undo it, once it is done.
    """

    table: str
    statements: list[str] = field(default_factory=list)
    updated: int = 0
    deleted: int = 0
    known: int = 0
    undo: Path | None = None

    def sentence(self) -> str:
        known = f" {counted(self.known, 'row is', 'rows are')} as decided already." * bool(self.known)
        if not self.statements:
            return f"There is nothing to change in {self.table!r}.{known}"
        verbs = ("Updated", "deleted") if self.undo else ("This would update", "delete")
        return (
            f"{verbs[0]} {counted(self.updated, 'row')} and {verbs[1]} {counted(self.deleted, 'row')} "
            f"in {self.table!r}.{known}"
        )


def apply_edits(source: str, table: str, edits: Sequence[RowEdit], undo: Path | None) -> Applied:
    """With no file for the `undo` it is a preview, on a read-only connection."""
    is_committing = False
    try:
        with connected(source, writes=undo is not None) as database:
            target = _Target(database, database.find_table(table), locks=undo is not None)
            applied, waiting = target.checked(edits)
            if undo is None or not waiting:
                return applied
            write_whole(undo, script(_UNDO, [target.change(edit) for edit in waiting][::-1]))
            is_committing, applied.undo = True, undo
            database.commit()
            return applied
    except InputError as error:
        unsure = (
            f"Either all rows were changed or none: a preview tells which. If they were, {undo} undoes it."
        )
        raise InputError(f"{error} {unsure if is_committing else _UNCHANGED}") from None


class _Target:
    def __init__(self, database: Database, table: TableName, *, locks: bool) -> None:
        self._database, self._table, self._engine = database, table, database.engine
        self._lock, self._columns = database.for_update * locks, database.stored_columns(table)

    def checked(self, edits: Sequence[RowEdit]) -> tuple[Applied, list[RowEdit]]:
        """The edits that are still to be made. It raises if any row is neither as audited nor as decided."""
        applied, waiting, moved = Applied(".".join(self._table)), [], []
        # SQLite would take the name of a column that is gone for a text.
        if gone := {name for edit in edits for name in (*edit.key, *edit.audited)} - set(self._columns):
            raise InputError(f"{applied.table!r} stores no column {listed(map(repr, sorted(gone)))}.")
        for edit in edits:
            found = self._count(edit.found_by(self._engine))
            if found == 1 and self._count(edit.found_by(self._engine, edit.audited)):
                waiting.append(edit)
            elif found == (edit.new is not None) == self._count(edit.found_by(self._engine, edit.new)):
                applied.known += 1
            else:
                moved.append(edit.name + {0: " (gone)", 1: ""}.get(found, f" (now {found:,} rows)"))
        if moved:
            raise InputError(
                f"{counted(len(moved), 'row has', 'rows have')} changed since the audit: {listed(moved)}. "
                "Audit the table again with --previous, which keeps the other decisions."
            )
        applied.statements = [edit.statement(self._table, self._engine) for edit in waiting]
        applied.deleted = sum(edit.new is None for edit in waiting)
        applied.updated = len(waiting) - applied.deleted
        if applied.deleted and (others := self._database.dependants(self._table)):
            raise InputError(
                f"Deleting rows would also change {listed(map(repr, others))}, which could not be undone. "
                "Take back the removals, or export the statements (--what sql) and run them yourself."
            )
        return applied, waiting

    def change(self, edit: RowEdit) -> str:
        """Returns the statement that undoes it."""
        key, name = edit.found_by(self._engine), identifier(*self._table)
        before = self._literals(edit.new or self._columns, key)
        if self._database.change(edit.statement(self._table, self._engine)) != 1:
            raise InputError(f"The database did not let the row with {edit.name} be changed.")
        if edit.new is None:
            keeps_ids = " OVERRIDING SYSTEM VALUE" * (self._engine == "postgresql")
            return (
                f"INSERT INTO {name} ({', '.join(map(identifier, before))}){keeps_ids} "
                f"SELECT {', '.join(before.values())} WHERE NOT EXISTS (SELECT 1 FROM {name} WHERE {key})"
            )
        for (column, wanted), stored in zip(
            edit.new.items(), self._row(map(identifier, edit.new), key), strict=True
        ):
            if not _is_kept(wanted, stored):
                raise InputError(
                    f"{column!r} would store {wanted} as {stored}. Give a value that it can hold."
                )
        after = [equals(*pair) for pair in self._literals(edit.new, key).items()]
        return update(self._table, before, " AND ".join([key, *after]))

    def _count(self, where: str) -> int:
        return len(self._database.rows(f"SELECT 1 FROM {identifier(*self._table)} WHERE {where}{self._lock}"))

    def _row(self, expressions: Iterable[str], where: str) -> tuple[Any, ...]:
        query = f"SELECT {', '.join(expressions)} FROM {identifier(*self._table)} WHERE {where}"
        if len(rows := self._database.rows(query)) != 1:
            raise InputError("A correction would change a row's own key.")
        return rows[0]

    def _literals(self, columns: Iterable[str], where: str) -> dict[str, str]:
        texts = self._row(map(self._database.as_literal, columns), where)
        return {name: without_returns(text, self._engine) for name, text in zip(columns, texts, strict=True)}


def _is_kept(wanted: Any, stored: Any) -> bool:
    """A column of two decimals rounds a third away without a word."""
    if not isinstance(wanted, float) or isinstance(stored, str | None):
        return True
    return math.isclose(wanted, float(stored), rel_tol=2e-7)  # as closely as a REAL holds it
