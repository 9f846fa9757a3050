"""The file formats, declared once: how each is recognised, read and edited."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from rnf_core.base.plugins import registered
from rnf_core.io.arrays import NPY_MAGIC, arrays_to_table, is_npz, read_arrays
from rnf_core.io.changes import Editor, Edits
from rnf_core.io.json.editor import edited_json, holds_objects
from rnf_core.io.parquet.editor import ParquetEditor
from rnf_core.io.parquet.reader import read_parquet
from rnf_core.io.rewriting import Rewriter
from rnf_core.io.statistical.editor import StatisticalEditor
from rnf_core.io.statistical.reader import read_statistical, statistical_format
from rnf_core.io.table import ReadOptions, Table
from rnf_core.io.text.editor import TextEditor
from rnf_core.io.workbook.editor import WorkbookEditor
from rnf_core.io.workbook.reader import read_workbook

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DELIMITED, _JSON = (".csv", ".tsv"), (".json", ".jsonl", ".ndjson")


@dataclass(frozen=True)
class Format:
    """Formats are told by their content, since names mislead. One with no `recognises` is read as text, or
    by the reader of a kindred format."""

    suffixes: Sequence[str]  # of its files
    editor: Callable[[bytes, Table, Edits], Editor]
    recognises: Callable[[bytes], object] | None = None
    read: Callable[[bytes, ReadOptions, int | None], Table] | None = None
    """(content, options, the number of rows that a matrix beside it has)"""
    written_as: str | None = None  # the ending of the format that it comes back as, if it cannot be written
    takes_columns: Callable[[Table], bool] = lambda table: True


def _rewritten(suffixes: Sequence[str], kind: str, notice: str, **reader: Any) -> Format:
    return Format(suffixes, partial(Rewriter, kind=kind, notice=notice), written_as=kind, **reader)


def _statistical(program: str, *suffixes: str, written_as: str | None = None) -> Format:
    return Format(
        suffixes,
        StatisticalEditor,
        lambda content: statistical_format(content) == program,
        lambda content, options, _: read_statistical(content, program, options.encoding),
        written_as,
    )


FORMATS = {
    "text": Format(_DELIMITED, TextEditor),
    "arff": Format((".arff", *_DELIMITED), TextEditor, takes_columns=lambda table: False),
    "libsvm": Format(_DELIMITED, TextEditor, takes_columns=lambda table: False),
    "json": Format(_JSON, partial(TextEditor, edit=edited_json), takes_columns=holds_objects),
    "jsonl": Format(_JSON, partial(TextEditor, edit=edited_json), takes_columns=holds_objects),
    "names": _rewritten((), "csv", "No picture is renamed or moved: the labels come back as a CSV."),
    "sav": _statistical("sav", ".sav", ".zsav"),
    "por": _statistical("por", ".por", written_as="sav"),
    "dta": _statistical("dta", ".dta"),
    "xport": _statistical("xport", ".xpt"),
    "sas7bdat": _statistical("sas7bdat", ".sas7bdat", written_as="xpt"),
    "workbook": _rewritten(
        (".xls", ".xlsb", ".ods"),
        "xlsx",
        "This kind of workbook cannot be edited, so only the audited table's values come back, as xlsx, "
        "with no formatting and with dates as text. To keep everything, save it as xlsx and audit that.",
    ),
    "xlsx": Format(
        (".xlsx", ".xlsm"), WorkbookEditor, lambda content: content.startswith(_WORKBOOK_MAGIC), read_workbook
    ),
    "numpy": _rewritten(
        (".npy", ".npz"),
        "parquet",
        "The arrays come back as the columns of a Parquet file.",
        recognises=lambda content: content.startswith(NPY_MAGIC) or is_npz(content),
        read=lambda content, *_: arrays_to_table(read_arrays(content)),
    ),
    "parquet": Format(
        (".parquet",),
        ParquetEditor,
        lambda content: content.startswith(b"PAR1") and b"\x15" in content[:64],
        lambda content, *_: read_parquet(content),
    ),
}


def recognised_format(content: bytes) -> Format | None:
    """A later format comes before an earlier one: an NPZ file is also a zip, as a plugin's may be."""
    return next(
        (each for each in reversed(FORMATS.values()) if each.recognises and each.recognises(content)), None
    )


def format_of(table: Table) -> Format:
    return registered(FORMATS, table.reading.format, "file format")


def table_suffixes() -> set[str]:
    """The endings by which a table is looked for in a zip or a folder."""
    endings = {suffix for each in FORMATS.values() for suffix in each.suffixes}
    return endings - {".json", ".npy", ".npz"} | {".txt", ".dat", ".gz"}
