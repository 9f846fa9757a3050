"""What to call a row so that a user can find it in their own file."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from rnf_core.base.errors import listed
from rnf_core.base.mentions import with_row_names
from rnf_core.detect.causes.cause import STRETCH
from rnf_core.schema.keys import propose_key
from rnf_core.schema.roles import Role
from rnf_core.schema.row_names import RowNames
from rnf_core.store.saved import SavedAudit

_KEY = "key"


def row_names(audit: SavedAudit, rows: Iterable[int], *, file_names: bool = True) -> list[str]:
    """Such as "id 0042" or a picture's file name. With no such column, the row's place in the file."""
    key = _key(audit.folder, audit.run.encoding)
    is_file = any(column.name == key and column.role is Role.IMAGE for column in audit.encoding.columns)
    return RowNames(audit.table, None if is_file and not file_names else key, is_file).names(rows)


def row_places(audit: SavedAudit, rows: Iterable[int]) -> list[str]:
    return RowNames(audit.table).places(rows)


def listed_rows(audit: SavedAudit, rows: Iterable[int], most: int = 8) -> str:
    """The first few by name, and how many more there are."""
    rows = list(rows)
    return listed([*row_names(audit, rows[:most]), *rows[most:]], most)


def in_file_terms(audit: SavedAudit, text: str) -> str:
    """A stored sentence counts rows from 0, as the ranked table does. This names them as the file does."""
    with suppress(IndexError):  # a user's own cell reads like a mention, of a row that is not there
        text = STRETCH.sub(lambda found: " to ".join(row_places(audit, map(int, found.groups()))), text)
        return with_row_names(text, partial(row_names, audit))
    return text


@lru_cache(maxsize=8)
def _key(folder: Path, encoding: str) -> str | None:
    audit = SavedAudit("", folder)
    return propose_key(audit.cells, audit.encoding.columns)


def write_key(audit: SavedAudit, key: str) -> None:
    audit.database.update({_KEY: key})


def chosen_key(audit: SavedAudit) -> str | None:
    return audit.database.value(_KEY)


def key_of(audit: SavedAudit) -> str | None:
    """The key column that the user chose, or else the one proposed."""
    return chosen_key(audit) or propose_key(audit.cells, audit.encoding.columns)
