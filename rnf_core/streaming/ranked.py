"""The ranked table of a folder that is too large for memory."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rnf_core.base.errors import InputError
from rnf_core.base.files import whole_file
from rnf_core.explain.ranking import Ranking
from rnf_core.io.parquet.folder import Folder
from rnf_core.io.parquet.reader import table_of
from rnf_core.io.tables import table_bytes, table_format
from rnf_core.streaming.lines import CAUSE, Lines

_PAGE_CELLS, _MOST_PAGES = 8_000_000, 200  # each page has a file open


def write_ranked(out: Path, lines: Lines, ranking: Ranking, folder: Folder) -> None:
    if (kind := table_format(out)) == "xlsx":
        raise InputError("The table is larger than an Excel sheet. Write it as .csv or .parquet.")
    if out.resolve().is_relative_to(folder.files.path.resolve()):
        raise InputError(f"{out} lies inside the input, and would be read as part of it. Name another place.")
    with whole_file(out) as file, ExitStack() as stack:
        scratch, writer = stack.enter_context(tempfile.TemporaryDirectory(".part", ".", out.parent)), None
        for number, page in enumerate(_pages(lines, ranking, folder, Path(scratch))):
            if kind == "csv":
                file.write(table_bytes(page, kind)[len(table_bytes(page[:0], kind)) if number else 0 :])
            else:
                table = pa.Table.from_pandas(page, writer and writer.schema, preserve_index=False)
                writer = writer or stack.enter_context(pq.ParquetWriter(file, table.schema))
                writer.write_table(table)


def whole_ranking(lines: Lines, ranking: Ranking) -> Ranking:
    """With every row, in memory."""
    rows = lines.read().to_pandas(self_destruct=True).assign(place=lines.place)
    causes = [replace(cause, rows=np.flatnonzero(rows[CAUSE] == cause.id)) for cause in ranking.causes]
    return replace(ranking, rows=rows, count=ranking.totals.removed, causes=causes, whole=None)


def _pages(lines: Lines, ranking: Ranking, folder: Folder, scratch: Path) -> Iterator[pd.DataFrame]:
    """The ranks are known, so one pass deals the rows out to pages, and each page is sorted in memory."""
    place, totals = lines.place, ranking.totals
    unreadable = int(np.sum(lines.column("certain") & (place >= totals.scored)))
    size = max(_PAGE_CELLS // (folder.width + len(ranking.rows.columns)), totals.rows // _MOST_PAGES)
    with ExitStack() as stack:
        writers: dict[int, pa.RecordBatchStreamWriter] = {}
        for (start, cells), (_, own) in zip(folder.batches(), lines.batches(), strict=True):
            places = place[start : start + len(own)].astype(int)
            # Cells that are no labels lead the table.
            leading = totals.scored + unreadable
            ranks = np.where(places < leading, (places + unreadable) % leading, places)
            own = own.append_column("place", [places]).append_column("rank", [ranks + 1])
            own = own.append_column("row", [start + np.arange(len(own))])
            both = pa.table({"cells": cells.to_struct_array(), "own": own.to_struct_array()})
            for page, rows in pd.Series(ranks).groupby(ranks // size).indices.items():
                if page not in writers:
                    options = pa.ipc.IpcWriteOptions(compression="lz4")
                    stream = pa.ipc.new_stream(str(scratch / str(page)), both.schema, options=options)
                    writers[page] = stack.enter_context(stream)
                writers[page].write_table(both.take(rows))
    for page in sorted(writers):
        with pa.OSFile(str(scratch / str(page))) as file:
            both = pa.ipc.open_stream(file).read_all()
        (scratch / str(page)).unlink()
        rows, cells = (
            pa.Table.from_struct_array(both["own"]).to_pandas(),
            pa.Table.from_struct_array(both["cells"]),
        )
        part, order = (
            replace(ranking, rows=rows, count=totals.removed, causes=(), whole=None),
            rows["rank"].argsort(),
        )
        table = part.table_of(order.to_numpy(), table_of(cells).cells)
        yield table.assign(**{name: rows[name] for name in ("rank", "row", CAUSE)})
