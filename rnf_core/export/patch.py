"""Applies changes to the user's own file, leaving every other cell as it was."""

import gzip
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rnf_core.base.errors import InputError
from rnf_core.export import json_edits
from rnf_core.export.tables import table_bytes
from rnf_core.read.archive import gunzip, is_gzip
from rnf_core.read.delimited import field_spans
from rnf_core.read.json_records import split_array
from rnf_core.read.numbers import plain_number
from rnf_core.read.spelling import Speller, write_like
from rnf_core.read.table import Table, unique_names
from rnf_core.read.text import split_lines

_ARFF_FIELD = re.compile(r"""(?:^|(?<=,))\s*(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")?[^,\r\n]*""")
# Formats that cannot be patched in place are written afresh from their cells.
REWRITTEN_AS = {"workbook": "xlsx", "numpy": "parquet", "names": "csv"}


@dataclass(frozen=True)
class Changes:
    label: str
    decimal: str
    corrections: Mapping[int, float]
    dropped: frozenset[int]
    weights: np.ndarray | None = None


def check_patchable(table: Table, changes: Changes) -> None:
    if changes.weights is not None and table.reading.format in ("arff", "libsvm"):
        raise InputError(
            f"A weight column cannot be added to {table.reading.format.upper()}. "
            "Choose another way to treat unreviewed suspects."
        )


def patched(content: bytes, table: Table, changes: Changes) -> bytes:
    check_patchable(table, changes)
    kind = table.reading.format
    if kind in REWRITTEN_AS:
        return _rewritten(table, changes, REWRITTEN_AS[kind])
    if not changes.corrections and not changes.dropped and changes.weights is None:
        return content
    result = {"xlsx": _workbook, "parquet": _parquet}.get(kind, _text)(gunzip(content), table, changes)
    return gzip.compress(result, compresslevel=6, mtime=0) if is_gzip(content) else result


def _weight_name(table: Table) -> str:
    return unique_names(["weight"], table.cells.columns)[0]


def _text(content: bytes, table: Table, changes: Changes) -> bytes:
    reading = table.reading
    text = content.decode(reading.encoding or "utf-8")
    lines, is_json = split_lines(text), reading.format in ("json", "jsonl")
    if reading.format == "json":
        lines = split_array("".join(lines))
    cells = table.cells[changes.label].astype("str").fillna("")
    field = table.fields[list(table.cells.columns).index(changes.label)]
    speller = Speller.of(cells, changes.decimal)

    def edit(row: int, record: str) -> None:
        start, end = table.spans[row]
        lines[start:end] = [record] + [""] * (end - start - 1)

    for row, value in changes.corrections.items():
        record, old = "".join(lines[slice(*table.spans[row])]), cells.iloc[row]
        spelt = speller.write(value, old)
        if is_json:
            edit(row, json_edits.with_value(record, changes.label, value, spelt))
        else:
            spelt = plain_number(value) if reading.format == "libsvm" else spelt
            edit(row, _with_field(record, field, spelt, reading.separator or ",", reading.format))
    if changes.weights is not None:
        separator, name = reading.separator or ",", _weight_name(table)
        for row, weight in enumerate(changes.weights):
            record = "".join(lines[slice(*table.spans[row])])
            if is_json:
                edit(row, json_edits.with_new_key(record, name, weight))
            else:
                spelt = write_like(weight, "", changes.decimal)
                edit(row, _with_last_field(record, max(table.fields) + 1, spelt, separator))
        if reading.header_row:
            header = lines[reading.header_row - 1]
            place = max(table.fields) + 1 - (len(field_spans(header, separator)) == max(table.fields))
            lines[reading.header_row - 1] = _with_last_field(header, place, name, separator)
    for row in changes.dropped:
        edit(row, "")
    edited = json_edits.joined_array(lines) if reading.format == "json" else "".join(lines)
    return ("\ufeff" * text.startswith("\ufeff") + edited).encode(reading.encoding or "utf-8")


