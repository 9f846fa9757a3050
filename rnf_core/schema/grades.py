"""Which columns hold a few ordered values, and in what order."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.base.labels import is_multiple, precision
from rnf_core.io.cells.numbers import is_missing, plain_number
from rnf_core.io.table import folded
from rnf_core.schema.names import vocabulary, words

MOST_GRADES, _MOST_PROPOSED = 30, 11
_ON_THE_SCALE = 0.85  # the share of the labels. The others are typos and codes
_ROWS_PER_GRADE, _PILE = 5, 30
COUNTS = vocabulary("n num number count counts total visits children kids rooms bedrooms days years age size")
_MARKS = vocabulary("grade grades mark marks rating score result")


def _steps(text: str) -> list[list[str]]:
    return [[word.strip() for word in step.split("/")] for step in text.split(",")]


# Lowest first. Words between slashes are one step, of which a file uses one.
_SCALES = [
    _steps(text)
    for text in (
        "strongly disagree/completely disagree/totally disagree, disagree, "
        "somewhat disagree/slightly disagree, neutral/neither agree nor disagree/neither/undecided, "
        "somewhat agree/slightly agree, agree, "
        "strongly agree/completely agree/totally agree",
        "very dissatisfied/very unsatisfied, dissatisfied/unsatisfied, somewhat dissatisfied, "
        "neutral/neither satisfied nor dissatisfied, somewhat satisfied, satisfied, very satisfied",
        "terrible/awful, very poor/very bad, poor/bad, below average, fair, "
        "average/ok/okay/neutral/mediocre, "
        "above average, good, very good/great, excellent, outstanding/perfect",
        "none/absent/normal/no, minimal/trace, mild/slight, moderate, marked, severe, very severe, "
        "critical/extreme",
        "none, very low, low, medium/moderate/mid/middle/average/normal, high, very high, "
        "critical/urgent/extreme",
        "very negative, negative, somewhat negative/slightly negative, neutral, "
        "somewhat positive/slightly positive, positive, very positive",
        "never, rarely/seldom, occasionally, sometimes, often/frequently, usually/very often, always",
        "very unlikely, unlikely, somewhat unlikely, neutral/neither likely nor unlikely, "
        "somewhat likely, likely, very likely",
        "not at all, slightly/a little, somewhat, moderately, very/quite a bit, extremely",
        "very easy, easy, medium/moderate/neutral, hard/difficult, very hard/very difficult",
        "tiny, very small, small, medium, large/big, very large, huge",
        "beginner/novice, elementary, intermediate, advanced, expert",
        "one star, two stars, three stars, four stars, five stars",
        "sehr schlecht, schlecht, mittel/mittelmäßig, gut, sehr gut, ausgezeichnet",
        "ungenügend, mangelhaft, ausreichend, befriedigend, gut, sehr gut",
        "très mauvais, mauvais, moyen, bon/bien, très bon/très bien, excellent",
        "muy malo, malo, regular, bueno, muy bueno, excelente",
    )
]
_LETTERS = [[letter + sign] for letter in "fedcba" for sign in ("-", "", "+")]


def word_key(text: str) -> str:
    """A grade without the differences that people do not mean."""
    return folded(text.replace("_", " ")).removesuffix(".")


def proposed_grades(
    name: str, cells: pd.Series, numbers: np.ndarray, declared: Sequence[str] = ()
) -> list[str]:
    """Lowest first, as the file spells them; or none. `declared` is an order that the file itself gives."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered:
        declared = cells.cat.categories.astype("str").tolist()
    if not holds_words(cells, numbers):
        is_count = not COUNTS.isdisjoint(words(name))
        return (
            []
            if is_count and not declared
            else _of_numbers(numbers[~np.isnan(numbers)], is_declared=bool(declared))
        )
    return list(declared) if 2 < len(declared) <= MOST_GRADES else _of_words(name, cells)


def chosen_grades(
    name: str, cells: pd.Series, numbers: np.ndarray, order: Sequence[str], declared: Sequence[str]
) -> list[str]:
    """For a label that the user called a grade, with its `order` or without."""
    if order:
        spelt = spellings(cells)
        grades = [spelt.get(word_key(str(each)), str(each).strip()) for each in order]
        if len(set(map(word_key, grades))) < max(2, len(grades)) or not all(grades):
            raise InputError(
                "An order names each grade once, lowest first, such as mild,moderate,severe (--order)."
            )
        missing = [word for key, word in spelt.items() if key not in map(word_key, grades)]
        if holds_words(cells, numbers) and not is_whole_order(cells, grades):
            raise InputError(
                f"{name!r} also holds {listed(map(repr, missing))}. Put every grade in the order (--order)."
            )
    elif not (grades := proposed_grades(name, cells, numbers, declared)):
        if holds_words(cells, numbers):
            raise InputError(
                f"The order of {listed(map(repr, spellings(cells).values()))} is not known. "
                "Give it, lowest first (--order)."
            )
        grades = list(map(plain_number, np.unique(numbers[~np.isnan(numbers)])))
    if not 2 <= len(grades) <= MOST_GRADES:
        raise InputError(
            f"A grade has 2 to {MOST_GRADES} values, and {name!r} has {len(grades):,}. "
            "Audit it as a number (--kind)."
        )
    return grades


