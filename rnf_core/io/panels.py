"""A table with a column for each rater, or a list of ratings in a cell, as one with a row for each rating."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.io.cells.numbers import NumberColumn, is_missing, plain_number, read_numbers
from rnf_core.io.cells.spelling import NumberCells, Writer
from rnf_core.io.changes import Changes
from rnf_core.io.table import Table, find_column, unique_names

_ENTRY = re.compile(r"""[^\s,;|\[\]()"'](?:[^,;|\[\]()"']*[^\s,;|\[\]()"'])?""")
_SPACED_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_ID_NAME = re.compile(r"(?i)(^|[\W_])(id|item|key)s?$")
_SAMPLE_ROWS, _LONGEST_ENTRY = 200, 30


class Places(NamedTuple):
    """For each rating, its row of the file, and its rater's place among the raters or its own in the list."""

    rows: np.ndarray
    raters: np.ndarray


def holds_lists(cells: pd.Series) -> bool:
    """Of ratings, such as [3, 4, 4] or "good; fair". A single comma may be a decimal mark."""
    if pd.api.types.is_numeric_dtype(cells):
        return False
    if read_numbers(cells.iloc[:_SAMPLE_ROWS]).unreadable.sum() <= cells.iloc[:_SAMPLE_ROWS].count() / 2:
        return False
    texts = [text for text in map(_as_text, cells.dropna().iloc[:_SAMPLE_ROWS]) if not is_missing(text)]
    lists = [
        [found[0] for found in _entries(text)]
        for text in texts
        if re.search(r"[\[;|]|, |,\d{1,2},|^\d \d ", text)
    ]
    entries = [entry for each in lists for entry in each]
    is_short = all(len(entry) <= _LONGEST_ENTRY and "{" not in entry for entry in entries)
    return len(lists) > len(texts) / 2 and len(entries) > 1.5 * len(lists) and is_short


def stacked(table: Table, raters: Sequence[str]) -> tuple[Table, Places]:
    """The other columns, then the item, the rater and the rating. One column of `raters` holds lists."""
    names = list(dict.fromkeys(find_column(table.cells.columns, name) for name in raters))
    if len(names) == 1 and not holds_lists(table.cells[names[0]]):
        raise InputError(
            f"A panel needs two raters or more, and only {names[0]!r} was given. Add the others (--raters)."
        )
    if len(names) == 1:
        texts = map(_as_text, table.cells[names[0]])
        wide = pd.DataFrame([[found[0] for found in _entries(text)] for text in texts], dtype="str")
    else:
        wide = table.cells[names]
    is_given = wide.apply(lambda cells: cells.notna() & (cells.astype("str").str.strip() != "")).to_numpy(
        bool
    )
    rows, places = np.nonzero(is_given)
    if not rows.size:
        raise InputError(f"There are no ratings in {listed(map(repr, names))}. Choose other columns.")
    others = table.cells.drop(columns=names)
    item, rater, rating = unique_names(
        ["item", "rater", "rating" if len(names) > 1 else names[0]], others.columns
    )
    ratings = pd.concat([wide.iloc[:, at] for at in range(wide.shape[1])], ignore_index=True)
    ids = _identifiers(others)
    items = others[ids[0]].astype("str").to_numpy()[rows] if ids else (rows + 1).astype(str)
    added = {item: items, rater: np.array(names)[places] if len(names) > 1 else None}
    cells = others.iloc[rows].reset_index(drop=True)
    cells = cells.assign(
        **{name: pd.array(each, dtype="str") for name, each in added.items() if each is not None}
    )
    ratings = ratings.iloc[places * len(wide) + rows].reset_index(drop=True)
    cells[rating] = ratings.astype("str") if ratings.dtype == object else ratings
    orders = {rating: order} if (order := table.reading.orders.get(names[0])) else {}
    reading = replace(table.reading, raters=names, orders={**table.reading.orders, **orders})
    spans = table.spans[rows] if len(table.spans) else table.spans
    misaligned = np.flatnonzero(np.isin(rows, table.misaligned))
    return Table(cells, reading, spans, range(cells.shape[1]), misaligned), Places(rows, places)


