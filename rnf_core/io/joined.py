"""Several labels files as one table, such as a metadata.jsonl for each split."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd

from rnf_core.base.errors import listed
from rnf_core.io.table import Reading, Table

JOINED = "joined"


def join(tables: Mapping[str, Table]) -> Table:
    frames = [table.cells for table in tables.values()]
    cells = pd.concat(frames, ignore_index=True)
    for name in cells:
        if len({str(frame[name].dtype) for frame in frames if name in frame}) > 1:
            cells[name] = cells[name].astype("str")
    starts = np.cumsum([0, *map(len, frames)])
    spans, misaligned, parts = np.zeros((len(cells), 2), dtype=int), [], []
    notes = [f"The labels come from {len(tables)} files: {listed(tables)}."]
    for start, (name, table) in zip(starts, tables.items(), strict=False):
        spans[start : start + len(table.spans)] = table.spans
        misaligned.append(table.misaligned + start)
        notes += [f"{name}: {note}" for note in table.reading.notes]
        layout = {"columns": list(table.cells), "fields": list(table.fields), "rows": len(table.cells)}
        parts.append({"name": name, "reading": asdict(table.reading), **layout})
    orders = {name: order for table in tables.values() for name, order in table.reading.orders.items()}
    reading = Reading(JOINED, notes=notes, multiplies=True, parts=parts, orders=orders)
    spans = spans if spans.any() else spans[:0]  # Parquet has no lines
    return Table(cells, reading, spans, range(cells.shape[1]), np.concatenate(misaligned))


def parts_of(table: Table) -> Iterator[tuple[str, range, Table]]:
    """Each file's name, its rows in the joined table, and its own table."""
    start = 0
    for part in table.reading.parts:
        end = start + part["rows"]
        cells = table.cells[part["columns"]].iloc[start:end].reset_index(drop=True)
        own = Table(cells, Reading(**part["reading"]), table.spans[start:end], part["fields"])
        yield part["name"], range(start, end), own
        start = end


def packed(files: Mapping[str, bytes]) -> bytes:
    """A zip that depends on nothing but the files."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            packing = zipfile.ZIP_STORED if content.startswith(b"PAR1") else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, packing)
    return buffer.getvalue()
