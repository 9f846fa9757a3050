"""A folder of Parquet files as one table, also partitioned as Hive does. A large one is sampled."""

import hashlib
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rnf_core.base.errors import InputError
from rnf_core.base.limits import Limit
from rnf_core.io.joined import join, packed
from rnf_core.io.parquet.reader import read_parquet
from rnf_core.io.pictures.images import FileSet
from rnf_core.io.table import Table, folded

BATCH_ROWS = 100_000
_SAMPLE_ROWS, _SAMPLE_SHARE = 250_000, 0.25  # at most, and of the cells that fit in memory
_MOST_LEVELS, _ROWS_OF_A_LEVEL = 3_000, 100
_BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Folder:
    """Rows count from 0 through the files in the order of their names, as pandas and Arrow read them."""

    files: FileSet
    names: Sequence[str]

    @classmethod
    def of(cls, files: FileSet) -> "Folder":
        if any(name.startswith("_delta_log/") for name in files.names):
            raise InputError(
                "This is a Delta table, whose folder also holds rows that were replaced. Save it as Parquet."
            )
        # Writers keep their own notes under such names.
        names = [name for name in files.names if "/_" not in f"/{name}" and name.lower().endswith(".parquet")]
        return cls(files, names)

    def is_one_table(self, label: str | None) -> bool:
        """Not if the files have little in common, or if the label is in only one of them."""
        if len(self.names) < 2:
            return any(map(_partitions, self.names))
        columns = [set(map(folded, facts.schema_arrow.names)) for facts in self._facts]
        is_alike = 2 * len(set.intersection(*columns)) >= max(map(len, columns))
        return is_alike and sum(folded(label or "") in each for each in columns) != 1

    def has(self, column: str | None) -> bool:
        return column is not None and folded(column) in map(folded, self._schema.names)

    @cached_property
    def sizes(self) -> list[int]:
        return [facts.metadata.num_rows for facts in self._facts]

    @property
    def width(self) -> int:
        return len(self._schema)

    @property
    def fits_in_memory(self) -> bool:
        return sum(self.sizes) * self.width <= Limit.RNF_MEMORY_CELLS.most

    def whole(self) -> tuple[Table, bytes]:
        """The table, and its files as a zip."""
        Limit.RNF_MAX_CELLS.check(sum(self.sizes) * self.width, "The table")
        contents, tables = {name: self.files.read_table(name) for name in self.names}, {}
        for name, content in contents.items():
            with _reading(name):
                tables[name] = read_parquet(content)
        table, partitions = join(tables), pd.DataFrame(map(_partitions, self.names), dtype="str")
        if table.cells.empty:
            raise InputError("The folder's files have no rows. Choose another folder.")
        partitions = partitions.drop(columns=table.cells.columns, errors="ignore")
        cells = table.cells.join(
            partitions.iloc[np.repeat(partitions.index, self.sizes)].reset_index(drop=True)
        )
        notes = dict.fromkeys(note for part in tables.values() for note in part.reading.notes)
        reading = replace(table.reading, is_folder=True, notes=list(notes))
        return replace(table, cells=cells, reading=reading, fields=range(cells.shape[1])), packed(contents)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[tuple[int, pa.Table]]:
        """Each batch's first row, and its rows. All but the last have one size, however the files are cut."""
        schema = self._schema if columns is None else pa.schema(map(self._schema.field, columns))
        start, waiting = 0, schema.empty_table()
        for name in self.names:
            for piece in self._pieces(name, schema):
                waiting = pa.concat_tables([waiting, piece])
                if len(waiting) >= BATCH_ROWS:
                    yield start, waiting[:BATCH_ROWS].combine_chunks()
                    start, waiting = start + BATCH_ROWS, waiting[BATCH_ROWS:]
        if len(waiting):
            yield start, waiting.combine_chunks()

    def take(self, rows: np.ndarray) -> tuple[Table, bytes]:
        """These rows, in ascending order, and a Parquet file of them."""
        return _numbered([taken(self.batches(), rows)], rows)

    def sample(self) -> tuple[Table, bytes]:
        """Random rows from first to last, and enough of each rare source, class or other level."""
        wanted = min(_SAMPLE_ROWS, _SAMPLE_SHARE * Limit.RNF_MEMORY_CELLS.most / self.width)
        counts, rng, rows, pieces = self._levels(), np.random.default_rng(0), [], []
        for start, batch in self.batches():
            chance = np.full(len(batch), wanted / sum(self.sizes))
            for name, levels in counts.items():
                least = min(_ROWS_OF_A_LEVEL, wanted / (5 * len(levels)))
                places = pc.index_in(_as_text(batch[name]), pa.array(list(levels), pa.string())).to_numpy()
                chance = np.maximum(chance, least / np.array(list(levels.values()))[places])
            rows.append(start + (chosen := np.flatnonzero(rng.random(len(batch)) < chance)))
            pieces.append(batch.take(chosen))
        return _numbered(pieces, np.concatenate(rows))

    def digest(self) -> str:
        """It changes with any file's name or content."""
        digest = hashlib.sha256()
        for name in self.names:
            with _reading(name), self.files.open(name) as file:
                digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())  # type: ignore[call-overload]
        return digest.hexdigest()

    @cached_property
    def _facts(self) -> list[pq.ParquetFile]:
        """They are closed, but still know their schemas and sizes."""
        found = []
        for name in self.names:
            with _reading(name), self.files.open(name) as file:
                found.append(pq.ParquetFile(file, coerce_int96_timestamp_unit="us"))
        return found

    @cached_property
    def _schema(self) -> pa.Schema:
        """Every file's columns, and then the partitions'. A column whose types disagree is text."""
        types: dict[str, pa.DataType] = {}
        for field in (field for facts in self._facts for field in facts.schema_arrow):
            if (known := types.setdefault(field.name, field.type)) != field.type:
                try:
                    pair = [pa.schema({"": kind}) for kind in (known, field.type)]
                    types[field.name] = pa.unify_schemas(pair, promote_options="permissive").types[0]
                except pa.ArrowException:
                    types[field.name] = pa.string()
        partitions = {
            key: pa.string() for name in self.names for key in _partitions(name) if key not in types
        }
        return pa.schema(types | partitions)

    def _pieces(self, name: str, schema: pa.Schema) -> Iterator[pa.Table]:
        partitions = _partitions(name)
        with _reading(name), self.files.open(name) as file:
            reader = pq.ParquetFile(
                file, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=1 << 20
            )
            own = [column for column in schema.names if column in reader.schema_arrow.names]
            for batch in reader.iter_batches(BATCH_ROWS, columns=own):
                columns = [
                    batch[field.name]
                    if field.name in own
                    else pa.repeat(partitions.get(field.name), len(batch))
                    for field in schema
                ]
                yield pa.table(columns, schema.names).cast(schema)

    def _levels(self) -> dict[str, Counter[str | None]]:
        """How often each value comes up, in the columns that have few."""
        kinds = (pa.types.is_integer, pa.types.is_string, pa.types.is_large_string, pa.types.is_dictionary)
        counts: dict[str, Counter[str | None]] = {
            field.name: Counter() for field in self._schema if any(is_kind(field.type) for is_kind in kinds)
        }
        for _, batch in self.batches(list(counts)) if counts else ():
            for name in list(counts):
                values, sizes = _as_text(batch[name]).value_counts()[: _MOST_LEVELS + 1].flatten()
                counts[name].update(dict(zip(values.to_pylist(), sizes.to_pylist(), strict=True)))
                if len(counts[name]) > _MOST_LEVELS:
                    del counts[name]
        return counts