def added_columns(table: Table) -> list[str]:
    """Those that stacking added: the item, the rater unless the ratings were lists, and the rating."""
    if not (raters := table.reading.raters):
        return []
    return list(table.cells.columns[-3 if len(raters) > 1 else -2 :])


def panel_roles(long: Table) -> dict[str, str]:
    """Of the columns that stacking added. A column that names the items only repeats one of them."""
    added = added_columns(long)
    items = long.cells.drop_duplicates(added[0]).drop(columns=added)
    return dict.fromkeys(_identifiers(items), "ignored") | dict(
        zip(added[:-1], ("subject", "source"), strict=False)
    )


def _identifiers(items: pd.DataFrame) -> list[str]:
    return [
        name
        for name in items
        if _ID_NAME.search(name) and items[name].is_unique and items[name].notna().all()
    ]


def unstacked(wide: Table, raters: Sequence[str], changes: Changes) -> Changes:
    """The changes to a stacked table, as changes to the file's own. A removed rating leaves a blank."""
    (long, places), kind = stacked(wide, raters), changes.type_of(changes.label)
    new = {**changes.corrections, **dict.fromkeys(changes.dropped, np.nan)}
    columns = {
        name: {int(places.rows[row]): v for row, v in cells.items()} for name, cells in changes.others.items()
    }
    types = dict.fromkeys(raters, kind)
    if len(raters) > 1:
        for row, value in new.items():
            columns.setdefault(raters[places.raters[row]], {})[int(places.rows[row])] = value
    else:
        edits: dict[int, dict[int, float]] = {}
        for row, value in new.items():
            edits.setdefault(int(places.rows[row]), {})[int(places.raters[row])] = value
        if edits and not pd.api.types.is_string_dtype(wide.cells[raters[0]]):
            raise InputError(
                "Lists of ratings can be corrected only where they are text. Export the decision log instead."
            )
        # Each list's new value is its row, by which the speller finds its edits.
        columns[raters[0]] = {row: float(row) for row in edits}
        types = {raters[0]: _Lists(edits, kind.speller(long.cells.iloc[:, -1], changes.decimal))}
    own = columns.pop(raters[0], {})
    return Changes(
        raters[0], changes.decimal, own, frozenset(), others=columns, types={**changes.types, **types}
    )


@dataclass(frozen=True)
class _Lists(NumberCells):
    edits: Mapping[int, Mapping[int, float]]
    entry: Writer

    def read(self, cells: pd.Series, decimal: str | None) -> NumberColumn:
        return NumberColumn(np.where(cells.notna(), 0.0, np.nan), cells.isna().to_numpy())

    def speller(self, cells: pd.Series, decimal: str, multiplies: bool = True) -> Writer:
        return self

    def write(self, value: float, old: str) -> str:
        for place, new in sorted(self.edits[int(value)].items(), reverse=True):
            entries = _entries(old)
            (start, end), text = entries[place].span(), ""
            if not np.isnan(new):
                text = self.entry.write(new, entries[place][0])
            elif place + 1 < len(entries):  # it goes with the separator after it, or else before it
                end = entries[place + 1].start()
            elif place:
                start = entries[place - 1].end()
            old = old[:start] + text + old[end:]
        return old


def _as_text(cell: object) -> str:
    if isinstance(cell, list | tuple | np.ndarray):
        return f"[{', '.join(plain_number(each) if isinstance(each, float) else str(each) for each in cell)}]"
    return "" if pd.isna(cell) else str(cell)


def _entries(text: str) -> list[re.Match[str]]:
    is_spaced = re.fullmatch(r"[\[(]?[-\d. ]+[\])]?", text)
    return [] if is_missing(text) else list((_SPACED_NUMBER if is_spaced else _ENTRY).finditer(text))
