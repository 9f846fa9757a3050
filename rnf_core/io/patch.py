"""Applies changes to the user's own file, leaving every other cell as it was."""

import gzip
import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from rnf_core.base.errors import InputError, listed
from rnf_core.io.archive import gunzip, is_gzip
from rnf_core.io.cells.numbers import is_plain, plain_number
from rnf_core.io.changes import Caveat, Changes, Edits, Risk
from rnf_core.io.joined import JOINED, packed, parts_of
from rnf_core.io.json.editor import edited_json, holds_objects
from rnf_core.io.losses import beyond_the_table
from rnf_core.io.parquet.editor import ParquetEditor
from rnf_core.io.statistical.editor import StatisticalEditor
from rnf_core.io.statistical.reader import PROGRAMS
from rnf_core.io.table import Table
from rnf_core.io.tables import table_bytes
from rnf_core.io.text.editor import edited_text, stale_totals
from rnf_core.io.text.original_bytes import Spellings
from rnf_core.io.workbook.editor import WorkbookEditor

# Formats that cannot be written come back as another, with this ending.
REWRITTEN_AS = {"workbook": "xlsx", "numpy": "parquet", "names": "csv", "por": "sav", "sas7bdat": "xpt"}
MARK_INSTEAD = "Choose to mark the rows instead (--mark), which moves nothing and adds a column."
_EDITORS: Mapping[str, type[WorkbookEditor | ParquetEditor | StatisticalEditor]] = {
    "xlsx": WorkbookEditor,
    "parquet": ParquetEditor,
    **dict.fromkeys(PROGRAMS, StatisticalEditor),
}
_ONLY_THE_TABLE = {
    "workbook": "This kind of workbook cannot be edited, so only the audited table's values come back, "
    "as xlsx, with no formatting and with dates as text. To keep everything, save it as xlsx and audit that.",
    "numpy": "The arrays come back as the columns of a Parquet file.",
    "names": "No picture is renamed or moved: the labels come back as a CSV.",
}


def check_patchable(table: Table, changes: Changes) -> None:
    """Refuses what the format has no room for. It does not open the file; `caveats` does."""
    if (changes.weights is not None or (changes.mark and changes.dropped)) and not takes_columns(table):
        column = "weight column" if changes.weights is not None else "column that marks rows"
        kind = "this JSON" if table.reading.format == "json" else table.reading.format.upper()
        fix = (
            "Choose another way to treat unreviewed suspects"
            if changes.weights is not None
            else "Remove them instead"
        )
        raise InputError(f"A {column} cannot be added to {kind}. {fix}.")


def caveats(content: bytes, table: Table, changes: Changes) -> list[Caveat]:
    """What cannot be kept or guaranteed with these changes.

    `patched` refuses those that are unsafe. Whether the user agrees to a loss is for its caller to ask.
    """
    check_patchable(table, changes)
    reading, edits = table.reading, Edits.of(table, changes)
    found = [Caveat(_ONLY_THE_TABLE[reading.format])] if reading.format in _ONLY_THE_TABLE else []
    if reading.format == JOINED:
        for name, *part in _parts(content, table, changes):
            found += [replace(each, text=f"{name}: {each.text}") for each in caveats(*part)]  # type: ignore[arg-type]
    elif reading.format in _EDITORS and (edits or reading.format in REWRITTEN_AS):
        with _editing(table):
            found += _EDITORS[reading.format](gunzip(content), table, edits).caveats
    elif reading.format in ("workbook", "numpy"):
        with _editing(table):
            lost = beyond_the_table(gunzip(content), table)
        found += [Caveat(f"The cleaned file will lack {'; '.join(lost)}.", Risk.LOSS)] * bool(lost)
    elif reading.format == "text" and reading.totals:
        stale = stale_totals(gunzip(content).decode(reading.encoding or "utf-8"), table, edits)
        text = f"The totals on line {listed(stale)} are kept as they are, and will no longer add up."
        found += [Caveat(text, Risk.LOSS)] * bool(stale)
    if reading.matrix and edits.dropped:
        text = f"{reading.matrix} is not changed, so its rows will no longer line up with this file's."
        found.append(Caveat(text, Risk.AVOIDABLE if takes_columns(table) else Risk.LOSS))
    return found


