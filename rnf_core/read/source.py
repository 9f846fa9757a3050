"""What the user pointed at: a table, pictures with their labels, or both."""

import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from rnf_core.base.errors import InputError, listed
from rnf_core.read.archive import read_file
from rnf_core.read.formats import read_table
from rnf_core.read.image_labels import FILE_COLUMN, FileIndex, file_column, table_from_names
from rnf_core.read.images import FileSet
from rnf_core.read.numbers import is_missing
from rnf_core.read.table import ReadOptions, Table, find_column

TABLE_SUFFIXES = {
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    ".gz",
    ".xlsx",
    ".xls",
    ".ods",
    ".parquet",
    ".jsonl",
    ".arff",
}
_MOST_TABLES_TRIED = 20


@dataclass(frozen=True)
class Source:
    """`content` is the table's file as it came, which the cleaned export patches."""

    table: Table
    name: str
    content: bytes
    files: FileSet | None = None
    image_column: str | None = None
    pictures: Sequence[str | None] = ()  # each row's file
    without_picture: Mapping[int, str] = field(default_factory=dict)  # why a row has none
    unlabelled: Sequence[str] = ()  # pictures that no row names
    likely_label: str | None = None


def open_source(
    data: Path,
    options: ReadOptions,
    *,
    images: Path | None = None,
    image_column: str | None = None,
    label: str | None = None,
) -> Source:
    if not _is_file_set(data):
        content = read_file(data)
        source = Source(read_table(content, options), data.name, content)
        if images is None and image_column is not None:
            raise InputError("An image column needs pictures. Say where they are with --images.")
        return source if images is None else _with_pictures(source, FileSet(images), image_column)

    files = FileSet(data)
    tables = [name for name in files.names if PurePosixPath(name).suffix.lower() in TABLE_SUFFIXES]
    pictures = files if images is None else FileSet(images)
    if not pictures.images:
        if len(tables) != 1:
            held = f"{len(tables)} tables ({listed(tables)})" if tables else "no table"
            raise InputError(f"{data.name} holds no pictures and {held}. Choose one table, or add pictures.")
        return _table_in(files, tables[0], options)

    index, best, best_fit, failure = FileIndex(pictures.images), None, (False, 0.0), None
    for name in sorted(tables, key=lambda name: name.count("/"))[:_MOST_TABLES_TRIED]:
        try:
            source = _table_in(files, name, options)
        except InputError as error:  # a read-me is no table, but a broken labels file must be reported
            failure = failure or (None if name.lower().endswith(".txt") else InputError(f"{name}: {error}"))
            continue
        share = file_column(source.table.cells, index)[1]
        fit = (share > 0 and _has_column(source.table, label), share * len(source.table.cells))
        if fit > best_fit or (best is None and not name.lower().endswith(".txt")):
            best, best_fit = source, fit
    if failure is not None and not best_fit[1]:
        raise failure
    if best is not None:
        return _with_pictures(best, pictures, image_column)
    table, likely = table_from_names(pictures.images, label)
    return Source(table, "labels.csv", b"", pictures, FILE_COLUMN, pictures.images, likely_label=likely)


def _is_file_set(path: Path) -> bool:
    """Workbooks and NPZ files are zips too."""
    if path.is_dir():
        return True
    if not path.is_file() or not zipfile.is_zipfile(path):
        return path.is_file() and path.suffix.lower() == ".zip"
    names = FileSet(path).names
    is_workbook = "[Content_Types].xml" in names or {"mimetype", "content.xml"} <= set(names)
    return not is_workbook and not (names and all(name.endswith(".npy") for name in names))


def _table_in(files: FileSet, name: str, options: ReadOptions) -> Source:
    content = files.read(name)
    return Source(read_table(content, options), name, content)


def _has_column(table: Table, name: str | None) -> bool:
    with suppress(InputError):
        return name is None or bool(find_column(table.cells.columns, name))
    return False


def _with_pictures(source: Source, files: FileSet, image_column: str | None) -> Source:
    if not files.images:
        raise InputError(f"{files.path.name} holds no JPEG, PNG, WebP, BMP or TIFF pictures. Check the path.")
    cells, index = source.table.cells, FileIndex(files.images)
    column = (
        file_column(cells, index)[0] if image_column is None else find_column(cells.columns, image_column)
    )
    folder = str(PurePosixPath(source.name).parent)
    pictures: list[str | None] = []
    problems = {}
    for row, cell in enumerate(cells[column].astype("str").fillna("")):
        found = index.candidates(cell, folder)
        pictures.append(min(found) if len(found) == 1 else None)
        if len(found) > 1:
            problems[row] = f"{cell!r} could be {listed(sorted(found), 3)}."
        elif not found:
            problems[row] = (
                "No picture is named." if is_missing(cell) else f"The picture {cell!r} is missing."
            )
    if len(problems) == len(cells):
        raise InputError(
            f"No column of {source.name} names the pictures, such as {files.images[0]!r}. "
            "Add one, or name it with --image-column."
        )
    unlabelled = sorted(set(files.images) - set(pictures))
    return replace(
        source,
        files=files,
        image_column=column,
        pictures=pictures,
        without_picture=problems,
        unlabelled=unlabelled,
    )
