"""Lines that add up other lines. A word alone proves little: Total is also a company and half a film."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rnf_core.io.cells.numbers import read_numbers
from rnf_core.io.layout.grid import Grid
from rnf_core.io.layout.header import Head

_SUMS = (
    "(?:grand |sub[- ]?|sous[- ])?tota(?:ls?|le|al|ux)|sum|summa|suma|(?:zwischen|gesamt)?summe"
    "|(?:ins)?gesamt|(?:gesamt|teil)?ergebnis|razem|итого?|всего"
)
_MEANS = "average|mean|mittelwert|moyenne|promedio"
_ASIAN = "合计|合計|小计|小計|总计|総計|汇总|集計"
TOTAL = re.compile(f"(?:{_SUMS}|{_MEANS}|{_ASIAN}):?", re.IGNORECASE)
_NAMED = rf"^\W*(?:{_SUMS}|{_MEANS})(?:[ :,(-]|$)|[ (-](?:{_SUMS}|{_MEANS})[ :)]*$|{_ASIAN}"
_TOLERANCE = 1e-3  # totals are often worked out before their parts are rounded
_MOST_COLUMNS = 100


def total_rows(grid: Grid, head: Head, rows: np.ndarray) -> np.ndarray:
    """Which of the rows are totals or subtotals."""
    none = np.zeros(len(rows), dtype=bool)
    if not head.numeric or head.width < 2:
        return none
    worded = [p for p in range(min(head.width, _MOST_COLUMNS)) if p not in head.numeric]
    texts = {p: pc.utf8_trim_whitespace(grid.column(p, rows)) for p in {0, *worded}}
    named = np.any([pc.match_substring_regex(t, _NAMED, ignore_case=True) for t in texts.values()], axis=0)
    blanks = [blank for p in worded if (blank := np.asarray(pc.equal(texts[p], ""))).mean() < 0.5]
    keys = [blank for blank in blanks if blank[~named].sum() <= 0.02 * len(rows)]  # other rows fill them
    lacks_key = np.any(keys, axis=0) if keys else none
    nameless = np.all(blanks, axis=0) & ~named if blanks else none
    found = none
    for kind in (named, nameless):
        if not 0 < kind.sum() <= len(rows) / 2:
            continue
        adding = _adds_up(grid, head, rows, kind, named | nameless, or_mean=kind is named)
        if kind is named:
            # Where most such lines are totals, one that no longer adds up is still a total.
            alike = lacks_key if (kind & lacks_key).sum() > max(1, 0.9 * kind.sum()) else none
            adding = kind if adding.sum() > kind.sum() / 2 else adding | (kind & alike)
        found = found | (adding if adding.sum() >= kind.sum() / 2 or kind is named else none)
    return found


def _adds_up(
    grid: Grid, head: Head, rows: np.ndarray, asked: np.ndarray, apart: np.ndarray, *, or_mean: bool
) -> np.ndarray:
    """Whether each asked row sums the run above it, the run below it or all rows, in half its numbers."""
    places, edges = np.flatnonzero(asked), np.r_[-1, np.flatnonzero(apart), len(rows)]
    position = np.searchsorted(edges, places)
    runs = [(edges[position - 1] + 1, places), (places, edges[position + 1]), ([0], [len(rows)])]
    matches, present = np.zeros((len(runs), len(places))), np.zeros(len(places))
    for column in head.numeric:
        values = read_numbers(pd.Series(grid.column(column, rows), dtype="str")).values
        counted = ~apart & ~np.isnan(values)
        with np.errstate(all="ignore"):
            sums, counts = (np.r_[0, np.cumsum(each)] for each in (np.where(counted, values, 0), counted))
            own = np.where(values[places] == 0, np.nan, values[places])
            present += ~np.isnan(own)
            for number, (start, end) in enumerate(runs):
                total, count = sums[end] - sums[start], counts[end] - counts[start]
                is_mean = or_mean & (own != own.round()) & np.isclose(total / count, own, _TOLERANCE)
                matches[number] += (count > 1) & (np.isclose(total, own, _TOLERANCE) | is_mean)
    result = np.zeros(len(rows), dtype=bool)
    result[places] = matches.max(axis=0) >= np.maximum(1, present / 2)
    return result
