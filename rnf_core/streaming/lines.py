"""The line of every row of a folder, on disk and in the folder's order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rnf_core.io.parquet.folder import taken

LINES, PLACES = "lines.parquet", "places.npz"
CAUSE, REPAIRED, REPAIRED_CELLS = "shared_cause", "repaired", "repaired cells"  # beside a ranking's columns


@dataclass(frozen=True)
class Lines:
    folder: Path
    keeper: object = None  # of a temporary folder, which lasts as long as this does

    @property
    def place(self) -> np.ndarray:
        with np.load(self.folder / PLACES, allow_pickle=False) as file:
            return file["place"]

    def read(self, names: Sequence[str] | None = None) -> pa.Table:
        """A column of text that is asked for by name comes as a dictionary."""
        return pq.ParquetFile(self.folder / LINES, read_dictionary=names, pre_buffer=False).read(names)

    def column(self, name: str) -> np.ndarray:
        return self.read([name])[name].to_numpy()

    def batches(self, names: Sequence[str] | None = None) -> Iterator[tuple[int, pa.Table]]:
        """They are cut as the folder's own batches are."""
        start, file = 0, pq.ParquetFile(self.folder / LINES, pre_buffer=False)
        for number in range(file.num_row_groups):
            yield start, (batch := file.read_row_group(number, names))
            start += len(batch)

    def take(self, rows: np.ndarray) -> pd.DataFrame:
        return taken(self.batches(), rows).to_pandas()
