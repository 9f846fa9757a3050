"""Edits to Parquet, which is written again with its own types, metadata and packing."""

import io
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rnf_core.io.cells.numbers import plain_number
from rnf_core.io.changes import Caveat, Correction, Edits, Risk, category_order
from rnf_core.io.parquet.reader import TICKS
from rnf_core.io.table import Table

_SPARK = b"org.apache.spark.sql.parquet.row.metadata"
_TEXT = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view())
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_EXACT_IN_A_FLOAT = 2**53


class ParquetEditor:
    def __init__(self, content: bytes, table: Table, edits: Edits) -> None:
        self.caveats: list[Caveat] = []
        self._facts = pq.read_metadata(io.BytesIO(content))
        self._data = self._read(content)
        self._metadata = dict(self._facts.metadata or {})
        self._has_arrow_schema = self._metadata.pop(b"ARROW:schema", None) is not None
        for column in edits.corrections:
            position, *inner = (
                table.reading.paths[column.position] if table.reading.paths else [column.position]
            )
            field = self._data.field(position)
            new = self._corrected(self._data.column(position).combine_chunks(), inner, column)
            self._data = self._data.set_column(position, field.with_type(new.type), new)
            if new.type != field.type:
                self._describe(field.name, new.type)
        for name, values in edits.added.items():
            self._append(name, pa.array(values))
        if edits.dropped:
            self._drop(edits.kept(len(self._data)))
        self._check_types()

    def to_bytes(self) -> bytes:
        return self._written(self._data)

    def _read(self, content: bytes) -> pa.Table:
        """INT96 time stamps have more range and precision together than any of Arrow's units."""
        data = pq.ParquetFile(io.BytesIO(content), coerce_int96_timestamp_unit="us").read()
        if any(column.physical_type == "INT96" for column in self._facts.schema):
            finer = pq.ParquetFile(io.BytesIO(content), coerce_int96_timestamp_unit="ns").read()
            for position, (coarse, fine) in enumerate(zip(data.columns, finer.columns, strict=True)):
                if coarse.type != fine.type and pa.types.is_timestamp(coarse.type):
                    micro, nano = (each.cast(pa.int64()).fill_null(0).to_numpy() for each in (coarse, fine))
                    in_range = nano // 1_000 == micro
                    if in_range.all():
                        data = data.set_column(position, finer.field(position), fine)
                    elif (nano[in_range] % 1_000).any():
                        name = data.field(position).name
                        self.caveats.append(
                            Caveat(f"The times in {name!r} are kept to the microsecond.", Risk.LOSS)
                        )
        return data

    def _corrected(self, array: pa.Array, inner: Sequence[Any], column: Correction) -> pa.Array:
        if inner:
            children, fields, is_null = array.flatten(), list(array.type), np.array(array.is_null())
            children = [array.field(n) if not f.nullable else children[n] for n, f in enumerate(fields)]
            children[inner[0]] = self._corrected(children[inner[0]], inner[1:], column)
            fields[inner[0]] = fields[inner[0]].with_type(children[inner[0]].type)
            is_null[list(column.values)] = False
            return pa.StructArray.from_arrays(children, fields=fields, mask=pa.array(is_null))
        if pa.types.is_dictionary(kind := array.type):
            values = self._corrected(array.dictionary_decode(), (), column)
            known = array.dictionary.cast(values.type)
            categories = pa.concat_arrays([known, values.drop_null()]).unique()
            categories = categories.take(category_order(categories.to_pandas(), len(known), column.decimal))
            codes = pc.index_in(values, categories)
            with suppress(pa.ArrowException):  # one more value may not fit its narrow codes
                codes = codes.cast(kind.index_type)
            return pa.DictionaryArray.from_arrays(codes, categories, ordered=kind.ordered)
        if emptied := [row for row, value in column.values.items() if np.isnan(value)]:
            rest = replace(column, values={row: v for row, v in column.values.items() if not np.isnan(v)})
            array = pc.if_else(np.isin(np.arange(len(array)), emptied), None, array)
            return self._corrected(array, (), rest) if rest.values else array
        if kind in _TEXT:
            return _with_values(array, {row: column.spelt(row) for row in column.values})
        with suppress(pa.ArrowException, OverflowError):
            if pa.types.is_duration(kind) or pa.types.is_time(kind):
                ticks = {row: Decimal(plain_number(v)) * TICKS[kind.unit] for row, v in column.values.items()}
                counts = array.view(pa.int32() if kind.bit_width == 32 else pa.int64())
                new = _with_values(counts, {row: round(count) for row, count in ticks.items()}).view(kind)
                new.validate(full=True)
                if all(count == round(count) for count in ticks.values()):
                    return new
            else:
                exact = {
                    row: pa.scalar(plain_number(v)).cast(kind).as_py() for row, v in column.values.items()
                }
                return _with_values(array, exact)
        return self._widened(array, column)

    def _widened(self, array: pa.Array, column: Correction) -> pa.Array:
        """Such as for 4.5 among whole numbers: the column widens, rather than lose the value."""
        decimals = {row: Decimal(plain_number(value)) for row, value in column.values.items()}
        new: dict[int, Any] = dict(column.values)
        if pa.types.is_temporal(array.type):
            counts = array.view(pa.int32() if array.type.bit_width == 32 else pa.int64()).cast(pa.int64())
            wide = pc.multiply(counts, TICKS["ns"] // TICKS[array.type.unit]).view(pa.duration("ns"))
            new = {row: round(value * TICKS["ns"]) for row, value in decimals.items()}
            wide = _with_values(wide.view(pa.int64()), new).view(wide.type)
        elif pa.types.is_decimal(array.type) or (
            pa.types.is_integer(array.type)
            and np.abs(array.fill_null(0).to_numpy().astype(float)).max() > _EXACT_IN_A_FLOAT
        ):
            scale = max(
                getattr(array.type, "scale", 0), *(-int(d.as_tuple().exponent) for d in decimals.values())
            )
            wide = _with_values(array.cast(pa.decimal128(38, scale)), decimals)
        else:
            wide = _with_values(array.cast(pa.float64()), new)
        self.caveats.append(
            Caveat(
                f"A correction does not fit {column.name!r}, so its type {array.type} becomes {wide.type}."
            )
        )
        return wide

    def _append(self, name: str, values: pa.Array) -> None:
        self._data = self._data.append_column(name, values)
        self._describe(name, values.type)

    def _drop(self, kept: np.ndarray) -> None:
        """pandas stores a range index as three numbers, which cannot describe it once rows are gone."""
        with suppress(KeyError, ValueError, TypeError):
            (index,) = json.loads(self._metadata[b"pandas"])["index_columns"]
            if index["name"] is not None or (index["start"], index["step"]) != (0, 1):
                taken = index["name"] is None or index["name"] in self._data.column_names
                name = "__index_level_0__" if taken else str(index["name"])
                self._append(name, pa.array(np.arange(index["start"], index["stop"], index["step"])))
                described = json.loads(self._metadata[b"pandas"]) | {"index_columns": [name]}
                described["columns"][-1]["name"] = index["name"]
            else:
                described = json.loads(self._metadata[b"pandas"])
                described["index_columns"][0]["stop"] = int(kept.sum())
            self._metadata[b"pandas"] = json.dumps(described).encode()
        # Slices need no kernel, and Arrow's filter has none for some types.
        edges = np.flatnonzero(np.diff(np.r_[False, kept, False])).reshape(-1, 2)
        runs = [self._data.slice(start, end - start) for start, end in edges]
        self._data = pa.concat_tables(runs or [self._data.slice(0, 0)])

    def _describe(self, name: str, kind: pa.DataType) -> None:
        """pandas, Spark and Hugging Face each trust their own account of the columns over the file's."""
        if pa.types.is_nested(kind) or pa.types.is_dictionary(kind):
            return
        empty = pa.table({name: pa.array([], kind)}).to_pandas()
        entry = pa.Schema.from_pandas(empty, preserve_index=False).pandas_metadata["columns"][0]
        plain = {pa.float64(): "float64", pa.int64(): "int64"}.get(kind, str(kind))
        spark = {"float64": "double", "int64": "long"}.get(
            plain, plain.replace("decimal128", "decimal").replace(" ", "")
        )
        for key in (b"pandas", _SPARK, b"huggingface"):
            with suppress(KeyError, ValueError, TypeError, AttributeError):
                account = json.loads(self._metadata[key])
                if key == b"pandas":
                    types = {each: entry[each] for each in ("pandas_type", "numpy_type", "metadata")}
                    _entry(account["columns"], "field_name", name, entry).update(types)
                elif key == _SPARK:
                    _entry(account["fields"], "name", name, {"name": name, "nullable": True, "metadata": {}})[
                        "type"
                    ] = spark
                else:
                    account["info"]["features"][name] = {"dtype": plain, "_type": "Value"}
                self._metadata[key] = json.dumps(account).encode()

    def _check_types(self) -> None:
        """Arrow has no counterpart for a few of Parquet's types, such as ENUM."""

        def kinds(schema: Any) -> dict[str, tuple[str, str]]:
            plain = {"Int(bitWidth=32, isSigned=true)": "None", "Int(bitWidth=64, isSigned=true)": "None"}
            named = (
                (c.path, c.physical_type, str(c.logical_type).partition(", is_from")[0].rstrip(")"))
                for c in schema
            )
            return {path: (stored, plain.get(f"{meant})", meant)) for path, stored, meant in named}

        before = kinds(self._facts.schema)
        after = kinds(pq.read_metadata(io.BytesIO(self._written(self._data.slice(0, 0)))).schema)
        told = " ".join(caveat.text for caveat in self.caveats)
        for path in before.keys() & after.keys():
            if before[path] != after[path] and repr(path) not in told:
                old, new = (
                    each[1].partition("(")[0].replace("None", each[0]) for each in (before[path], after[path])
                )
                self.caveats.append(
                    Caveat(f"{path!r} keeps its values, but is stored as {new}, not {old}.", Risk.LOSS)
                )

    def _written(self, data: pa.Table) -> bytes:
        facts, columns = self._facts, list(self._facts.schema)
        packing = facts.row_group(0).column(0).compression.replace("UNCOMPRESSED", "NONE")
        data = data.replace_schema_metadata(self._metadata)
        with pq.ParquetWriter(
            buffer := io.BytesIO(),
            data.schema,
            compression=packing if packing in ("NONE", "GZIP", "BROTLI", "ZSTD", "LZ4") else "SNAPPY",
            use_deprecated_int96_timestamps=any(column.physical_type == "INT96" for column in columns),
            store_decimal_as_integer=any(
                c.converted_type == "DECIMAL" and "INT" in c.physical_type for c in columns
            ),
            use_compliant_nested_type=not any(column.path.endswith(".list.item") for column in columns),
            store_schema=self._has_arrow_schema,
        ) as writer:
            writer.write_table(
                data,
                row_group_size=max(1, *(facts.row_group(n).num_rows for n in range(facts.num_row_groups))),
            )
            if not self._has_arrow_schema and self._metadata:
                writer.add_key_value_metadata(self._metadata)
        return buffer.getvalue()


def _with_values(array: pa.Array, values: dict[int, Any]) -> pa.Array:
    kind, rows = _WITHOUT_VIEWS.get(array.type, array.type), sorted(values)
    order = np.arange(len(array))
    order[rows] = len(array) + np.arange(len(rows))
    both = pa.concat_arrays([array.cast(kind), pa.array([values[row] for row in rows], kind)])
    return both.take(order).cast(array.type)


def _entry(entries: list[dict[str, Any]], key: str, name: str, new: dict[str, Any]) -> dict[str, Any]:
    if not any(entry.get(key) == name for entry in entries):
        entries.append(new)
    return next(entry for entry in entries if entry.get(key) == name)
