"""Which cells of an exported column a person typed over, and which a spreadsheet only spelt anew.

A spreadsheet that opens a CSV reads it by its own locale. It may take 2.571 for thousands, 18.000 for
eighteen or 4:22 for hours, and it saves only the digits that it shows. It does that to every cell of the same
shape, and a person does not.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from rnf_core.importing.filled_in import FilledIn
from rnf_core.io.cells.notation import read_cell
from rnf_core.io.cells.numbers import is_missing, plain_number

_SAME = 1e-7  # as close as a float32 comes
_SHOWN_DIGITS = 7  # a spreadsheet's general format shows at least this many
_WHOLE_COLUMN = 10  # fewer changes than this could all be a person's


def typed_over(
    file: FilledIn,
    name: str | None,
    written: pd.Series,
    values: np.ndarray,
    is_unusual: Callable[[int, float], bool],
) -> pd.DataFrame:
    """A line for each changed cell, with its `text`, its `readings`, and whether it `may_be_misread`.

    written, values: the text that the export held and the number that it meant, for the lines to compare.
    is_unusual: whether a value would be far off for a line.
    """
    texts = file.texts(name)[written.index]
    lines = written.index[(texts != written) & (name is not None)]
    cells = pd.DataFrame({"text": texts[lines], "was": written[lines], "value": values[lines]})
    cells["readings"] = pd.Series(file.readings(name, lines.to_numpy()), lines, dtype=object)
    parts = list(cells.itertuples(index=False))
    is_same = np.array([_is_same(text, value, readings) for text, _, value, readings in parts], dtype=bool)
    is_misread = np.array([_is_misreading(*part[1:]) for part in parts], dtype=bool) & ~is_same

    # A first or last zero changes how a cell is read, or whether that shows.
    shapes = written.str.replace(r"(?<=[\d.,:])0(?!$)|[1-9]", "9", regex=True)
    share = pd.Series(is_same | is_misread, lines).reindex(written.index, fill_value=False).groupby(shapes)
    cells["may_be_misread"] = is_misread & (share.transform("mean")[lines] >= 0.5)
    is_whole_column = cells["may_be_misread"].sum() >= max(_WHOLE_COLUMN, len(written) / 2)
    # A person's correction moves a label into the usual range, and a misreading moves it out.
    is_spreadsheets = [
        may_be_misread and (is_whole_column or all(is_unusual(line, v) or _close(v, value) for v in readings))
        for line, value, readings, may_be_misread in cells[
            ["value", "readings", "may_be_misread"]
        ].itertuples()
    ]
    return cells.loc[
        ~is_same & ~np.array(is_spreadsheets, dtype=bool), ["text", "readings", "may_be_misread"]
    ]


def _close(first: float, second: float) -> bool:
    is_whole = first % 1 == 0 and second % 1 == 0
    return math.isclose(first, second, rel_tol=1e-14 if is_whole else _SAME)


def _is_same(text: str, value: float, readings: set[float]) -> bool:
    if math.isnan(value):
        return is_missing(text) and not readings
    return bool(readings) and all(
        _close(each, value) or (_is_rounding(each, value) and _digits(each) >= _SHOWN_DIGITS)
        for each in readings
    )


def _is_misreading(was: str, value: float, readings: set[float]) -> bool:
    cell = read_cell(was)
    others = [value, *(cell.values.values() if cell else ())]
    others += [60 * value] * (was.count(":") == 1) + [value / 100] * ("%" in was)
    others += [1000 * value] * (len(was.partition(".")[2]) == 3)  # 0.571 is no grouping to us
    return any(_is_rounding(each, value) or any(_close(each, o) for o in others) for each in readings)


def _is_rounding(shown: float, value: float) -> bool:
    places = len(plain_number(shown).partition(".")[2])
    has_more = len(plain_number(value).partition(".")[2]) > places
    return has_more and abs(shown - value) <= 0.5 * 10.0**-places * (1 + _SAME)


def _digits(value: float) -> int:
    return len(plain_number(abs(value)).replace(".", "").lstrip("0"))