def taken(batches: Iterable[tuple[int, pa.Table]], rows: np.ndarray) -> pa.Table:
    """`rows` ascend, and each batch comes with its first row."""
    return pa.concat_tables(
        batch.take(rows[slice(*np.searchsorted(rows, [start, start + len(batch)]))] - start)
        for start, batch in batches
    )


def folder_at(paths: Sequence[str], digest: str) -> Folder:
    """The folder that an audit read, if it is as it was then."""
    if not paths or not Path(paths[0]).is_dir():
        where = f" at {paths[0]}" if paths else " on the machine that audited it"
        raise InputError(f"This needs the audited folder{where}. Put it back, or export the decision log.")
    if (folder := Folder.of(FileSet(Path(paths[0])))).digest() != digest:
        raise InputError(f"The files in {paths[0]} have changed since the audit. Audit the folder again.")
    return folder


def _partitions(name: str) -> Mapping[str, str | None]:
    pairs = (part.split("=", 1) for part in PurePosixPath(name).parts[:-1] if "=" in part)
    return {unquote(key): None if value == _BLANK_PARTITION else unquote(value) for key, value in pairs}


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(pa.string())


def _numbered(pieces: list[pa.Table], rows: np.ndarray) -> tuple[Table, bytes]:
    pq.write_table(pa.concat_tables(pieces), buffer := io.BytesIO())
    table = read_parquet(buffer.getvalue())
    reading = replace(table.reading, is_folder=True, multiplies=True)
    return replace(table, reading=reading, spans=rows[:, None] + np.array([0, 1])), buffer.getvalue()


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} is damaged, or cannot be read as the other files are: {error}") from None
