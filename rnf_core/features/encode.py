"""Columns to one float32 matrix in which distances mean something."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rnf_core.base.parallel import for_each_column
from rnf_core.features.texts.words import LEADING
from rnf_core.features.transformers import (
    AngleTransformer,
    CategoryTransformer,
    Centring,
    DateTransformer,
    NumberTransformer,
    VectorTransformer,
)
from rnf_core.schema.roles import Column, Role

_TRANSFORMERS: dict[Role, Any] = {
    Role.NUMBER: NumberTransformer,
    Role.ANGLE: AngleTransformer,
    Role.CATEGORY: CategoryTransformer,
    Role.DATE: DateTransformer,
    Role.VECTOR: VectorTransformer,
}


@dataclass(frozen=True)
class Features:
    """`values` serves every method. `words` and `categories` serve the calibrated detector alone:
    they would blur the distances that the nearest-neighbour methods rely on."""

    values: np.ndarray
    words: np.ndarray
    categories: np.ndarray  # one column of codes for each category, -1 where blank
    embedded: int = 0  # how many of the last columns of `values` come from an embedding
    mirrored: np.ndarray | None = None  # `values` with each picture flipped
    matrix_centre: np.ndarray | None = None  # what `with_matrix` took off its matrix
    matrix_scale: float | None = None  # and what it then divided by

    @classmethod
    def of(cls, values: np.ndarray) -> "Features":
        return cls(values, np.empty((len(values), 0), np.float32), np.empty((len(values), 0), np.int32))

    @property
    def leading_words(self) -> np.ndarray:
        """The few that say most. Only a ridge regression can use them all."""
        return self.words[:, :LEADING]

    def take(self, rows: np.ndarray) -> "Features":
        if len(rows) == len(self.values) and (rows == np.arange(len(rows))).all():
            return self
        return replace(
            self,
            values=self.values[rows],
            words=self.words[rows],
            categories=self.categories[rows],
            mirrored=None if self.mirrored is None else self.mirrored[rows],
        )

    def blanking(self, columns: Sequence[int]) -> "Features":
        """With these columns of `values` set to 0, where no model can use them."""
        if not columns:
            return self
        kept = ~np.isin(np.arange(self.values.shape[1]), columns)
        mirrored = None if self.mirrored is None else self.mirrored * kept
        return replace(self, values=self.values * kept, mirrored=mirrored)


class _Part(NamedTuple):
    name: str
    role: Role
    transformer: Any
    width: int


@dataclass(frozen=True)
class Encoder:
    """What was learnt of each column but the texts. It is never stored: the same cells fit it again."""

    parts: Sequence[_Part]  # vectors last, as in `Features.values`

    @classmethod
    def fit(
        cls, cells: pd.DataFrame, columns: Sequence[Column], numbers: Mapping[str, np.ndarray]
    ) -> tuple["Encoder", Features]:
        """The encoder, and the features of these rows. `numbers` holds the number columns' values."""

        def fitted(column: Column) -> tuple[_Part, np.ndarray] | None:
            name, role = column.name, column.role
            if role in (Role.SOURCE, Role.SUBJECT):
                role = Role.NUMBER if name in numbers else Role.CATEGORY
            if role not in _TRANSFORMERS:
                return None
            order = [column.day_first] if role is Role.DATE else []
            transformer, block = _TRANSFORMERS[role].fit(numbers.get(name, cells[name]), *order)
            width = len(transformer.shares) if role is Role.CATEGORY else block.shape[1]
            return _Part(name, role, transformer, width), block

        ordered = sorted(columns, key=lambda column: column.role is Role.VECTOR)
        found = list(filter(None, for_each_column(fitted, ordered, len(cells))))
        encoder = cls([part for part, _ in found])
        return encoder, encoder._assemble(len(cells), (block for _, block in found))

    @property
    def width(self) -> int:
        """How many of the first columns of `Features.values` come from the table."""
        return sum(part.width for part in self.parts)

    def transformer(self, name: str) -> Any:
        return next(part.transformer for part in self.parts if part.name == name)

    def encode(self, cells: pd.DataFrame, numbers: Mapping[str, np.ndarray]) -> Features:
        """The features of other rows. No row has any effect on another's."""
        blocks = (
            transformer.levels.codes(cells[name])
            if role is Role.CATEGORY
            else transformer(numbers.get(name, cells[name]))
            for name, role, transformer, _ in self.parts
        )
        return self._assemble(len(cells), blocks)

    def without(self, features: Features, names: Collection[str]) -> Features:
        """Features that this encoder made, less those of some columns. A matrix and the texts stay."""
        values: list[bool] = []
        categories = []
        embedded = features.embedded
        for part in self.parts:
            kept = part.name not in names
            values.extend([kept] * part.width)
            if part.role is Role.CATEGORY:
                categories.append(kept)
            if part.role is Role.VECTOR and not kept:
                embedded -= part.width
        values += [True] * (features.values.shape[1] - len(values))
        return replace(
            features,
            values=_columns(features.values, values),
            categories=_columns(features.categories, categories),
            embedded=embedded,
            mirrored=None if features.mirrored is None else _columns(features.mirrored, values),
        )

    def _assemble(self, rows: int, blocks: Iterable[np.ndarray]) -> Features:
        """A category's block is its codes."""
        empty = Features.of(np.empty((rows, 0), np.float32))
        values, categories = [empty.values], [empty.categories]
        for part, block in zip(self.parts, blocks, strict=True):
            if part.role is Role.CATEGORY:
                categories.append(block[:, None].astype(np.int32))
                block = part.transformer(block)
            values.append(block)
        embedded = sum(part.width for part in self.parts if part.role is Role.VECTOR)
        return Features(np.hstack(values), empty.words, np.hstack(categories), embedded)


def with_matrix(
    features: Features,
    matrix: np.ndarray,
    mirrored: np.ndarray | None = None,
    centring: Centring | None = None,
) -> Features:
    """Add an embedding, and optionally that of the mirror images, beside the table's columns."""

    def beside(block: np.ndarray) -> np.ndarray:
        return np.hstack([features.values, block]) if features.values.size else block

    both = matrix if mirrored is None else np.vstack([matrix, mirrored])
    centring, block = Centring.fit(both) if centring is None else (centring, centring(both))
    return replace(
        features,
        values=beside(block[: len(matrix)]),
        mirrored=features.mirrored if mirrored is None else beside(block[len(matrix) :]),
        embedded=features.embedded + matrix.shape[1],
        matrix_centre=centring.centre,
        matrix_scale=centring.scale,
    )


def centred(matrix: np.ndarray) -> np.ndarray:
    return Centring.fit(matrix)[1]


def _columns(matrix: np.ndarray, kept: list[bool]) -> np.ndarray:
    return matrix if all(kept) else matrix.compress(kept, axis=1)


def principal_components(matrix: np.ndarray, count: int) -> np.ndarray:
    """A centred matrix on its leading directions, which are found from a sample of the rows."""
    from sklearn.utils.extmath import randomized_svd

    sample = matrix[:: max(1, len(matrix) // 4_000)]
    directions = randomized_svd(sample, min(count, *sample.shape), n_iter=3, random_state=0)[2]
    return matrix @ directions.T
