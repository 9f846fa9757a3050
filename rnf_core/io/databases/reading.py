"""A database's table or query as a table of ours. Its rows are kept as a Parquet file."""

import io
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq

from rnf_core.base.addresses import is_address
from rnf_core.base.errors import InputError
from rnf_core.base.limits import Limit
from rnf_core.io.contents import Labels
from rnf_core.io.databases.engines import connected
from rnf_core.io.databases.spelling import identifier
from rnf_core.io.parquet.reader import read_parquet
from rnf_core.io.table import ReadOptions, unique_names


def table_names(source: str) -> list[str]:
    with connected(source) as database:
        return [".".join(parts) for parts in database.tables()]


def read_database(source: str, options: ReadOptions) -> Labels:
    """A table's rows come in the order of its primary key."""
    if options.table is not None and options.query is not None:
        raise InputError("Give a table (--table) or a query (--query), not both.")
    batches, cells = [], 0
    with connected(source) as database:
        name = None if options.query is not None else database.find_table(options.table)
        key = [] if name is None else database.primary_key(name)
        order = f" ORDER BY {', '.join(map(identifier, key))}" * bool(key)
        for batch in database.batches(options.query or f"SELECT * FROM {identifier(*name or ())}{order}"):
            Limit.RNF_MAX_CELLS.check(cells := cells + batch.num_rows * batch.num_columns, "The table")
            batches.append(batch)
    what = "a query" if name is None else ".".join(name)
    if not cells:
        raise InputError(f"There are no rows in {what}. Choose another table or query.")
    names = batches[0].column_names
    columns = [_joined([batch.select([at]) for batch in batches]) for at in range(len(names))]
    pq.write_table(pa.table(columns, unique_names(names)), buffer := io.BytesIO())
    table = read_parquet(content := buffer.getvalue())
    facts = {"engine": database.engine, "table": name and list(name), "key": key, "columns": names}
    place = unquote(urlsplit(source).path[1:]) if is_address(source) else Path(source).name
    reading = replace(table.reading, database=facts, multiplies=True)
    return Labels(replace(table, reading=reading), f"{what} in {place or 'PostgreSQL'}", content)


def _joined(pieces: list[pa.Table]) -> pa.ChunkedArray:
    try:
        return pa.concat_tables(pieces, promote_options="permissive").column(0)
    except pa.ArrowException:  # numbers in one batch and words in another
        return pa.chunked_array([piece.column(0).combine_chunks().cast(pa.string()) for piece in pieces])
