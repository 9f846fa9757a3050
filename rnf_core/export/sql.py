"""An audit's decisions, on their way back to the table that it was read from."""

from rnf_core.base.errors import InputError
from rnf_core.io.changes import Changes
from rnf_core.io.databases.statements import RowEdit, own_name, row_edits, script
from rnf_core.io.patch import as_in_the_file
from rnf_core.io.table import find_column
from rnf_core.store.row_names import chosen_key, key_of
from rnf_core.store.saved import SavedAudit

_PURPOSE = (
    "The decisions of an RNF audit. A statement changes its row only if that still has the audited value."
)


def edits_of(audit: SavedAudit, changes: Changes, key: str | None = None) -> list[RowEdit]:
    """Rows are found by `key`, or the audit's chosen key, or the primary key, or a column of ids."""
    audit.require_every_row("written as statements")
    table, changes = as_in_the_file(audit.source, audit.table, changes)
    primary = table.reading.database.get("key", ())
    if key := key or chosen_key(audit) or (None if primary else key_of(audit)):
        return row_edits(table, changes, [find_column(table.cells.columns, key)])
    if not primary:
        raise InputError("No column is known to identify the rows. Name one (--key).")
    names = [n for n, path in zip(table.cells, table.reading.paths, strict=True) if len(path) == 1]
    return row_edits(table, changes, [name for name in names if own_name(table, name) in primary] or names)


def target_of(audit: SavedAudit, table: str | None) -> list[str]:
    if table is not None:
        return table.split(".", 1)
    if not (name := audit.origin.reading.database.get("table")):
        raise InputError("This audit was not read from a database's table. Name the one to change (--table).")
    return name


def sql_bytes(audit: SavedAudit, changes: Changes, table: str | None, key: str | None) -> bytes:
    target, engine = target_of(audit, table), audit.origin.reading.database.get("engine", "")
    return script(_PURPOSE, (edit.statement(target, engine) for edit in edits_of(audit, changes, key)))
