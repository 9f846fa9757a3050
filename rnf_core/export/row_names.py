"""What to call a row so that a user can find it in their own file."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from rnf_core.data.keys import propose_key
from rnf_core.data.roles import Role
from rnf_core.store.saved import SavedAudit

_LONGEST_KEY = 60


def row_names(audit: SavedAudit, rows: Iterable[int], *, file_names: bool = True) -> list[str]:
    """Such as "id 0042" or a picture's file name. With no such column, the row's place in the file."""
    rows, key = list(rows), _key(audit.folder, audit.run.encoding)
    is_file = any(column.name == key and column.role is Role.IMAGE for column in audit.encoding.columns)
    if key is None or (is_file and not file_names):
        return row_places(audit, rows)
    values = (str(int(v) if isinstance(v, float) and v % 1 == 0 else v) for v in audit.cells[key].iloc[rows])
    return [value[-_LONGEST_KEY:] if is_file else f"{key} {value[:_LONGEST_KEY]}" for value in values]


def row_places(audit: SavedAudit, rows: Iterable[int]) -> list[str]:
    """As an editor or a spreadsheet counts. Data with no lines is counted from 0, as pandas does."""
    table, positions = audit.table, np.fromiter(rows, int)
    if table.reading.format == "json":
        return [f"record {row + 1}" for row in positions]
    if not len(table.spans):
        return [f"row {row}" for row in positions]
    noun = "line" if table.reading.sheet is None else "sheet row"
    return [f"{noun} {start + 1}" for start in table.spans[positions, 0]]


@lru_cache(maxsize=8)
def _key(folder: Path, encoding: str) -> str | None:
    audit = SavedAudit("", folder)
    return propose_key(audit.cells, audit.encoding.columns)
