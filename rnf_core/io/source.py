"""What the user pointed at: a table, pictures with their labels, a matrix with its labels."""

import zipfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from rnf_core.base.errors import InputError, listed
from rnf_core.io.archive import open_zip
from rnf_core.io.arrays import flat_arrays
from rnf_core.io.census import table_content
from rnf_core.io.contents import Labels, find_labels, only_table, paired, why_unused
from rnf_core.io.databases.engines import engine_of
from rnf_core.io.databases.reading import read_database
from rnf_core.io.formats import table_suffixes
from rnf_core.io.parquet.folder import Folder
from rnf_core.io.pictures.images import HIDDEN, PICTURE_KINDS, FileSet
from rnf_core.io.pictures.path_labels import FILE_COLUMN, Candidate, table_from_names, which_label
from rnf_core.io.reading import matrix_in, read_table
from rnf_core.io.table import ReadOptions, Table, find_column, folded, has_column
from rnf_core.io.workbook.reader import UNCALCULATED

_LABEL_NAMES = ("y", "label", "labels", "target", "targets", "age", "ages")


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
    candidates: Sequence[Candidate] = ()  # the places in the pictures' paths that could hold the label
    unused: Mapping[str, str] = field(default_factory=dict)  # other files that came along, and why
    matrix: np.ndarray | None = None  # features, row for row
    folder: Folder | None = None  # one that is too large for memory, of which `table` is a sample

    def label(self, wanted: str | None) -> str:
        """The user's label, or else the one that the files point to."""
        if (label := wanted if wanted is not None else self.likely_label) is not None:
            return label
        if self.candidates:
            raise which_label(self.candidates)
        names = listed(map(repr, self.table.cells.columns), 20)
        raise InputError(f"Name the label column with --label: one of {names}.")


def open_source(
    data: Path | str,
    options: ReadOptions,
    *,
    images: Path | None = None,
    image_column: str | None = None,
    label: str | None = None,
    features: Path | None = None,
    may_sample: bool = False,
) -> Source:
    """A matrix and its labels may come as `data` and `features` in either order."""
    pictures = None if images is None else FileSet(images)
    if engine_of(str(data)):
        read = read_database(str(data), options)
        source = Source(read.table, read.name, read.content)
    elif options.table is not None or options.query is not None:
        raise InputError(
            f"{data} is no SQLite or DuckDB file. Check the path, or leave out the table and the query."
        )
    elif _is_file_set(data := Path(data)):
        files, is_alone = FileSet(data), not (pictures or features or options.raters)
        folder = _from_parquet(files, label, may_sample=may_sample and is_alone)
        source = folder or _from_files(files, pictures, options, image_column, label)
    else:
        if pictures is None and image_column is not None:
            raise InputError("An image column needs pictures. Say where they are with --images.")
        content = table_content(data)
        source = Source(read_table(content, options), data.name, content)
    if features is not None:
        source = _with_matrix(source, features, options, label)
    if pictures is not None and source.files is None:
        labels = paired(
            Labels(source.table, source.name, source.content), _with_images(pictures), image_column
        )
        source = replace(
            _pictured(labels, pictures, why_unused(pictures, pictures.images)), matrix=source.matrix
        )
    _check_calculated(source.table, label)
    return _with_unused_noted(replace(source, likely_label=source.likely_label or _likely_label(source)))


def _is_file_set(path: Path) -> bool:
    """Workbooks and NPZ files are zips too."""
    if path.is_dir():
        return True
    if not path.is_file() or not zipfile.is_zipfile(path):
        return path.is_file() and path.suffix.lower() == ".zip"
    with open_zip(path, path.name) as archive:
        names = set(archive.namelist())
    is_workbook = (
        bool({"[Content_Types].xml", "xl/workbook.bin"} & names) or {"mimetype", "content.xml"} <= names
    )
    return not is_workbook and not (names and all(name.endswith(".npy") for name in names))


def _with_images(files: FileSet) -> FileSet:
    if not files.images:
        held = "".join(f" {why}: {listed(names, 3)}." for why, names in _by_reason(why_unused(files)).items())
        raise InputError(f"{files.path.name} holds no {PICTURE_KINDS} pictures.{held or ' Check the path.'}")
    return files


def _from_parquet(files: FileSet, label: str | None, *, may_sample: bool) -> Source | None:
    """None unless the files are the parts of one table."""
    folder, name = Folder.of(files), files.path.resolve().name
    if files.images or not folder.names:
        return None
    unused = {each: why for each, why in why_unused(files, folder.names).items() if "/_" not in f"/{each}"}
    # Beside another table, the Parquet files may be only its features.
    if any(Path(each).suffix.lower() in table_suffixes() - {".txt"} for each in unused) and not folder.has(
        label
    ):
        return None
    is_one_table = folder.is_one_table(label)
    is_large = files.path.is_dir() and (is_one_table or len(folder.names) == 1) and not folder.fits_in_memory
    if not (is_large or is_one_table):
        return None
    if is_large and not may_sample:
        raise InputError(
            f"{name} is too large for memory, so it can only be audited afresh, with one label and no "
            "pictures or matrix. Use a part of it, or raise RNF_MEMORY_CELLS."
        )
    table, content = folder.sample() if is_large else folder.whole()
    return Source(table, name, content, unused=unused, folder=folder if is_large else None)