def _with_field(record: str, field: int, new: str, separator: str, kind: str = "text") -> str:
    def spans_of(text: str) -> list[tuple[int, int]]:
        return (
            [m.span() for m in _ARFF_FIELD.finditer(text)] if kind == "arff" else field_spans(text, separator)
        )

    if (short := field + 1 - len(spans_of(record))) > 0:
        body = record.rstrip("\r\n")
        record = body + (" NA" if separator == " " else separator) * short + record[len(body) :]
    start, end = spans_of(record)[field]
    old = record[start:end]
    if old.strip().startswith('"') or separator in new:
        new = f'"{new}"'
    return record[:start] + (old.replace(old.strip(), new) if old.strip() else new) + record[end:]


def _with_last_field(record: str, field: int, new: str, separator: str) -> str:
    spans = field_spans(record, separator)
    if len(spans) < field:
        return _with_field(record, field, new, separator)
    end = spans[field - 1][1]
    return record[:end] + separator + (f'"{new}"' if separator in new else new) + record[end:]


def _workbook(content: bytes, table: Table, changes: Changes) -> bytes:
    try:
        return _edited_workbook(content, table, changes)
    except Exception as error:  # whichever of its parts is at fault, the remedy is the same
        raise InputError(
            "The workbook can be read, but is too damaged to edit. "
            "Export the decision log instead, which holds every change."
        ) from error


def _edited_workbook(content: bytes, table: Table, changes: Changes) -> bytes:
    from rnf_core.export.workbook.sheet import Sheet

    sheet, lines = Sheet(content, str(table.reading.sheet)), (table.spans[:, 0] + 1).tolist()
    field = table.fields[list(table.cells.columns).index(changes.label)] + 1
    for row, value in changes.corrections.items():
        sheet.write(lines[row], field, value)
    if changes.weights is not None:
        column = sheet.width + 1
        for line, weight in zip(lines, changes.weights.tolist(), strict=True):
            sheet.write(line, column, weight)
        if table.reading.header_row:
            sheet.write(table.reading.header_row, column, _weight_name(table))
    if changes.dropped:
        sheet.remove_rows([lines[row] for row in changes.dropped])
    return sheet.to_bytes()


def _parquet(content: bytes, table: Table, changes: Changes) -> bytes:
    data = pq.read_table(io.BytesIO(content))
    position = list(table.cells.columns).index(changes.label)
    field, values = data.field(position), data.column(position).to_pylist()
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    try:
        for row, value in changes.corrections.items():
            spelt = write_like(value, values[row] or "", changes.decimal) if is_text else plain_number(value)
            values[row] = pa.scalar(spelt).cast(kind).as_py()
        column = pa.array(values, field.type)
    except pa.ArrowException:  # such as 4.5 among whole numbers: the column widens, rather than lose it
        column = pa.array(
            [changes.corrections.get(row, v if v is None else float(v)) for row, v in enumerate(values)],
            pa.float64(),
        )
        data = data.replace_schema_metadata()
    data = data.set_column(position, field.with_type(column.type), column)
    if changes.weights is not None:
        data = data.append_column(_weight_name(table), pa.array(changes.weights))
    if changes.dropped:
        data = data.filter(~np.isin(np.arange(len(data)), list(changes.dropped)))
    pq.write_table(data, buffer := io.BytesIO())
    return buffer.getvalue()


def _rewritten(table: Table, changes: Changes, kind: str) -> bytes:
    cells = table.cells.copy()
    labels = cells[changes.label].astype(object)
    for row, value in changes.corrections.items():
        labels.iloc[row] = value if kind == "parquet" else plain_number(value)
    cells[changes.label] = labels.astype(float if kind == "parquet" else "str")
    if changes.weights is not None:
        cells[_weight_name(table)] = changes.weights
    return table_bytes(cells.drop(index=list(changes.dropped)), kind)
