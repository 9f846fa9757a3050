"""Which of an audit's rows each line of someone else's table is about."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.importing.filled_in import FilledIn
from rnf_core.schema.keys import key_texts
from rnf_core.schema.roles import Role
from rnf_core.store.row_names import key_of
from rnf_core.store.saved import SavedAudit
from rnf_core.versions.matching import UNKNOWN, combined
from rnf_core.versions.sides import cell_codes, text_codes

_INTACT = 0.8  # a column that agrees on fewer lines was rewritten by the spreadsheet, as dates often are


def locate(audit: SavedAudit, file: FilledIn, own: Mapping[str, str], *, trust_rows: bool) -> pd.DataFrame:
    """For each line, its `row` and `key` as written, the row `found` or -1, and `why` none was.

    `own` gives the file's name for each of the audit's columns that it has. With `trust_rows`, the file is
    known to number its rows as the audit does.
    """
    row_column, key = file.column("row"), _key(audit, file, own)
    if row_column is None and key is None:
        raise InputError("The file has no column 'row' and no key, so its lines cannot be matched to rows.")
    numbers = file.whole_numbers("row")
    stated = audit.held_rows(numbers)
    places = pd.DataFrame(
        {"row": file.texts(row_column), "key": "", "found": stated, "why": "There is no such row."}
    )
    if key is None:
        return places if trust_rows else _by_content(audit, file, own, places)
    places["key"] = file.texts(key[1])
    ours, theirs = (text_codes(key_texts(cells)) for cells in (audit.cells[key[0]], places["key"]))
    found, count = _find(ours, theirs, stated)
    why = np.where(count > 1, "Several rows have this key.", "No row has this key.")
    return places.assign(found=np.where(theirs == UNKNOWN, stated, found), why=why)


def _key(audit: SavedAudit, file: FilledIn, own: Mapping[str, str]) -> tuple[str, str] | None:
    """Its name in the audit, and in the file."""
    named = next(iter(set(file.texts(file.column("key column"))) & set(audit.cells)), None)
    if (name := named or key_of(audit)) is None:
        return None
    if (theirs := own.get(name) or file.column("key")) is None or not file.texts(theirs).any():
        return None
    return name, theirs


def _by_content(
    audit: SavedAudit, file: FilledIn, own: Mapping[str, str], places: pd.DataFrame
) -> pd.DataFrame:
    """The stated row if it has these cells, or else the only row that does."""
    columns = [c for c in audit.encoding.columns if c.name in own and c.role is not Role.LABEL]
    if not columns or not len(places):
        return places
    cells = pd.DataFrame({c.name: file.texts(own[c.name]) for c in columns})
    ours, theirs = (
        cell_codes(audit.cells, columns, audit.encoding.decimal),
        cell_codes(cells, columns, file.decimal),
    )
    stated = places["found"].to_numpy()
    intact = [
        n for n in ours if np.mean((ours[n][stated] == theirs[n])[stated >= 0].tolist() or [0]) >= _INTACT
    ]
    if len(intact) < len(columns) / 2:  # it is from another version, whose rows may be numbered afresh
        shared = [c for c in columns if np.isin(theirs[c.name], ours[c.name]).mean() > 0.5]
        intact = [c.name for c in shared if c.role is not Role.IGNORED] or list(ours)
        stated = np.full(len(stated), -1)
    here, there = (combined(*(side[name] for name in intact)) for side in (ours, theirs))
    found, count = _find(here, there, stated)
    why = np.where(count > 1, "Several rows have these cells.", "No row has these cells.")
    return places.assign(found=found, why=why)


def _find(ours: np.ndarray, theirs: np.ndarray, stated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stated row if it has the code, or else the only row that has it; and how many have it."""
    codes, first, sizes = np.unique(ours, return_index=True, return_counts=True)
    place = np.searchsorted(codes, theirs).clip(max=len(codes) - 1)
    count = np.where(codes[place] == theirs, sizes[place], 0)
    return np.where(
        (stated >= 0) & (ours[stated] == theirs), stated, np.where(count == 1, first[place], -1)
    ), count