def _from_files(
    files: FileSet, beside: FileSet | None, options: ReadOptions, image_column: str | None, label: str | None
) -> Source:
    pictures = files if beside is None else _with_images(beside)
    if not pictures.images:
        only = only_table(files, options, label)
        return Source(only.table, only.name, only.content, unused=why_unused(files, [only.name]))
    labels, passed_over, failure = find_labels(files, pictures, options, image_column, label)
    used = [*(labels.files if labels else ()), *(pictures.images if beside is None else ())]
    unused = why_unused(files, used) | passed_over | (why_unused(beside, beside.images) if beside else {})
    if labels is not None:
        return _pictured(labels, pictures, unused)
    try:
        table, likely, candidates = table_from_names(pictures.images, label)
    except InputError as error:
        raise InputError(f"{failure} {error}") if failure else error from None
    source = Source(table, "labels.csv", b"", pictures, FILE_COLUMN, pictures.images)
    return replace(source, likely_label=likely, candidates=candidates, unused=unused)


def _pictured(labels: Labels, files: FileSet, unused: Mapping[str, str]) -> Source:
    unlabelled = sorted(set(files.images) - set(labels.pictures))
    source = Source(labels.table, labels.name, labels.content, files, labels.column, labels.pictures)
    return replace(source, without_picture=labels.problems, unlabelled=unlabelled, unused=unused)


def _with_matrix(source: Source, features: Path, options: ReadOptions, label: str | None) -> Source:
    name, content = features.name, table_content(features)
    if other := _labels_instead(source, name, content, options, label):
        source, name, content = other, source.name, source.content
    matrix, unused = matrix_in(content, name)
    if len(matrix) != len(source.table.cells) and source.table.cells.shape[1] == 1:
        source = replace(source, table=read_table(source.content, options, expected=len(matrix)))
    if len(matrix) != len(source.table.cells):
        raise InputError(
            f"The feature matrix has {len(matrix):,} rows and the table {len(source.table.cells):,}. "
            "Give one row of features for each row of the table, in the same order."
        )
    left = {f"{part} in {name}": "Not part of the feature matrix" for part in unused}
    table = replace(source.table, reading=replace(source.table.reading, matrix=name))
    return replace(source, table=table, matrix=matrix, unused={**source.unused, **left})


def _labels_instead(
    first: Source, name: str, content: bytes, options: ReadOptions, label: str | None
) -> Source | None:
    """The second file as the labels, if the first is the matrix."""
    table = first.table
    named = label is not None and not label.isdecimal()
    if first.files is not None or (named and has_column(table, str(label))):
        return None
    is_bare = table.reading.format == "numpy" and _likely_label(first) is None
    is_bare |= table.reading.header_row == 0 or all(title.isdecimal() for title in table.cells)
    if not is_bare and not named:
        return None
    second = read_table(content, options)
    if second.reading.format == "numpy" and not flat_arrays(second):
        return None
    fits = has_column(second, str(label)) if named else second.cells.shape[1] < table.cells.shape[1]
    return Source(second, name, content) if fits or (is_bare and second.cells.shape[1] == 1) else None


def _likely_label(source: Source) -> str | None:
    """The one array or column that stands beside a matrix, or the one that is called a label."""
    cells = source.table.cells
    if source.table.reading.format == "numpy":
        names = [name for name in flat_arrays(source.table) if cells[name].dtype.kind in "fiu"]
    elif source.matrix is not None:
        names = list(cells)
    else:
        return None
    called = [name for name in names if folded(name) in _LABEL_NAMES]
    return next((each[0] for each in (called, names) if len(each) == 1), None)


def _check_calculated(table: Table, label: str | None) -> None:
    if label is not None and has_column(table, label):
        name = find_column(table.cells.columns, label)
        if name in table.reading.uncalculated:
            raise InputError(f"{name!r} holds formulas with no results. {UNCALCULATED}")


def _by_reason(unused: Mapping[str, str]) -> dict[str, list[str]]:
    """Leaves out what a system drops into every folder."""
    names = defaultdict(list)
    for name, why in unused.items():
        if why != HIDDEN:
            names[why.rstrip(".")].append(name)
    return names


def _with_unused_noted(source: Source) -> Source:
    notes = [
        f"Not used ({len(names):,}): {listed(names, 5)}. {why}."
        for why, names in _by_reason(source.unused).items()
    ]
    reading = replace(source.table.reading, notes=[*source.table.reading.notes, *notes])
    return replace(source, table=replace(source.table, reading=reading))
