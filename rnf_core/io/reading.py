"""From a file's bytes to a table or a matrix, or to a message that says what else the file is."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from rnf_core.base.errors import InputError
from rnf_core.io.archive import gunzip, is_gzip, unpacked_chunks
from rnf_core.io.arrays import NPY_MAGIC, is_npz, is_vector, read_arrays, read_vectors
from rnf_core.io.cells.numbers import read_numbers
from rnf_core.io.census import check_cells, table_content
from rnf_core.io.decoding import decode, split_lines
from rnf_core.io.formats import recognised_format
from rnf_core.io.json import reader as json_records
from rnf_core.io.table import ReadOptions, Table
from rnf_core.io.text import structured
from rnf_core.io.text.delimited import read_delimited

_AS_TABLE, _AS_ZIP = "Save its table as CSV or Parquet", "Pack it as a zip or with gzip"
_NOT_READ = {
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|....ftyp(?:hei|mif|avi)": (
        "a picture",
        "Choose a table, or a zip or folder of pictures",
    ),
    rb"%PDF": ("a PDF", _AS_TABLE),
    rb"\x80[\x04\x05]\x95|\x80[\x02\x03][c}\]]": ("a pickle, which is never loaded", _AS_TABLE),
    rb"(?i:\s*<!DOCTYPE|\s*<html|\s*<table)": ("a web page", _AS_TABLE),
    rb"(?:\xef\xbb\xbf)?<\?xml": ("XML", _AS_TABLE),
    rb"\{\\rtf": ("an RTF document", _AS_TABLE),
    rb"SQLite format 3": ("an SQLite database", "Give it by itself, unpacked"),
    rb"....Standard (?:Jet|ACE) DB": ("an Access database", _AS_TABLE),
    rb"\x89HDF": ("HDF5 or NetCDF", _AS_TABLE),
    rb"CDF[\x01\x02\x05]": ("NetCDF", _AS_TABLE),
    rb"MATLAB \d\.\d MAT": ("a MATLAB file", _AS_TABLE),
    rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]": ("an R data file", _AS_TABLE),
    rb"ARROW1\0|FEA1|\xff\xff\xff\xff": ("an Arrow or Feather file", _AS_TABLE),
    rb"ORC[\x00-\x1f]": ("an ORC file", _AS_TABLE),
    rb"Obj\x01": ("an Avro file", _AS_TABLE),
    rb"\0{12}\xc2\xea\x81\x63": ("a SAS catalogue of formats", "Choose the sas7bdat file"),
    rb"\*\*COMPRESSED\*\*": ("a SAS CPORT file", "Save it as sas7bdat or XPORT"),
    rb".{128}DICM": ("a DICOM picture", "Save the pictures as PNG, and zip them"),
    rb"7z\xbc\xaf": ("a 7z archive", _AS_ZIP),
    rb"Rar!\x1a": ("a RAR archive", _AS_ZIP),
    rb".{257}ustar[\0 ]": ("a tar archive", "Pack its files as a zip"),
    rb"BZh\d1AY&SY": ("packed with bzip2", _AS_ZIP),
    rb"\xfd7zXZ": ("packed with xz", _AS_ZIP),
    rb"\x28\xb5\x2f\xfd": ("packed with Zstandard", _AS_ZIP),
    rb"version https://git-lfs": ("a Git LFS pointer, not the data", "Fetch it with git lfs pull"),
}


def read_table(content: bytes, options: ReadOptions | None = None, *, expected: int | None = None) -> Table:
    """`expected`, the length of a matrix, tells which blank lines of a lone column are rows."""
    if is_gzip(content):
        check_cells(unpacked_chunks(io.BytesIO(content)))
    table = _read(gunzip(content), options or ReadOptions(), expected)
    if table.cells.empty:
        raise InputError("The file has no data rows. Choose one that holds a table.")
    return replace(table, reading=replace(table.reading, multiplies=True))


def read_matrix(path: Path) -> np.ndarray:
    return matrix_in(table_content(path), path.name)[0]


def matrix_in(content: bytes, name: str) -> tuple[np.ndarray, list[str]]:
    """Features from NPY, NPZ (its largest array) or a table of numbers or vectors; and what else it holds."""
    no_numbers = InputError(f"{name} holds no numbers. Save the features as a float matrix.")
    if is_gzip(content):
        check_cells(unpacked_chunks(io.BytesIO(content)))
    content = gunzip(content)
    if content.startswith(NPY_MAGIC) or is_npz(content):
        arrays = read_arrays(content)
        array = arrays.pop(max(arrays, key=lambda key: arrays[key].size))
        if array.dtype.kind not in "fiub" or not array.size:
            raise no_numbers
        return array.reshape(len(array), -1).astype(np.float32, copy=False), list(arrays)
    columns = {
        str(title): read_vectors(cells) if is_vector(cells.iloc[0]) else read_numbers(cells).values[:, None]
        for title, cells in read_table(content).cells.items()
    }
    unused = [title for title, column in columns.items() if np.isnan(column).all()]
    if len(unused) == len(columns):
        raise no_numbers
    return np.hstack([columns[title] for title in columns if title not in unused], dtype=np.float32), unused


def _read(content: bytes, options: ReadOptions, expected: int | None) -> Table:
    if not content or content.isspace():
        raise InputError("The file is empty. Choose one that holds a table.")
    if (found := recognised_format(content)) and found.read:
        return found.read(content, options, expected)
    for sign, (kind, fix) in _NOT_READ.items():
        if re.match(sign, content[:300], re.DOTALL):
            raise InputError(f"The file is {kind}. {fix}.")
    table = _read_text(content, options, expected)
    if options.encoding or str(table.reading.encoding).startswith("utf"):
        return table
    note = f"Read as {table.reading.encoding}. If letters look wrong, name the encoding (--encoding)."
    return replace(table, reading=replace(table.reading, notes=[*table.reading.notes, note]))


def _read_text(content: bytes, options: ReadOptions, expected: int | None) -> Table:
    text, encoding = decode(content, options.encoding)
    if text.count("\0", 0, 4096) > 20:
        raise InputError("The file is not text. If it is a table, name its encoding (--encoding).")
    lines = split_lines(text)
    del text
    opening = [line.strip() for line in lines[:2000] if not json_records.is_filler(line)] or [""]
    if opening[0].startswith("{") or json_records.ARRAY_START.match(opening[0]):
        return json_records.read_json(lines, encoding)
    if opening[0].lower().startswith("@relation"):
        return structured.read_arff(lines, encoding)
    is_libsvm = any(structured.LIBSVM_LINE.fullmatch(line) for line in opening[:3])
    # Under a header, `23 4:22` is an age and a time.
    if is_libsvm and re.match(r"[-+.\d]", opening[0]) and not options.separator:
        return structured.read_libsvm(lines, encoding)
    return read_delimited(lines, options, encoding, expected)
