"""Tells a file's format from its content, since names mislead, and calls the right reader."""

from pathlib import Path

import numpy as np

from rnf_core.base.errors import InputError
from rnf_core.read import json_records, structured
from rnf_core.read.archive import gunzip, read_file
from rnf_core.read.delimited import read_delimited
from rnf_core.read.matrix import NPY_MAGIC, arrays_to_table, is_npz, is_vector, read_arrays, read_vectors
from rnf_core.read.numbers import read_numbers
from rnf_core.read.sheets import read_workbook
from rnf_core.read.table import ReadOptions, Table
from rnf_core.read.text import decode, split_lines

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_TABLES = {
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x80\x04\x95": "a pickle, which is never loaded",
    b"\x80\x05\x95": "a pickle, which is never loaded",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
}


def read_table(content: bytes, options: ReadOptions | None = None) -> Table:
    table = _read(gunzip(content), options or ReadOptions())
    if table.cells.empty:
        raise InputError("The file has no data rows. Choose one that holds a table.")
    return table


def read_matrix(path: Path) -> np.ndarray:
    """A feature matrix from NPY, NPZ (its largest array) or a table of numbers or vectors."""
    content = gunzip(read_file(path))
    if content.startswith(NPY_MAGIC) or is_npz(content):
        array = max(read_arrays(content).values(), key=lambda array: array.size)
        if array.dtype.kind not in "fiub" or not array.size:
            raise InputError(f"{path.name} holds no numbers. Save the features as a float matrix.")
        return array.reshape(len(array), -1).astype(np.float32, copy=False)
    columns = [
        read_vectors(cells) if is_vector(cells.iloc[0]) else read_numbers(cells).values[:, None]
        for _, cells in read_table(content).cells.items()
    ]
    if not (numeric := [column for column in columns if not np.isnan(column).all()]):
        raise InputError(f"{path.name} holds no numbers. Save the features as a float matrix.")
    return np.hstack(numeric, dtype=np.float32)


def _read(content: bytes, options: ReadOptions) -> Table:
    if not content.strip():
        raise InputError("The file is empty. Choose one that holds a table.")
    for magic, kind in _NOT_TABLES.items():
        if content.startswith(magic):
            raise InputError(f"The file is {kind}. Choose a table, or a zip or folder of images.")
    if content.startswith(b"PAR1") and b"\x15" in content[:64]:
        return structured.read_parquet(content)
    if content.startswith(NPY_MAGIC) or is_npz(content):
        return arrays_to_table(read_arrays(content))
    if content.startswith(_WORKBOOK_MAGIC):
        return read_workbook(content, options)

    text, encoding = decode(content, options.encoding)
    if text.count("\0", 0, 4096) > 20:
        raise InputError("The file is not text. If it is a table, name its encoding (--encoding).")
    lines = split_lines(text)
    del text
    opening = [line.strip() for line in lines[:2000] if not json_records.is_filler(line)] or [""]
    if opening[0].startswith("{"):
        return json_records.read_json_lines(lines, encoding)
    if json_records.ARRAY_START.match(opening[0]):
        return json_records.read_json_array(lines, encoding)
    if opening[0].lower().startswith("@relation"):
        return structured.read_arff(lines, encoding)
    if any(structured.LIBSVM_LINE.fullmatch(line) for line in opening[:3]) and not options.separator:
        return structured.read_libsvm(lines, encoding)
    return read_delimited(lines, options, encoding)
