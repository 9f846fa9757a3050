"""Files that cannot be edited. Only their table comes back, in another format."""

from dataclasses import dataclass

import pandas as pd

from rnf_core.io.cells.numbers import is_plain, plain_number
from rnf_core.io.changes import Caveat, Correction, Edits, Risk
from rnf_core.io.losses import beyond_the_table
from rnf_core.io.table import Table
from rnf_core.io.tables import table_bytes


@dataclass(frozen=True)
class Rewriter:
    content: bytes
    table: Table
    edits: Edits
    kind: str  # of the file that comes back
    notice: str

    @property
    def caveats(self) -> list[Caveat]:
        lost = [] if self.kind == "csv" else beyond_the_table(self.content, self.table)
        loss = Caveat(f"The cleaned file will lack {'; '.join(lost)}.", Risk.LOSS)
        return [Caveat(self.notice), *[loss] * bool(lost)]

    def to_bytes(self) -> bytes:
        cells, edits = self.table.cells.copy(), self.edits
        for column in edits.corrections:
            cells[column.name] = _corrected(cells[column.name], column)
        cells = cells.assign(**edits.added)[edits.kept(len(cells))]
        return cells.to_parquet(index=False) if self.kind == "parquet" else table_bytes(cells, self.kind)


def _corrected(old: pd.Series, column: Correction) -> pd.Series:
    new, is_numeric = old.astype(object), old.dtype.kind in "fiu"
    for row, value in column.values.items():
        is_number = is_plain(column.texts.iloc[column.neighbour(row)])
        new.iloc[row] = value if is_numeric else plain_number(value) if is_number else column.spelt(row)
    are_whole = all(float(value).is_integer() and abs(value) < 2**53 for value in column.values.values())
    return new.astype("int64" if old.dtype.kind in "iu" and are_whole else float if is_numeric else "str")
