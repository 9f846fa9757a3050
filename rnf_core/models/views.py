"""The features as each model can use them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rnf_core.features.encode import Features

_WIDEST_TABLE = 150  # more columns than this are treated as an embedding
_WIDEST_EMBEDDING = 400  # a wider one is reduced for the kernel too
_KERNEL_DIMENSIONS, _TREE_DIMENSIONS = 256, 24
_INDICATED_LEVELS = 24  # the encoder gives rarer levels no indicator of their own
_DIRECTION_ROWS = 4_000


@dataclass(frozen=True)
class Views:
    """`shared` of the kernel's columns are an embedding."""

    kernel: np.ndarray
    shared: int
    trees: np.ndarray
    _answers: dict[object, Any] = field(default_factory=dict, repr=False)

    def once(self, model: Callable[[np.ndarray], Any]) -> Any:
        """What a model says of the kernel's view. It is asked only the first time."""
        if model not in self._answers:
            self._answers[model] = model(self.kernel)
        return self._answers[model]


class Projection:
    """Fitted to some features, it gives the views of those and of any encoded like them."""

    def __init__(self, features: Features, *, for_kernel: bool = True) -> None:
        from sklearn.utils.extmath import randomized_svd

        width = features.values.shape[1]
        width -= features.embedded if features.embedded > _TREE_DIMENSIONS else 0
        self._table_width = width if width <= _WIDEST_TABLE else 0
        self._many_levels = features.categories.max(axis=0, initial=0) >= _INDICATED_LEVELS
        sample = features.values[:: max(1, len(features.values) // _DIRECTION_ROWS), self._table_width :]
        self._is_reduced = for_kernel and sample.shape[1] > _WIDEST_EMBEDDING
        count = min(_KERNEL_DIMENSIONS if self._is_reduced else _TREE_DIMENSIONS, *sample.shape)
        self._directions = (
            randomized_svd(sample, count, n_iter=3, random_state=0)[2].T if count else np.empty((0, 0))
        )

    def views(self, features: Features) -> Views:
        table, embedding = np.hsplit(features.values, [self._table_width])
        if features.words.size:
            table = np.hstack([table, features.leading_words])
        leading = embedding @ self._directions
        embedding = leading if self._is_reduced else embedding
        return Views(
            joined(table, embedding),
            embedding.shape[1],
            joined(table, features.categories[:, self._many_levels], leading[:, :_TREE_DIMENSIONS]),
        )


def joined(*blocks: np.ndarray) -> np.ndarray:
    used = [block for block in blocks if block.size] or [np.zeros((len(blocks[0]), 1))]
    return np.ascontiguousarray(
        used[0] if len(used) == 1 else np.hstack(used, dtype=np.float32), dtype=np.float32
    )
