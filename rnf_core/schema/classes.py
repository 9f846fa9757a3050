"""Which columns hold classes, and what those are called."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, NothingToAuditError
from rnf_core.base.limits import Limit
from rnf_core.io.cells.numbers import NumberColumn, plain_number
from rnf_core.schema.grades import COUNTS, holds_words, word_counts, word_key
from rnf_core.schema.names import vocabulary, words

MOST_CLASSES = 3_000
_CLASS_NAMES = vocabulary("digit category species cluster")
_STRAYS = 0.02  # the share of the cells that may be typos or codes among classes that are numbers
_SAMPLE_ROWS, _MOST_COLUMNS, _ROWS_PER_CODE = 3_000, 300, 8
_TOLD_APART, _AS_FAR_AS_ANY = 5.0, 0.7
_TRUTH = dict.fromkeys(["true", "yes", "y", "t"], "yes") | dict.fromkeys(["false", "no", "n", "f"], "no")


def class_key(text: str) -> str:
    """A class without the differences that people do not mean. A hyphen between letters is one of those."""
    return word_key(re.sub(r"(?<=[^\W\d_])-(?=[^\W\d_])", " ", text))


def class_keys(names: Sequence[str]) -> list[str]:
    """Y is yes only where all the classes are such words."""
    keys = list(map(class_key, names))
    return (
        [_TRUTH[key] for key in keys]
        if _TRUTH.keys() >= set(keys) and len({*map(_TRUTH.get, keys)}) > 1
        else keys
    )


def proposed_classes(name: str, cells: pd.Series, numbers: NumberColumn) -> list[str]:
    """For a label that is no grade: its words, its two values, or codes, if its name or type says so."""
    if holds_words(cells, numbers.values):
        return chosen_classes(name, cells, numbers)
    values, counts = np.unique(numbers.values[~np.isnan(numbers.values)], return_counts=True)
    two = np.sort(np.argsort(-counts, kind="stable")[:2])
    strays = counts.sum() - counts[two].sum()
    if len(two) == 2 and strays <= min(_STRAYS * counts.sum(), counts[two].min() / 20) * COUNTS.isdisjoint(
        words(name)
    ):
        return list(map(plain_number, values[two]))
    is_named = not _CLASS_NAMES.isdisjoint(words(name)[-1:]) or isinstance(cells.dtype, pd.CategoricalDtype)
    return list(map(plain_number, values)) if is_named and could_be_codes(numbers.values) else []


def chosen_classes(
    name: str, cells: pd.Series, numbers: NumberColumn, first: Sequence[str] = ()
) -> list[str]:
    """Every spelling is listed, each class's commonest one first. Those in `first` keep their places."""
    are_numbers = np.isfinite(pd.to_numeric(pd.Series(first, dtype=object), errors="coerce")).all()
    if are_numbers and numbers.unreadable.sum() <= _STRAYS * (~numbers.blank).sum():
        counts = pd.Series(numbers.values).value_counts().sort_index().rename(plain_number)
    else:
        counts = word_counts(cells)
        order = sorted(
            counts.items(),
            key=lambda pair: (_natural(class_key(pair[0])), -pair[1], pair[0] != pair[0].strip(), pair[0]),
        )
        counts = pd.Series(dict(order), dtype=int)
    names = list(dict.fromkeys([*first, *counts.index]))
    if _identify_rows(counts):
        raise NothingToAuditError(
            f"{name!r} has {len(counts):,} different values in {counts.sum():,} rows, so it identifies rows "
            "rather than sorts them into classes. Choose another label column."
        )
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"{name!r} has {len(names):,} classes, and the limit is {MOST_CLASSES:,}. Audit a part of them."
        )
    Limit.RNF_MAX_CELLS.check(
        len(names) * len(cells), f"A probability for each class of {name!r} in each row"
    )
    return names


def _natural(key: str) -> list[str]:
    """So that 2 comes before 10."""
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", key)]


def could_be_classes(cells: pd.Series) -> bool:
    """Words, most of which recur."""
    counts = word_counts(cells) if cells.nunique() <= MOST_CLASSES else pd.Series()
    return len(counts) > 1 and not _identify_rows(counts)


def _identify_rows(counts: pd.Series) -> bool:
    return bool(np.sum(counts == 1) > max(5, counts.sum() / 2))


def could_be_codes(labels: np.ndarray) -> bool:
    """Whole numbers, each on several rows."""
    known = labels[~np.isnan(labels)]
    return bool((known % 1 == 0).all()) and 2 < len(np.unique(known)) <= min(
        MOST_CLASSES, len(known) / _ROWS_PER_CODE
    )


def look_unordered(labels: np.ndarray, features: np.ndarray) -> bool:
    """Whether the features tell these codes apart, yet neighbouring codes are no more alike than any two."""
    if not features.size or not could_be_codes(labels):
        return False
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(labels)))
    rows = rows[: max(_SAMPLE_ROWS, _ROWS_PER_CODE * len(np.unique(labels[rows])))]
    # As ranks, so that no column's scale or typos decide it.
    table = pd.DataFrame(features[rows, :: 1 + features.shape[1] // _MOST_COLUMNS]).rank(pct=True).fillna(0.5)
    by_code = table.groupby(labels[rows])
    sizes = by_code.size()
    if (is_common := sizes >= _ROWS_PER_CODE / 2).sum() < 4 or sizes[is_common].sum() < 0.9 * len(rows):
        return False
    centres, sizes = by_code.mean()[is_common].to_numpy(), sizes[is_common].to_numpy()
    by_chance = 2 * float(by_code.var().mean().sum()) * np.mean(1 / sizes)
    any_two, neighbours = (
        2 * centres.var(axis=0, ddof=1).sum(),
        np.square(np.diff(centres, axis=0)).sum(axis=1),
    )
    is_told = any_two > by_chance * (1 + (_TOLD_APART - 1) * min(1, 30 / table.shape[1]) ** 0.5)
    return bool(is_told and np.median(neighbours) - by_chance > _AS_FAR_AS_ANY * (any_two - by_chance))
