"""Files that cannot be edited. Only their table comes back, in another format."""

from rnf_core.io.cells.numbers import is_plain, plain_number
from rnf_core.io.changes import Caveat, Edits, Risk
from rnf_core.io.losses import beyond_the_table
from rnf_core.io.table import Table
from rnf_core.io.tables import table_bytes


class Rewriter:
    def __init__(self, content: bytes, table: Table, edits: Edits, *, kind: str, notice: str) -> None:
        self._content, self._table, self._edits, self._kind, self._notice = (
            content,
            table,
            edits,
            kind,
            notice,
        )

    @property
    def caveats(self) -> list[Caveat]:
        lost = [] if self._kind == "csv" else beyond_the_table(self._content, self._table)
        loss = Caveat(f"The cleaned file will lack {'; '.join(lost)}.", Risk.LOSS)
        return [Caveat(self._notice), *[loss] * bool(lost)]

    def to_bytes(self) -> bytes:
        cells, edits = self._table.cells.copy(), self._edits
        for column in edits.corrections:
            old = cells[column.name]
            new = old.astype(object)
            for row, value in column.values.items():
                is_number = is_plain(column.texts.iloc[column.neighbour(row)])
                new.iloc[row] = (
                    value
                    if old.dtype.kind in "fiu"
                    else plain_number(value)
                    if is_number
                    else column.spelt(row)
                )
            is_whole = old.dtype.kind in "iu" and all(
                float(v).is_integer() and abs(v) < 2**53 for v in column.values.values()
            )
            cells[column.name] = new.astype(
                "int64" if is_whole else float if old.dtype.kind in "fiu" else "str"
            )
        cells = cells.assign(**edits.added)[edits.kept(len(cells))]
        return cells.to_parquet(index=False) if self._kind == "parquet" else table_bytes(cells, self._kind)
