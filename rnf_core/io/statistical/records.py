"""What the statistical formats share: rows of one width, after a description of their variables."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np


class Records(ABC):
    """Each of `columns` holds one variable's bytes, as a matrix with a line for each row."""

    columns: list[np.ndarray]

    @abstractmethod
    def write_numbers(self, variable: int, values: Mapping[int, float]) -> None:
        """The variable widens if a value does not fit it."""

    @abstractmethod
    def write_texts(self, variable: int, texts: Mapping[int, bytes]) -> None:
        """The variable widens if a text does not fit it."""

    @abstractmethod
    def append(self, name: str, values: np.ndarray) -> None:
        """Adds a numeric variable after the others."""

    @abstractmethod
    def to_bytes(self) -> bytes: ...

    def keep(self, rows: np.ndarray) -> None:
        self.columns = [column[rows] for column in self.columns]

    def _split(self, data: bytes, rows: int, widths: Sequence[int]) -> None:
        matrix = np.frombuffer(data, np.uint8, rows * sum(widths)).reshape(rows, sum(widths))
        self.columns = np.hsplit(matrix.copy(), np.cumsum(widths)[:-1])

    def _put(self, variable: int, cells: Mapping[int, bytes], padding: bytes, width: int = 0) -> None:
        """The column grows to the longest cell, or to `width`."""
        column = self.columns[variable]
        width = max(width, column.shape[1], *map(len, cells.values()))
        column = np.pad(column, ((0, 0), (0, width - column.shape[1])), constant_values=ord(padding))
        for row, cell in cells.items():
            column[row] = np.frombuffer(cell.ljust(width, padding), np.uint8)
        self.columns[variable] = column


def as_column(values: np.ndarray, kind: str) -> np.ndarray:
    """The bytes of these numbers in a NumPy type, such as `<f8`."""
    return np.ascontiguousarray(values, kind)[:, None].view(np.uint8)
