"""Parquet, with the fields of its structs as columns."""

import io
import json
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rnf_core.base.errors import InputError, listed
from rnf_core.base.limits import MEGABYTE, Limit
from rnf_core.io.cells.arrow import CALENDAR_SECONDS, FAR_DATES, to_cells
from rnf_core.io.table import Reading, Table, unique_names

_BINARY = (
    pa.types.is_binary,
    pa.types.is_large_binary,
    pa.types.is_fixed_size_binary,
    pa.types.is_binary_view,
)
_LISTS = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}  # in a second
_DAY = 86_400
_LONGEST_ID = 32  # bytes; longer binary cells are pictures and the like


def read_parquet(content: bytes) -> Table:
    try:
        _check_size(content)
        # Nanoseconds, Arrow's default, cannot hold the year 9999.
        return table_of(pq.ParquetFile(io.BytesIO(content), coerce_int96_timestamp_unit="us").read())
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError):
        raise InputError("The Parquet file is damaged or cut short. Save it again.") from None


def table_of(table: pa.Table) -> Table:
    """A column's path counts positions, since names may repeat."""
    leaves = [
        leaf
        for position, name in enumerate(table.column_names)
        for leaf in _leaves([position], name, table.column(position))
    ]
    names, columns = unique_names(name for _, name, _ in leaves), [_plain(c) for *_, c in leaves]
    far = [
        repr(name)
        for name, (*_, stored), column in zip(names, leaves, columns, strict=True)
        if pa.types.is_temporal(stored.type) and column is not None and column.null_count > stored.null_count
    ]
    kept = [n for n, column in enumerate(columns) if column is not None]
    cells = to_cells(pa.table([columns[n] for n in kept], [names[n] for n in kept]))
    unused = [repr(name) for name, column in zip(names, columns, strict=True) if column is None]
    notes = [f"Binary columns are not used, and are kept as they are: {listed(unused)}."] * bool(unused)
    notes += [FAR_DATES.format(listed(far))] * bool(far)
    orders = {
        name: pa.chunked_array(stored).combine_chunks().dictionary.cast(pa.string()).to_pylist()
        for name, (*_, stored) in zip(names, leaves, strict=True)
        if pa.types.is_dictionary(stored.type)
        and stored.type.ordered
        and pa.types.is_large_string(stored.type.value_type) | pa.types.is_string(stored.type.value_type)
    }
    reading = Reading("parquet", notes=notes, paths=[leaves[n][0] for n in kept], orders=orders)
    return Table(cells, reading, fields=range(cells.shape[1]))


def _check_size(content: bytes) -> None:
    metadata = pq.read_metadata(io.BytesIO(content))
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    values = [sum(group.column(c).num_values for group in groups) for c in range(metadata.num_columns)]
    Limit.RNF_MAX_CELLS.check(sum(values), "The table")
    size = sum(group.total_byte_size for group in groups)
    Limit.RNF_MAX_UNPACKED_MB.check(size / MEGABYTE, "The table")
    # A long text that repeats is stored once, and takes its room again in every row that is read.
    if size * metadata.num_rows / MEGABYTE > Limit.RNF_MAX_UNPACKED_MB.most:
        texts = [c.path for c in metadata.schema if c.physical_type == "BYTE_ARRAY" and "." not in c.path]
        size = 0
        for batch in pq.ParquetFile(io.BytesIO(content), read_dictionary=texts).iter_batches(columns=texts):
            for column in batch.columns:
                if pa.types.is_dictionary(column.type):
                    size += pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
            Limit.RNF_MAX_UNPACKED_MB.check(size / MEGABYTE, "The table")


def _leaves(
    path: list[int], name: str, column: pa.ChunkedArray
) -> Iterator[tuple[list[int], str, pa.ChunkedArray]]:
    if not pa.types.is_struct(column.type):
        yield path, name, column
        return
    for position, (field, child) in enumerate(zip(column.type, column.flatten(), strict=True)):
        yield from _leaves([*path, position], f"{name}.{field.name}", child)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array | None:
    """The column in a type that pandas can show and store, or None if it holds nothing to read."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type))
    if pa.types.is_dictionary(kind) and not pa.types.is_string(kind.value_type):
        return _plain(column.cast(kind.value_type))
    if pa.types.is_string_view(kind):
        return column.cast(pa.large_string())
    if pa.types.is_time(kind):
        ticks = _ticks(column)
        if kind.unit == "ns" or (pc.max(ticks).as_py() or 0) >= _DAY * TICKS[kind.unit]:
            return ticks.cast(pa.duration(kind.unit))  # Python's times have neither nanoseconds nor 24:00
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return _within_the_calendar(column)
    if pa.types.is_float16(kind):
        return column.cast(pa.float32())
    if any(is_kind(kind) for is_kind in _BINARY):
        column = column.cast(pa.large_binary())
        try:
            return column.cast(pa.large_string())  # older writers do not mark text as such
        except pa.ArrowInvalid:
            is_id = pc.max(pc.binary_length(column)).as_py() <= _LONGEST_ID
            return pa.array([(cell and cell.hex()) or None for cell in column.to_pylist()]) if is_id else None
    item = kind
    while any(is_kind(item) for is_kind in _LISTS):
        item = item.value_type
    if pa.types.is_nested(kind) and not (pa.types.is_integer(item) or pa.types.is_floating(item)):
        cells = (
            None if c is None else json.dumps(c, ensure_ascii=False, default=str) for c in _listed(column)
        )
        return pa.array(cells, pa.large_string())
    return column


def _ticks(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64()).cast(pa.int64())


def _within_the_calendar(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Databases write the date infinity as the largest number that the type holds."""
    kind, ticks = column.type, _ticks(column).cast(pa.float64(), safe=False)
    per_second = 1 / _DAY if pa.types.is_date32(kind) else TICKS[getattr(kind, "unit", "ms")]
    first, last = (seconds * float(per_second) for seconds in CALENDAR_SECONDS)
    is_real = pc.and_(pc.greater_equal(ticks, first), pc.less(ticks, last + per_second))
    return pc.if_else(pc.and_(is_real, pc.less(pc.abs(ticks), 2.0**63)), column, pa.scalar(None, kind))


def _listed(column: pa.ChunkedArray) -> list[object]:
    """A nested column's cells. One with a time that Python cannot hold is given as Arrow shows it."""
    try:
        return column.to_pylist()
    except (ValueError, OverflowError):
        return [column.slice(row, 1).to_string(skip_new_lines=True) for row in range(len(column))]
