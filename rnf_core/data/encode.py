"""Columns to one float32 matrix in which distances mean something."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rnf_core.data.roles import Column, Role, category_codes, read_dates
from rnf_core.read.matrix import read_vectors

_MOST_LEVELS = 24
_TEXT_DIMENSIONS = 24
_BLOCK_CELLS = 250_000


@dataclass(frozen=True)
class Features:
    """`values` serves every method. `words` and `categories` serve the calibrated detector alone:
    they would blur the distances that the nearest-neighbour methods rely on."""

    values: np.ndarray
    words: np.ndarray
    categories: np.ndarray  # one column of codes for each category, -1 where blank
    embedded: int = 0  # how many of the last columns of `values` come from an embedding
    mirrored: np.ndarray | None = None  # `values` with each picture flipped

    @classmethod
    def of(cls, values: np.ndarray) -> "Features":
        return cls(values, np.empty((len(values), 0), np.float32), np.empty((len(values), 0), np.int32))

    def take(self, rows: np.ndarray) -> "Features":
        if len(rows) == len(self.values) and (rows == np.arange(len(rows))).all():
            return self
        mirrored = None if self.mirrored is None else self.mirrored[rows]
        return Features(self.values[rows], self.words[rows], self.categories[rows], self.embedded, mirrored)


def encode(cells: pd.DataFrame, columns: Sequence[Column], numbers: dict[str, np.ndarray]) -> Features:
    """`numbers` holds the values of the columns whose role is number."""
    empty = Features.of(np.empty((len(cells), 0), np.float32))
    blocks, words, categories = [empty.values], [empty.words], [empty.categories]
    vectors = []
    for column in columns:
        if column.role is Role.NUMBER:
            blocks.append(_encode_number(numbers[column.name]))
        elif column.role is Role.DATE:
            blocks.append(_encode_date(read_dates(cells[column.name])))
        elif column.role is Role.VECTOR:
            vectors.append(centred(read_vectors(cells[column.name])))
        elif column.role is Role.TEXT:
            words.append(_encode_text(cells[column.name]))
        elif column.role is Role.CATEGORY:
            codes = category_codes(cells[column.name])
            categories.append(codes[:, None].astype(np.int32))
            blocks.append(_encode_category(codes))
    embedded = sum(block.shape[1] for block in vectors)
    return Features(np.hstack(blocks + vectors), np.hstack(words), np.hstack(categories), embedded)


def with_matrix(features: Features, matrix: np.ndarray, mirrored: np.ndarray | None = None) -> Features:
    """Add an embedding, and optionally that of the mirror images, beside the table's columns."""

    def beside(block: np.ndarray) -> np.ndarray:
        return np.hstack([features.values, block]) if features.values.size else block

    features = replace(features, embedded=features.embedded + matrix.shape[1])
    if mirrored is None:
        return replace(features, values=beside(centred(matrix)))
    upright, flipped = np.split(centred(np.vstack([matrix, mirrored])), 2)
    return replace(features, values=beside(upright), mirrored=beside(flipped))


def centred(matrix: np.ndarray) -> np.ndarray:
    """Centred in float64, then float32; gaps take the mean. Scaled as a whole, which keeps the geometry."""
    step = max(1, _BLOCK_CELLS // max(1, matrix.shape[1]))
    blocks = [slice(start, start + step) for start in range(0, len(matrix), step)]
    total, count = np.zeros(matrix.shape[1]), np.zeros(matrix.shape[1])
    for block in blocks:
        known = np.isfinite(matrix[block])
        total += matrix[block].sum(axis=0, dtype=float, where=known)
        count += known.sum(axis=0)
    mean, squares = total / np.maximum(count, 1), 0.0
    result = np.empty(matrix.shape, np.float32)
    for block in blocks:
        part = matrix[block] - mean
        part[~np.isfinite(part)] = 0
        squares += float(np.vdot(part, part))
        result[block] = part
    if squares:
        result /= np.float32(np.sqrt(squares / matrix.size))
    return result


def _encode_number(values: np.ndarray) -> np.ndarray:
    gaps = np.isnan(values)
    if gaps.all():
        return np.empty((len(values), 0), np.float32)
    low, median, high = np.quantile(values[~gaps], [0.02, 0.5, 0.98])
    filled = np.where(gaps, median, values)
    if high > low:  # one wild cell must not flatten the column
        filled = filled.clip(low - (high - low), high + (high - low))
    filled = filled - median
    scaled = centred(filled[:, None] / (np.abs(filled).max() or 1))
    return np.column_stack([scaled, gaps]).astype(np.float32) if gaps.mean() > 0.02 else scaled


def _encode_category(codes: np.ndarray) -> np.ndarray:
    levels = int(codes.max()) + 1
    if levels == 2 and codes.min() == 0:
        return (1.5 * (codes[:, None] - codes.mean())).astype(np.float32)
    indicators = codes[:, None] == np.arange(min(levels, _MOST_LEVELS))
    return (indicators - indicators.mean(axis=0)).astype(np.float32)


def _encode_date(days: np.ndarray) -> np.ndarray:
    cycles = []
    known = days[~np.isnan(days)]
    for period in (365.25, 7.0, 1.0):
        if known.size and np.ptp(known) > 1.5 * period and np.ptp(known % period) > period / 4:
            angle = np.nan_to_num(days) * 2 * np.pi / period
            cycles += [0.5 * np.sin(angle), 0.5 * np.cos(angle)]
    return np.column_stack([_encode_number(days), *cycles]).astype(np.float32)


def _encode_text(cells: pd.Series) -> np.ndarray:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(min_df=2, max_features=20_000, sublinear_tf=True, dtype=np.float32)
    try:
        counts = vectorizer.fit_transform(cells.astype("str").fillna(""))
    except ValueError:  # no word occurs twice
        return np.empty((len(cells), 0), np.float32)
    if min(counts.shape) <= _TEXT_DIMENSIONS:
        return centred(counts.toarray()) / 2
    return centred(TruncatedSVD(_TEXT_DIMENSIONS, random_state=0).fit_transform(counts)) / 2


def principal_components(matrix: np.ndarray, count: int) -> np.ndarray:
    """A centred matrix on its leading directions, which are found from a sample of the rows."""
    from sklearn.utils.extmath import randomized_svd

    sample = matrix[:: max(1, len(matrix) // 4_000)]
    directions = randomized_svd(sample, min(count, *sample.shape), n_iter=3, random_state=0)[2]
    return matrix @ directions.T