def patched(content: bytes, table: Table, changes: Changes) -> bytes:
    check_patchable(table, changes)
    kind, edits = table.reading.format, Edits.of(table, changes)
    if kind in _ONLY_THE_TABLE:
        return _rewritten(table, edits)
    if not edits and kind not in REWRITTEN_AS:
        return content
    if kind == JOINED:
        return packed({name: patched(*part) for name, *part in _parts(content, table, changes)})  # type: ignore[arg-type]
    result = _edited(gunzip(content), table, edits)
    return gzip.compress(result, 6, mtime=0) if is_gzip(content) and kind not in REWRITTEN_AS else result


def takes_columns(table: Table) -> bool:
    """Whether a column can be added to the file, such as one that marks rows."""
    return table.reading.format not in ("arff", "libsvm") and holds_objects(table)


def _edited(content: bytes, table: Table, edits: Edits) -> bytes:
    kind, encoding = table.reading.format, table.reading.encoding or "utf-8"
    if kind in _EDITORS:
        with _editing(table):
            editor = _EDITORS[kind](content, table, edits)
            if unsafe := [caveat.text for caveat in editor.caveats if caveat.risk is Risk.UNSAFE]:
                raise InputError(" ".join([*unsafe, MARK_INSTEAD]))
            return editor.to_bytes()
    spellings = Spellings(content, encoding)
    text = spellings.text
    edited = (edited_json if kind in ("json", "jsonl") else edited_text)(text, table, edits)
    return spellings.encoded("\ufeff" * text.startswith("\ufeff") + edited)


@contextmanager
def _editing(table: Table) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # whichever of its parts is at fault, the remedy is the same
        if isinstance(error, InputError):
            raise
        what = "workbook" if table.reading.format in ("xlsx", "workbook") else "file"
        raise InputError(
            f"The {what} can be read, but is too damaged to edit, or holds something that cannot be written. "
            "Export the decision log instead, which holds every change."
        ) from error


def _parts(content: bytes, table: Table, changes: Changes) -> Iterator[tuple[str, bytes, Table, Changes]]:
    """Each file of a joined table, with its share of the changes."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name, rows, part in parts_of(table):
            columns = {
                column: {row - rows.start: value for row, value in values.items() if row in rows}
                for column, values in {**changes.others, changes.label: changes.corrections}.items()
            }
            if absent := [
                column for column, values in columns.items() if values and column not in part.cells
            ]:
                raise InputError(f"{name} has no column {absent[0]!r} to correct. Undo those corrections.")
            own = replace(
                changes,
                corrections=columns.pop(changes.label),
                others={column: values for column, values in columns.items() if values},
                dropped=frozenset(row - rows.start for row in changes.dropped if row in rows),
                weights=None if changes.weights is None else changes.weights[rows.start : rows.stop],
            )
            yield name, archive.read(name), part, own


def _rewritten(table: Table, edits: Edits) -> bytes:
    cells, kind = table.cells.copy(), REWRITTEN_AS[table.reading.format]
    for column in edits.corrections:
        old = cells[column.name]
        new = old.astype(object)
        for row, value in column.values.items():
            is_number = is_plain(column.texts.iloc[column.neighbour(row)])
            new.iloc[row] = (
                value if old.dtype.kind in "fiu" else plain_number(value) if is_number else column.spelt(row)
            )
        is_whole = old.dtype.kind in "iu" and all(
            float(v).is_integer() and abs(v) < 2**53 for v in column.values.values()
        )
        cells[column.name] = new.astype("int64" if is_whole else float if old.dtype.kind in "fiu" else "str")
    cells = cells.assign(**edits.added)[edits.kept(len(cells))]
    return cells.to_parquet(index=False) if kind == "parquet" else table_bytes(cells, kind)
