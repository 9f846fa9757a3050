"""Two classes that one source or one period swapped or merged. docs/method.md gives the test."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rnf_core.detect.causes.finding import Grouping, Level, Line
from rnf_core.detect.subjects.panel import panel_codes
from rnf_core.features.dataset import Dataset
from rnf_core.models import classifiers
from rnf_core.models.confusions import Ratings
from rnf_core.models.folds import assign_folds
from rnf_core.models.views import Projection
from rnf_core.models.votes import Votes

FEWEST_ROWS = 40
_FOLDS, _TREES, _MOST_PAIRS, _MOST_FOUND = 5, 32, 12, 8
_USUAL_ERRORS, _SUREST = 0.05, 4.0  # a share of a class's labels; and the most log odds that one row gives
_NAMED, _CERTAIN = 12.0, 30.0  # gains in log likelihood, beyond the log of the number of places tried
_FEWEST_OF_A_CLASS = 4
_CLUMPED = 0.5  # of the way from chance to sorted. The order then follows the labels, and is no record


@dataclass(frozen=True, eq=False)
class Confusion:
    """Rows of the class `meant` were labelled `given` in this place; in a swap, also the reverse."""

    place: Level | Line
    meant: int
    given: int
    is_swap: bool
    span: np.ndarray  # all the place's rows, in a line's order
    rows: np.ndarray  # those whose label is wrong
    gain: float
    is_certain: bool
    likeliest: np.ndarray  # each row's class, by its features

    def repaired(self, classes: np.ndarray) -> np.ndarray:
        return np.where(classes[self.rows] == self.given, self.meant, self.given)


class _Pair(NamedTuple):
    """For each row: its label is `meant`, or `given`; and the log odds that it looks like the first."""

    is_meant: np.ndarray
    is_given: np.ndarray
    lean: np.ndarray


class Search:
    """`classes` are codes from 0, and −1 where a row has none."""

    def __init__(self, dataset: Dataset, classes: np.ndarray) -> None:
        self._dataset, self._size, self._rng = (
            dataset,
            len(dataset.label_type.values),
            np.random.default_rng(0),
        )
        hidden = [*dataset.sources, *filter(None, (dataset.subject_name, dataset.time_name))]
        self._features = dataset.features_without(hidden)
        self._views = Projection(self._features).views(self._features)
        self._panel = panel_codes(dataset, np.flatnonzero(classes >= 0))
        self._has_features = bool(self._features.values.size or self._features.words.size)
        self.can_see = self._has_features or self._panel is not None or dataset.predictions is not None
        is_possible = self.can_see and np.sum(classes >= 0) >= FEWEST_ROWS
        groupings = (
            Grouping(name, codes, dataset.level_names(name)) for name, codes in dataset.sources.items()
        )
        self.groupings = [each for each in groupings if len(each.levels) > 1 and is_possible]
        self.line = _line(dataset, classes) if is_possible else None

    def confusions(self, classes: np.ndarray) -> list[Confusion]:
        """The strongest first. Each misleads the models, so it is repaired before the next is sought."""
        found: list[Confusion] = []
        classes = classes.copy()
        while len(found) < _MOST_FOUND:
            candidates = [
                each for each in self._candidates(classes) if not any(_repeats(each, f) for f in found)
            ]
            if not candidates:
                break
            # A source names a cause better than the stretch of the file that it fills.
            best = max(
                candidates, key=lambda each: each.gain * (1.25 if isinstance(each.place, Level) else 1)
            )
            if isinstance(best.place, Level) and len(best.place.grouping.levels) == 2:
                # Two sources that contradict each other do not show which is right.
                rivals = [
                    c
                    for c in candidates
                    if getattr(c.place, "grouping", None) is best.place.grouping and c.is_swap
                ]
                best = replace(
                    min(rivals, key=lambda c: len(c.span)) if best.is_swap else best, is_certain=False
                )
            classes[best.rows] = best.repaired(classes)
            found.append(best)
        return found

    def chances(self, classes: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """Of each class for each row, by models that saw neither who labelled it nor its part's labels."""
        is_known = classes >= 0
        if self._panel is not None:
            chances = np.zeros((len(classes), self._size), np.float32)
            chances[is_known] = Votes(Ratings(*self._panel, classes[is_known]), self._size).by_the_others
            return chances
        if not self._has_features and self._dataset.predictions is not None:
            return np.nan_to_num(self._dataset.predictions)
        examples = classifiers.Examples(classes.clip(0), is_known.astype(float), self._size)
        by_forest = classifiers.forest(self._views.trees, examples, parts, _TREES, self._rng)[0].own
        folds = assign_folds(parts, _FOLDS, self._rng)
        return (by_forest + classifiers.discriminant(self._views.kernel, examples, folds).own) / 2

    def _candidates(self, classes: np.ndarray) -> Iterator[Confusion]:
        for grouping in self.groupings:
            chances = self.chances(classes, grouping.codes)
            likeliest, tried = chances.argmax(axis=1), np.log(len(grouping.levels))
            for code, meant, given in _commonest(classes, chances, grouping.codes):
                place, pair = Level(grouping, code), _pair(classes, chances, meant, given)
                for is_swap, gains in _gains(pair):
                    gain = float(gains[place.rows].sum() - tried)
                    yield from _checked(
                        Confusion(
                            place, meant, given, is_swap, place.rows, place.rows, gain, False, likeliest
                        ),
                        pair,
                    )
        if (line := self.line) is None:
            return
        blocks = np.zeros(len(classes), dtype=int)
        blocks[line.rows] = np.arange(len(line.rows)) * 4 // len(line.rows)
        chances = self.chances(classes, blocks)
        likeliest = chances.argmax(axis=1)
        for _, meant, given in _commonest(classes, chances, blocks * 0):
            pair = _pair(classes, chances, meant, given)
            for is_swap, gains in _gains(pair):
                span = line.rows[_best_run(gains[line.rows])]
                gain = float(gains[span].sum() - np.log(len(line.rows)))
                yield from _checked(
                    Confusion(line, meant, given, is_swap, span, span, gain, False, likeliest), pair
                )


