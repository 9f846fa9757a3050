"""Applies changes to the user's own file, leaving every other cell as it was."""

import gzip
import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath

import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.io.archive import gunzip, is_gzip
from rnf_core.io.changes import Caveat, Changes, Edits, Risk
from rnf_core.io.formats import FORMATS, format_of
from rnf_core.io.joined import JOINED, packed, parts_of
from rnf_core.io.panels import unstacked
from rnf_core.io.reading import read_table
from rnf_core.io.table import FRAME, ReadOptions, Table

MARK_INSTEAD = "Choose to mark the rows instead (--mark), which moves nothing and adds a column."
# Excel refuses a workbook whose name belies its kind.
_WORKBOOKS = {
    b"sheet.macroEnabled.main": ".xlsm",
    b"template.macroEnabled.main": ".xltm",
    b"spreadsheetml.template.main": ".xltx",
    b"": ".xlsx",
}


def check_patchable(table: Table, changes: Changes) -> None:
    """Refuses what the format has no room for. It does not open the file; `caveats` does."""
    if (changes.weights is not None or (changes.mark and changes.dropped)) and not takes_columns(table):
        column = "weight column" if changes.weights is not None else "column that marks rows"
        kind = "this JSON" if table.reading.format == "json" else table.reading.format.upper()
        kind = "a file with several ratings in a row" if table.reading.raters else kind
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
    table, changes = as_in_the_file(content, table, changes)
    reading, edits = table.reading, Edits.of(table, changes)
    found: list[Caveat] = []
    if reading.format == JOINED:
        for name, (own_content, part, own) in _parts(content, table, changes).items():
            found += [replace(each, text=f"{name}: {each.text}") for each in caveats(own_content, part, own)]
    elif edits or format_of(table).written_as:
        with _editing(table):
            found += format_of(table).editor(gunzip(content), table, edits).caveats
    if reading.matrix and edits.dropped:
        text = f"{reading.matrix} is not changed, so its rows will no longer line up with this file's."
        found.append(Caveat(text, Risk.AVOIDABLE if takes_columns(table) else Risk.LOSS))
    return found


def patched(content: bytes, table: Table, changes: Changes) -> bytes:
    check_patchable(table, changes)
    table, changes = as_in_the_file(content, table, changes)
    edits = Edits.of(table, changes)
    if table.reading.format == JOINED:
        parts = _parts(content, table, changes) if edits else {}
        return packed({name: patched(*part) for name, part in parts.items()}) if parts else content
    kind = format_of(table)
    if not edits and not kind.written_as:
        return content
    with _editing(table):
        editor = kind.editor(gunzip(content), table, edits)
        if unsafe := [caveat.text for caveat in editor.caveats if caveat.risk is Risk.UNSAFE]:
            raise InputError(" ".join([*unsafe, MARK_INSTEAD]))
        result = editor.to_bytes()
    return gzip.compress(result, 6, mtime=0) if is_gzip(content) and not kind.written_as else result


def takes_columns(table: Table) -> bool:
    """Whether a column can be added to the file, such as one that marks rows."""
    if table.reading.raters:
        return False
    return table.reading.format in (JOINED, FRAME) or format_of(table).takes_columns(table)


def as_in_the_file(content: bytes, table: Table, changes: Changes) -> tuple[Table, Changes]:
    """A panel's ratings go back to their raters' columns."""
    if not (read := table.reading).raters:
        return table, changes
    wide = read_table(content, ReadOptions(read.encoding, read.separator, read.header_row, read.sheet))
    return wide, unstacked(wide, read.raters, changes)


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


def _parts(content: bytes, table: Table, changes: Changes) -> dict[str, tuple[bytes, Table, Changes]]:
    """Each file of a joined table, with its share of the changes."""
    shares = changes.split([part["rows"] for part in table.reading.parts])
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {
            name: (
                archive.read(name),
                part,
                checked_share(name, part, own, is_folder=table.reading.is_folder),
            )
            for (name, _, part), own in zip(parts_of(table), shares, strict=True)
        }


def checked_share(name: str, part: Table, changes: Changes, *, is_folder: bool) -> Changes:
    """One file's changes, if it can take them. Files whose types differ would no longer be one table."""
    for column, values in {**changes.others, changes.label: changes.corrections}.items():
        if values and column not in part.cells:
            where = " It is in the folders' names, and no row is moved between files." * is_folder
            raise InputError(f"{name} has no column {column!r} to correct.{where} Undo those corrections.")
        is_whole = bool(values) and is_folder and pd.api.types.is_integer_dtype(part.cells[column])
        if is_whole and (odd := next((value for value in values.values() if value % 1 > 0), None)):
            raise InputError(f"{column!r} holds whole numbers, so it cannot take {odd:g}. Round that value.")
    return changes


def written_as(reading_format: str) -> str | None:
    """The ending of another format, where this one cannot be written."""
    return FORMATS[reading_format].written_as if reading_format in FORMATS else None


def check_name(content: bytes, reading_format: str, out: PurePath) -> None:
    """The cleaned file, `content`, stays in its format, so its name must not promise another."""
    endings = {name: each.suffixes for name, each in FORMATS.items()} | {JOINED: (".zip",)}
    kind = written_as(reading_format) or reading_format
    if kind == "xlsx":
        fitting: Sequence[str] = [_workbook_suffix(content)]
    else:
        fitting = next((each for each in endings.values() if f".{kind}" in each), endings.get(kind, ()))
    suffix = PurePath(out.name.lower().removesuffix(".gz")).suffix
    if (
        fitting
        and suffix not in fitting
        and any(suffix in each for each in (*endings.values(), _WORKBOOKS.values()))
    ):
        raise InputError(
            f"The cleaned file keeps the input's format. End its name in {' or '.join(fitting)}."
        )


def _workbook_suffix(content: bytes) -> str:
    with zipfile.ZipFile(io.BytesIO(gunzip(content))) as archive:
        types = archive.read("[Content_Types].xml")
    return next(suffix for sign, suffix in _WORKBOOKS.items() if sign in types)
