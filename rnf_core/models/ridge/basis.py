"""Features as the columns of a linear model that can bend: the features, hinges and a small kernel."""

import numpy as np

from rnf_core.base.labels import ranked
from rnf_core.base.parallel import run_tasks
from rnf_core.features.encode import Features, principal_components

_WIDEST_TABLE = 150  # more columns than this are treated as an embedding
_MOST_COLUMNS, _FEWEST_COLUMNS, _MOST_CELLS = 140, 32, 7e6
_SAMPLE_ROWS, _BLOCK_ROWS = 3_000, 4_000
_BENT_COLUMNS, _KNOTS = 12, (0.15, 0.38, 0.62, 0.85)
_KERNEL_WEIGHT = 3.0


def basis(features: Features, labels: np.ndarray, extra: np.ndarray) -> np.ndarray:
    """The first column is the intercept. The labels, by their ranks, only say which features matter."""
    rng, rows = np.random.default_rng(0), len(labels)
    budget = int(np.clip(_MOST_CELLS / rows, _FEWEST_COLUMNS, _MOST_COLUMNS))
    table, embedding = _table_and_embedding(features, extra, min(budget - 12, max(8, rows // 3)))
    sample = rng.permutation(np.flatnonzero(~np.isnan(labels)))[:_SAMPLE_ROWS]
    if not table.size:
        return np.column_stack([np.ones(rows, np.float32), embedding])

    knots = np.quantile(table[sample], _KNOTS, axis=0).astype(np.float32)
    effects = _effects(table[sample], knots, labels[sample])
    leading = np.argsort(-effects)[: max(1, budget // 2)]
    bends = [c for c in leading if len(np.unique(table[sample, c])) > 2][: min(_BENT_COLUMNS, budget // 12)]
    lengths = (effects[leading] / effects.sum()) ** 0.5 / (table[sample][:, leading].std(axis=0) + 1e-6)
    lengths = lengths.astype(np.float32)
    room = budget - len(leading) - len(bends) * len(_KNOTS) - embedding.shape[1]
    centres = np.unique(table[sample[: max(4, min(room, len(sample) // 4))]][:, leading] * lengths, axis=0)
    values, vectors = np.linalg.eigh(_kernel(centres, centres).astype(float))
    whiten = (_KERNEL_WEIGHT * vectors / np.sqrt(np.maximum(values, 0) + 1e-3)).astype(np.float32)

    def block(start: int) -> np.ndarray:
        part, rest = table[start : start + _BLOCK_ROWS], embedding[start : start + _BLOCK_ROWS]
        near = _kernel(part[:, leading] * lengths, centres) @ whiten
        ones = np.ones((len(part), 1), np.float32)
        return np.hstack([ones, part[:, leading], _hinges(part[:, bends], knots[:, bends]), near, rest])

    return np.vstack(run_tasks(block, zip(range(0, rows, _BLOCK_ROWS)), local=True))


def _table_and_embedding(features: Features, extra: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    width = features.values.shape[1] - features.embedded
    table, embedding = np.hsplit(features.values, [width if width <= _WIDEST_TABLE else 0])
    if embedding.shape[1] <= _BENT_COLUMNS:
        table, embedding = features.values, embedding[:, :0]
    else:
        embedding = principal_components(embedding, most) if embedding.shape[1] > most else embedding
        embedding = embedding * (_KERNEL_WEIGHT / (np.linalg.norm(embedding[:_SAMPLE_ROWS].std(axis=0)) or 1))
    return np.hstack([table, features.leading_words, extra], dtype=np.float32), embedding.astype(np.float32)


def _hinges(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return np.maximum(values[:, None, :] - knots, 0).reshape(len(values), -1)


def _kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    squares = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * left @ right.T
    return np.exp(-0.5 * np.clip(squares, 0, 60))


def _effects(table: np.ndarray, knots: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How much each column moves the label's rank in an additive model."""
    terms = np.hstack([table, _hinges(table, knots)]).astype(float)
    terms -= terms.mean(axis=0)
    gram = terms.T @ terms + (3 + 0.01 * len(terms)) * np.eye(terms.shape[1])
    parts = terms * np.linalg.solve(gram, terms.T @ (ranked(labels) / len(labels) - 0.5))
    return parts.reshape(len(table), -1, table.shape[1]).sum(axis=1).std(axis=0) + 1e-6
