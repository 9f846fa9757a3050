"""A table's texts as one matrix: a few plain figures, and then the components of how alike two rows are.

Two rows are alike by their sentence vectors and by their word and character n-grams. The components of that
kernel keep what rare words say, which a reduction of the n-grams alone would lose.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from rnf_core.base.errors import InputError
from rnf_core.base.files import writing
from rnf_core.base.progress import Progress, silent
from rnf_core.features.cache import ContentCache
from rnf_core.features.embedding import embed_all
from rnf_core.features.texts import molecules
from rnf_core.features.texts.network import TextEmbedder
from rnf_core.features.texts.presets import CLASSICAL, FINGERPRINTS, is_prose
from rnf_core.features.transformers import NumberTransformer
from rnf_core.schema.roles import TEXT_ROLES, Column, Role

LEADING = 32  # the columns that every model is given. Only a ridge regression takes them all
_ALL_ROWS_UP_TO, _LANDMARK_CELLS, _LANDMARKS = 3_000, 8e6, (128, 1_024)
_NAME_LANDMARKS = 256
_VOCABULARY_ROWS, _MOST_GRAMS, _LONGEST_TEXT, _BLOCK_ROWS, _TEXTS_AT_ONCE = 5_000, 60_000, 5_000, 4_000, 1_024
_MOST_PAIRED = 3


@dataclass(frozen=True)
class TextOptions:
    """Without a `cache` for their vectors, texts get the classical features."""

    cache: Path | None = None
    progress: Progress = silent

    def vectors(self, texts: Sequence[str], model: str) -> np.ndarray:
        """0 for a blank."""
        if self.cache is None:
            raise InputError(
                f"These texts need the model {model}, and so a workspace to keep its vectors in."
            )
        with writing(self.cache.parent):
            self.cache.parent.mkdir(parents=True, exist_ok=True)
        embedder, hashes = TextEmbedder.fetched(model, self.progress), list(map(text_hash, texts))
        contents = dict(zip(hashes, texts, strict=True))
        cache = ContentCache(self.cache)
        vectors = embed_all(
            embedder,
            hashes,
            lambda each: contents[each].encode(errors="replace"),
            cache,
            self.progress,
            _TEXTS_AT_ONCE,
        )
        return np.nan_to_num(vectors[0])


NO_MODEL = TextOptions()


def text_hash(text: str) -> str:
    return hashlib.sha256(b"text " + text.encode(errors="replace")).hexdigest() if text else ""


def texts_of(cells: pd.Series) -> list[str]:
    return cells.astype("str").fillna("").str.strip().tolist()


class _View(NamedTuple):
    """One column of some rows. Each row of both matrices has length 1, or 0 if it is blank."""

    vectors: np.ndarray
    grams: csr_array

    def take(self, rows: np.ndarray | slice) -> "_View":
        return _View(self.vectors[rows], self.grams[rows])


class TextEncoder:
    """`words` are the features of the rows that it was fitted to. A call gives those of others."""

    def __init__(self, cells: pd.DataFrame, columns: Sequence[Column], options: TextOptions) -> None:
        self._columns, self._options = [c for c in columns if c.role in TEXT_ROLES], options
        written = [c.name for c in self._columns if c.text_model != FINGERPRINTS]
        self._vocabularies = _vocabularies(
            sorted({text for name in written for text in texts_of(cells[name])})
        )
        views, figures = self._views(cells)
        self._scalings = [NumberTransformer.fit(column)[0] for column in figures]

        distinct = np.flatnonzero(~cells[[c.name for c in self._columns]].astype("str").duplicated())
        count = (
            len(distinct)
            if len(cells) <= _ALL_ROWS_UP_TO
            else int(np.clip(_LANDMARK_CELLS / len(cells), *_LANDMARKS))
        )
        is_plain = all(column.text_model in (None, CLASSICAL) for column in self._columns)
        if is_plain and not any(is_prose(cells[column.name]) for column in self._columns):
            count = min(count, _NAME_LANDMARKS)
        rows = np.sort(np.random.default_rng(0).permutation(distinct)[:count])
        self._landmarks = [view.take(rows) for view in views]
        among = self._kernel(self._landmarks)
        self._middle = among.mean(axis=0)
        sizes, directions = np.linalg.eigh(self._centred(among))
        kept = np.flatnonzero(sizes > 1e-4 * max(sizes[-1], 1e-3))[::-1]
        # The leading components get about half the spread of a number column each.
        spread = np.sqrt(np.mean(sizes[kept[:LEADING]]) / len(rows)) if kept.size else 1
        self._components = (directions[:, kept] / np.sqrt(sizes[kept]) / (2 * spread)).astype(np.float32)
        self.words = self._words(views, figures)

    def __call__(self, cells: pd.DataFrame) -> np.ndarray:
        return self._words(*self._views(cells))

    def _words(self, views: list[_View], figures: list[np.ndarray]) -> np.ndarray:
        blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(views[0].vectors), _BLOCK_ROWS)]
        scores = [
            self._centred(self._kernel([view.take(rows) for view in views])) @ self._components
            for rows in blocks
        ]
        scaled = (scaling(column) for scaling, column in zip(self._scalings, figures, strict=True))
        return np.hstack([*scaled, np.vstack(scores)], dtype=np.float32)

    def _views(self, cells: pd.DataFrame) -> tuple[list[_View], list[np.ndarray]]:
        """And the plain figures: how alike a row's own texts are, and a molecule's descriptors."""
        from sklearn.preprocessing import normalize

        views, figures, written = [], list[np.ndarray](), []
        for column in self._columns:
            texts, vectors = texts_of(cells[column.name]), np.empty((len(cells), 0), np.float32)
            if column.text_model == FINGERPRINTS:
                if not molecules.is_installed():
                    raise InputError(
                        f"The molecules in {column.name!r} need an extra. Run {molecules.INSTALL_HINT}."
                    )
                descriptors, grams = molecules.describe(texts)
                figures += list(descriptors.T)
            else:
                cut = [text[:_LONGEST_TEXT] for text in texts]
                blank = csr_array((len(cut), 1), dtype=np.float32)
                grams = hstack([blank, *(each.transform(cut) for each in self._vocabularies)], format="csr")
                if column.text_model not in (None, CLASSICAL):
                    vectors = self._options.vectors(texts, str(column.text_model))
            views.append(_View(vectors, csr_array(normalize(grams))))
            written += [(views[-1], np.log1p(list(map(len, texts))))] * (column.role is Role.TEXT)
        for (first, length), (second, other_length) in combinations(written[:_MOST_PAIRED], 2):
            figures += [(first.grams * second.grams).sum(axis=1), np.abs(length - other_length)]
            if first.vectors.size and first.vectors.shape == second.vectors.shape:
                figures.append((first.vectors * second.vectors).sum(axis=1))
        return views, [column.astype(float) for column in figures]

    def _kernel(self, views: list[_View]) -> np.ndarray:
        """Between these rows and the landmarks."""
        total = np.zeros((len(views[0].vectors), len(self._landmarks[0].vectors)), np.float32)
        for view, landmarks in zip(views, self._landmarks, strict=True):
            total += (view.grams @ landmarks.grams.T).toarray()
            if view.vectors.size and landmarks.vectors.size:
                cosines = view.vectors @ landmarks.vectors.T
                total += cosines * (1 + cosines)
        return total

    def _centred(self, kernel: np.ndarray) -> np.ndarray:
        kernel = kernel - self._middle
        return kernel - kernel.mean(axis=1, keepdims=True)


def _vocabularies(texts: list[str]) -> list[Any]:
    """Of words and pairs of words, and of runs of letters, which also serve scripts that have no spaces."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    sample = [text[:_LONGEST_TEXT] for text in texts[:: 1 + len(texts) // _VOCABULARY_ROWS]]
    found = []
    for grams in (
        {"ngram_range": (1, 2), "token_pattern": r"\w+|[?!]"},
        {"ngram_range": (2, 4), "analyzer": "char_wb"},
    ):
        vocabulary = TfidfVectorizer(
            min_df=2, max_features=_MOST_GRAMS, sublinear_tf=True, dtype=np.float32, **grams
        )
        with suppress(ValueError):  # nothing occurs twice
            found.append(vocabulary.fit(sample))
    return found
