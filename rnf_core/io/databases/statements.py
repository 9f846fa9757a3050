"""Changes to a table, as statements that find each row by its key and hold only if it is as audited."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.io.cells.numbers import is_plain
from rnf_core.io.changes import Changes, Correction, Edits
from rnf_core.io.databases.spelling import identifier, literal
from rnf_core.io.table import Table

Cells = Mapping[str, Any]  # by the database's name for each column
_EXACT = 2**53


@dataclass(frozen=True)
class RowEdit:
    key: Cells
    audited: Cells
    new: Cells | None  # None deletes the row

    @property
    def name(self) -> str:
        return ", ".join(f"{column} {value}" for column, value in self.key.items())

    def found_by(self, engine: str, cells: Cells | None = None) -> str:
        """The condition that the row has its key and these cells."""
        tests = [equals(column, literal(value, engine)) for column, value in self.key.items()]
        for column, value in (cells or {}).items():
            text, is_either = literal(value, engine), _may_be_a_number(value, engine)
            tests.append(f"{identifier(column)} IN ({text}, {value})" if is_either else equals(column, text))
        return " AND ".join(tests)

    def statement(self, table: Sequence[str], engine: str) -> str:
        where = self.found_by(engine, self.audited)
        if self.new is None:
            return f"DELETE FROM {identifier(*table)} WHERE {where}"
        new = {
            column: f"iif(typeof({identifier(column)}) = 'text', {literal(value)}, {value})"
            if _may_be_a_number(value, engine)
            else literal(value, engine)
            for column, value in self.new.items()
        }
        return update(table, new, where)


def _may_be_a_number(value: Any, engine: str) -> bool:
    """SQLite lets a column mix numbers and words, and such a column was read as text."""
    return engine == "sqlite" and isinstance(value, str) and is_plain(value)


def equals(column: str, value: str) -> str:
    return f"{identifier(column)} {'IS NULL' if value == 'NULL' else f'= {value}'}"


def update(table: Sequence[str], literals: Mapping[str, str], where: str) -> str:
    cells = ", ".join(f"{identifier(column)} = {value}" for column, value in literals.items())
    return f"UPDATE {identifier(*table)} SET {cells} WHERE {where}"


def script(purpose: str, statements: Iterable[str]) -> bytes:
    """`purpose` is a comment, so it must hold no user's text."""
    return "".join([f"-- {purpose}\n", *(f"{each};\n" for each in ("BEGIN", *statements, "COMMIT"))]).encode()


def row_edits(table: Table, changes: Changes, key: Sequence[str]) -> list[RowEdit]:
    """In the order of the rows. `key` names columns of `table`."""
    edits, cells = Edits.of(table, changes), table.cells
    if edits.added:
        raise InputError("Statements add no column. Leave out the weights and the marks.")
    by_row: dict[int, dict[str, Any]] = {}
    for column in edits.corrections:
        for row in column.values.keys() - edits.dropped:
            by_row.setdefault(row, {})[column.name] = _new_value(column, row)
    rows = sorted({*by_row, *edits.dropped})
    keys = cells[list(key)]
    if unclear := np.intersect1d(
        rows, np.flatnonzero(keys.duplicated(keep=False) | keys.isna().any(axis=1))
    ).size:
        raise InputError(
            f"The key {listed(map(repr, key))} is blank or shared in {unclear:,} of the rows to change. "
            "Give a column that identifies rows (--key)."
        )

    def own(row: int, names: Iterable[str]) -> Cells:
        return {own_name(table, name): cells[name].iloc[row] for name in names}

    return [
        RowEdit(
            own(row, key),
            own(row, by_row.get(row) or [changes.label]),
            {own_name(table, name): v for name, v in by_row[row].items()} if row in by_row else None,
        )
        for row in rows
    ]


def own_name(table: Table, name: str) -> str:
    """A column's name in the database. Ours is trimmed, and made unique."""
    if not table.reading.database:
        return name
    position, *inner = table.reading.paths[list(table.cells).index(name)]
    if inner:
        raise InputError(f"{name!r} is a field inside a column, which no statement here can change.")
    return table.reading.database["columns"][position]


def _new_value(column: Correction, row: int) -> Any:
    cells, engine = column.table.cells[column.name], column.table.reading.database.get("engine")
    if np.isnan(column.values[row]):
        return None
    if pd.api.types.is_string_dtype(cells) or isinstance(cells.dtype, pd.CategoricalDtype):
        return column.spelt(row)
    if not isinstance(value := column.unquoted(row), float):
        return value
    if value % 1 == 0 and abs(value) < _EXACT:
        return int(value)
    if pd.api.types.is_integer_dtype(cells) and engine != "sqlite":  # DuckDB would round it, and say nothing
        raise InputError(
            f"{column.name!r} holds whole numbers, so it cannot take {value:g}. Round that value."
        )
    return value
