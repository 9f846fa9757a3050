"""The cells of a text file or a sheet, before anything is known about them."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rnf_core.base.errors import InputError
from rnf_core.base.limits import Limit


class Grid:
    """Records of any length, held in Arrow: a million rows of Python strings would take gigabytes."""

    def __init__(self, records: Iterable[Sequence[str]]) -> None:
        chunks, cells, remaining = [], 0, iter(records)
        while chunk := list(islice(remaining, 2_000)):
            cells += sum(map(len, chunk))
            Limit.RNF_MAX_CELLS.check(cells, "The table")
            chunks.append(pa.array(chunk, type=pa.large_list(pa.large_string())))
        if not cells:
            raise InputError("The file is empty. Choose one that holds a table.")
        self._records = pa.concat_arrays(chunks)
        self._offsets = self._records.offsets.to_numpy()
        self.lengths = np.diff(self._offsets)
        content = pc.utf8_length(pc.utf8_trim_whitespace(self._records.values))
        self._filled = np.asarray(pc.greater(content, 0))
        self._filled_before = np.r_[np.int32(0), np.cumsum(self._filled, dtype=np.int32)]

    def record(self, index: int | np.integer) -> list[str]:
        return [cell.strip() for cell in self._records[int(index)].as_py()]

    def filled(self, start: int = 0) -> np.ndarray:
        """For each record, how many of its cells from position `start` on hold something."""
        ends = self._offsets[1:]
        return self._filled_before[ends] - self._filled_before[np.minimum(self._offsets[:-1] + start, ends)]

    def column(self, position: int, rows: np.ndarray) -> pa.Array:
        places = pa.array(self._offsets[rows] + position, mask=self.lengths[rows] <= position)
        return self._records.values.take(places).fill_null("")
