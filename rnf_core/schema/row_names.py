"""What to call the rows of a table, so that a user can find them in their own file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rnf_core.io.table import FRAME, Table
from rnf_core.schema.keys import propose_key
from rnf_core.schema.roles import Column, Role

_LONGEST_KEY = 60


@dataclass(frozen=True)
class RowNames:
    table: Table
    key: str | None = None  # the column that identifies rows
    names_files: bool = False  # the key holds the pictures' file names

    @classmethod
    def of(cls, table: Table, columns: Sequence[Column]) -> "RowNames":
        key = propose_key(table.cells, columns)
        return cls(table, key, any(c.name == key and c.role is Role.IMAGE for c in columns))

    def names(self, rows: Iterable[int]) -> list[str]:
        """Such as "id 0042" or a picture's file name. With no such column, the row's place in the file."""
        if self.key is None:
            return self.places(rows)
        cells = self.table.cells[self.key].iloc[list(rows)]
        values = (str(int(cell) if isinstance(cell, float) and cell % 1 == 0 else cell) for cell in cells)
        return [v[-_LONGEST_KEY:] if self.names_files else f"{self.key} {v[:_LONGEST_KEY]}" for v in values]

    def places(self, rows: Iterable[int]) -> list[str]:
        """As an editor or a spreadsheet counts. A frame or an array is counted from 0, as pandas does."""
        table, positions = self.table, np.fromiter(rows, int)
        if table.reading.format in (FRAME, "numpy"):
            return [f"row {row}" for row in positions]
        if table.reading.format == "json" or not len(table.spans):
            return [f"record {row + 1}" for row in positions]
        noun = "record" if table.reading.is_folder else "line" if table.reading.sheet is None else "sheet row"
        return [f"{noun} {start + 1}" for start in table.spans[positions, 0]]