def _line(dataset: Dataset, classes: np.ndarray) -> Line | None:
    """Time, or else the file's order."""
    at = np.arange(len(classes), dtype=float) if dataset.time is None else dataset.time
    rows = np.argsort(at, kind="stable")
    if len(rows := rows[np.isfinite(at[rows]) & (classes[rows] >= 0)]) < FEWEST_ROWS:
        return None
    by_chance = np.sum(np.square(np.bincount(classes[rows]) / len(rows)))
    is_clumped = np.mean(np.diff(classes[rows]) == 0) - by_chance > _CLUMPED * (1 - by_chance)
    return None if is_clumped else Line(dataset.time_name, rows, at, frozenset())


def _commonest(classes: np.ndarray, chances: np.ndarray, parts: np.ndarray) -> list[tuple[int, int, int]]:
    """The disagreements that stand out most: each as its part, the likeliest class and the label."""
    likeliest = chances.argmax(axis=1)
    rows = pd.DataFrame({"part": parts, "meant": likeliest, "given": classes})[(classes >= 0) & (parts >= 0)]
    counts = rows[rows["meant"] != rows["given"]].value_counts()
    counts = counts[counts >= _FEWEST_OF_A_CLASS]
    alike = rows[["part", "meant"]].value_counts().reindex(counts.index.droplevel("given")).to_numpy()
    return list((counts**2 / alike).nlargest(_MOST_PAIRS).index)


def _pair(classes: np.ndarray, chances: np.ndarray, meant: int, given: int) -> _Pair:
    is_meant, is_given = classes == meant, classes == given
    first, second = chances[:, meant] + 0.01, chances[:, given] + 0.01
    # The classes' shares are taken out, since a source may well have more of one than the others have.
    lean = np.log(first / second) - np.log(first.mean() / second.mean())
    return _Pair(is_meant, is_given, lean.clip(-_SUREST, _SUREST) * np.minimum(1, 2 * (first + second)))


def _gains(pair: _Pair) -> Iterator[tuple[bool, np.ndarray]]:
    """For a swap and for a merge, how much likelier each row's features are than if labels were as usual."""
    is_meant, is_given, lean = pair
    other = np.exp(np.where(is_meant, -lean, lean))

    def against_usual(wrong: float) -> np.ndarray:
        return np.log((1 - wrong + wrong * other) / (1 - _USUAL_ERRORS + _USUAL_ERRORS * other))

    yield True, against_usual(1 - _USUAL_ERRORS) * (is_meant | is_given)
    yield False, against_usual(0.5) * is_given + np.log(2 * _USUAL_ERRORS) * (is_meant & (lean > 0))


def _best_run(gains: np.ndarray) -> slice:
    """The run with the largest sum."""
    sums = np.r_[0, np.cumsum(gains)]
    stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return slice(stop - int(np.argmin(sums[stop::-1])), stop)


def _checked(confusion: Confusion, pair: _Pair) -> Iterator[Confusion]:
    """With its wrong rows, if it is strong and the other rows show what both classes look like."""
    if confusion.gain < _NAMED:
        return
    is_meant, is_given, lean = pair
    inside = np.isin(np.arange(len(lean)), confusion.span)
    # Where one of two sources swaps them, each makes the other look wrong.
    is_mutual = (
        confusion.is_swap and isinstance(confusion.place, Level) and len(confusion.place.grouping.levels) == 2
    )
    for known, looks_right in () if is_mutual else ((is_meant, lean > 0), (is_given, lean < 0)):
        if np.sum(known & ~inside) < 2 * _FEWEST_OF_A_CLASS or looks_right[known & ~inside].mean() < 0.4:
            return
    taken, back, right = (
        inside & each for each in (is_given & (lean > 0), is_meant & (lean < 0), is_given & (lean < 0))
    )
    if confusion.is_swap:
        is_shown = all(
            wrong.sum() >= max(_FEWEST_OF_A_CLASS, 0.6 * np.sum(inside & known))
            for wrong, known in ((taken, is_given), (back, is_meant))
        )
        rows, is_plain = inside & (is_meant | is_given), True
    else:
        is_shown = taken.sum() >= _FEWEST_OF_A_CLASS + 4 * np.sum(inside & is_meant & (lean > 0))
        is_shown &= taken.sum() / np.sum(inside & is_given) > 2 * np.mean(lean[is_given & ~inside] > 0)
        # Features that have merely shifted would make all of a class look like another, and not a part.
        rows, is_plain = (
            taken,
            min(np.sum(taken & (lean > 1)), np.sum(right & (lean < -1))) >= 0.1 * np.sum(inside & is_given),
        )
    if is_shown:
        yield replace(
            confusion, rows=np.flatnonzero(rows), is_certain=bool(is_plain and confusion.gain >= _CERTAIN)
        )


def _repeats(new: Confusion, old: Confusion) -> bool:
    return {new.meant, new.given} == {old.meant, old.given} and np.isin(new.span, old.span).mean() > 0.5