def is_whole_order(cells: pd.Series, order: Sequence[str]) -> bool:
    """Whether the words that it lacks are so rare that they may be typos."""
    counts = word_counts(cells)
    lacking = counts[~counts.index.map(word_key).isin(list(map(word_key, order)))]
    return len(order) > 1 and lacking.sum() <= (1 - _ON_THE_SCALE) * counts.sum()


def could_be_grades(cells: pd.Series) -> bool:
    """Whether the cells are so few different words that the user could put them in order."""
    return (
        2 <= cells.nunique() <= min(2 * MOST_GRADES, len(cells) / 2)
        and 2 <= len(spellings(cells)) <= MOST_GRADES
    )


def holds_words(cells: pd.Series, numbers: np.ndarray) -> bool:
    return bool(
        np.isfinite(numbers).sum() < len(cells) / 2
        and np.isfinite(numbers).sum() < word_counts(cells).sum() / 2
    )


def word_counts(cells: pd.Series) -> pd.Series:
    """Of each spelling that is no blank, the commonest first."""
    counts = cells.dropna().astype("str").value_counts()
    return counts[[not is_missing(text) or word_key(text) == "none" for text in counts.index]]


def spellings(cells: pd.Series) -> dict[str, str]:
    """Each word's commonest spelling, by its key. The commonest word comes first."""
    found: dict[str, str] = {}
    for text in word_counts(cells).index:
        found.setdefault(word_key(text), text.strip())
    return found


def _of_words(name: str, cells: pd.Series) -> list[str]:
    if cells.nunique() > 5 * MOST_GRADES:
        return []
    spelt, counts = spellings(cells), word_counts(cells)
    counts = counts.groupby(counts.index.map(word_key)).sum()
    scales = [*_SCALES, *[_LETTERS] * (not _MARKS.isdisjoint(words(name)))]
    orders = [{word: (step, word) for step, same in enumerate(scale) for word in same} for scale in scales]
    orders.append({key: (len(key), key) for key in spelt if re.fullmatch(r"[★⭐*]+", key)})
    orders.append({key: (key.count("★"), key) for key in spelt if re.fullmatch(r"[★☆]+", key)})
    orders.append(
        {
            key: (int(found[1]), key)
            for key in spelt
            if (found := re.match(r"(?:grade |stage |level )?(\d\d?)\b", key))
        }
    )
    order = max(orders, key=lambda each: counts[counts.index.isin(list(each))].sum())
    keys = sorted((key for key in spelt if key in order), key=order.__getitem__)
    is_clear = len({order[key][0] for key in keys}) == len(keys) > 2
    return (
        [spelt[key] for key in keys]
        if is_clear and counts[keys].sum() >= _ON_THE_SCALE * counts.sum()
        else []
    )


def _of_numbers(labels: np.ndarray, *, is_declared: bool) -> list[str]:
    """An unbroken run of equal steps that holds nearly every label, and stops: a count thins out instead."""
    if not labels.size or (step := precision(labels, _ON_THE_SCALE)) not in (0.5, 1):
        return []
    places, counts = np.unique(np.round(labels[is_multiple(labels, step)] / step), return_counts=True)
    runs = np.r_[0, np.cumsum(np.diff(places) > 2)]
    inside = np.flatnonzero(runs == runs[counts.argmax()])
    for _ in range(2):  # a stray 0 or 6 beside a pile of 1s or 5s is no grade
        if (
            len(inside) > 3
            and counts[inside[0]] <= max(1, len(labels) / 500)
            and counts[inside[1]] >= _PILE * counts[inside[0]]
        ):
            inside = inside[1:]
        inside = inside[::-1]
    first, last = places[inside[[0, -1]]]
    size, held = int(last - first) + 1, counts[inside]
    is_near = (np.abs(places - places.clip(first, last)) <= 4) & (runs != runs[inside[0]])
    thins_out = first == 0 and held.argmax() <= 2 and held[-1] < 0.01 * len(labels)
    is_plain = (
        len(labels) >= _ROWS_PER_GRADE * size
        and not thins_out
        and counts[is_near & (places != 9)].sum() <= 0.005 * len(labels)
    )
    if 2 < size <= _MOST_PROPOSED and held.sum() >= _ON_THE_SCALE * len(labels) and (is_plain or is_declared):
        return [plain_number(place * step) for place in np.arange(first, last + 1)]
    return []
