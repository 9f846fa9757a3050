"""Each row's true class, and how often each class is given as each other. docs/method.md has the model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from rnf_core.detect.classes.error_rate import MOST_RATE, error_rate

_SAMPLE_ROWS, _SAMPLE_CELLS, _BLOCK_CELLS = 20_000, 2_000_000, 2_000_000
_PLAIN_STEPS, _EM_STEPS, _RIDGE, _OFFSET_RIDGE = 6, 12, 2.0, 20.0
_KNEE, _SOFTNESS = -5.0, 10  # below the first, a log score counts by its own logarithm
_LEAST_SCORES = (0.01, 1e-37)  # of a class's share, by whether a hint extrapolates
_LEAST_WEIGHT = 0.5
_POOLINGS = (1, 10, 100, 1_000)  # in errors' worth: how alike the classes' confusions may be taken to be
_INFLOW_PRIOR = 30  # in errors' worth for each class
_ON_HARD_ROWS = 2  # people err more often where the wrong class is plausible: up to this much more


class Hint(NamedTuple):
    """One model's score for each row and class.

    Most models flatten out far from a boundary, where they echo nearby errors. One that `extrapolates` does
    not, so it keeps a weight in any case, and even its tiny scores count.
    """

    scores: np.ndarray
    extrapolates: bool = False


class ClassMixture:
    """`classes` are codes from 0, or −1 for a label that is none. `trusted` marks confirmed labels.

    `rates` holds the share of wrong labels among clear rows, between the ends of its 90% interval.
    """

    def __init__(
        self,
        hints: Sequence[Hint],
        classes: np.ndarray,
        trusted: np.ndarray,
        rng: np.random.Generator,
        *,
        is_one_model: bool = False,
    ) -> None:
        size, known = hints[0].scores.shape[1], np.flatnonzero(classes >= 0)
        # The classes that a lone model mixes up look just like classes that people mix up.
        self._poolings = _POOLINGS[-1:] if is_one_model else _POOLINGS
        self._counts = np.bincount(classes[known], minlength=size)
        self.shares = (self._counts + 0.5) / (len(known) + size / 2)
        # Errors go to a class as often as labels do, or to any alike; but a rare class cannot have had many.
        evenly = np.minimum(1 / size, self.shares * (1 + 3 * self._counts / (self._counts + 10)))
        self._destinations = (evenly + self.shares) / (evenly + self.shares).sum()
        self._least = [_LEAST_SCORES[hint.extrapolates] for hint in hints]
        self._start, self._floors = np.repeat([1 / len(hints), 0], len(hints)), np.zeros(2 * len(hints))
        self._weights, self._offsets = self._start.copy(), np.log(self.shares)

        self._sample = np.sort(rng.permutation(known)[: min(_SAMPLE_ROWS, _SAMPLE_CELLS // size)])
        terms, given = self._terms([hint.scores[self._sample] for hint in hints]), classes[self._sample]
        marks = np.arange(size) == given[:, None]
        for _ in range(_PLAIN_STEPS):
            self._improve(terms, marks, marks)
        self.rates = error_rate(self._modelled(terms), given)
        self._floors[: len(hints)] = [_LEAST_WEIGHT * hint.extrapolates for hint in hints]
        self._weights = np.maximum(1.5 * self._weights, self._floors)  # true classes are clearer than labels
        self._fit_confusions(terms, marks, trusted[self._sample])

    def chances(self, scores: Sequence[np.ndarray], own_classes: np.ndarray | None = None) -> np.ndarray:
        """Of each true class, by the features alone. `own_classes` are those of the fitted rows."""
        chances = np.empty(scores[0].shape, np.float32)
        for rows in self._blocks(len(chances)):
            marks = False if own_classes is None else np.arange(len(self.shares)) == own_classes[rows, None]
            chances[rows] = self._allowing_for_rarity(
                self._modelled(self._terms([s[rows] for s in scores])), marks
            )
        return chances

    def judge(
        self, chances: np.ndarray, classes: np.ndarray, *, are_own: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The log odds that each label is wrong, and the likeliest true class if it is."""
        log_odds, instead = np.empty(len(classes)), np.empty(len(classes), dtype=int)
        for rows in self._blocks(len(classes)):
            given, each, own = classes[rows], np.arange(len(rows)), np.zeros((len(rows), len(self.shares)))
            if are_own:
                own[np.isin(rows, self._sample)] = self._own[np.isin(self._sample, rows)]
            joint = chances[rows] * self._labelling(given, own, self._pooling)
            right = joint[each, given].copy()
            joint[each, given] = 0
            hardness = 1 + _ON_HARD_ROWS * np.sqrt(chances[rows, given])
            log_odds[rows], instead[rows] = np.log(hardness * joint.sum(axis=1) / right), joint.argmax(axis=1)
        return log_odds, instead

    def _fit_confusions(self, terms: np.ndarray, marks: np.ndarray, trusted: np.ndarray) -> None:
        """By EM, with the overall rate held: the likelihood cannot tell errors from classes that overlap."""
        given, by_label = marks.argmax(axis=1), csr_array(marks.T.astype(float))
        self._own, self._errors = np.zeros(marks.shape), np.zeros((marks.shape[1],) * 2)
        self._sizes, self._pooling = self.shares * len(marks), _POOLINGS[-1]
        for step in range(_EM_STEPS):
            chances = self._allowing_for_rarity(self._modelled(terms), marks)
            if step % 3 == 2:
                fits = [
                    np.log((chances * self._labelling(given, self._own, each)).sum(axis=1)).sum()
                    for each in self._poolings
                ]
                self._pooling = self._poolings[np.argmax(fits + 2 * np.log10(self._poolings))]
            truth = chances * self._labelling(given, self._own, self._pooling)
            truth = np.where(trusted[:, None], marks, truth / truth.sum(axis=1, keepdims=True))
            self._own = truth * ~marks
            self._own *= self.rates[1] * np.sum(~trusted) / (self._own.sum() + 1e-12)
            self._errors, self._sizes = by_label @ self._own, truth.sum(axis=0)
            self._improve(terms, truth, marks)

    def _labelling(self, given: np.ndarray, own: np.ndarray, pooling: float) -> np.ndarray:
        """The chance of each row's label under each true class. `own` is the row's part in the counts of
        errors, which is taken out, or an odd label would make its own confusion look usual."""
        rate, inflow = self.rates[1], self._errors.sum(axis=1)
        inflow = inflow + _INFLOW_PRIOR * len(inflow) * self._destinations
        usual = (inflow[given, None] - own.sum(axis=1, keepdims=True)).clip(0) / (inflow.sum() - inflow)
        sizes = self._sizes + pooling / rate
        chances = ((self._errors[given] - own + pooling * usual) / sizes).clip(1e-9)
        leaving = ((self._errors.sum(axis=0) + pooling) / sizes).clip(max=MOST_RATE)
        chances[np.arange(len(given)), given] = 1 - leaving[given]
        return chances

    def _improve(self, terms: np.ndarray, truth: np.ndarray, marks: np.ndarray) -> None:
        """One Newton step for the hints' weights, and one for each class's offset."""
        chances = self._modelled(terms)
        truth = truth * (1 - self._novelty(marks) * self.shares / self._allowing_for_rarity(chances, marks))
        mass, centred = truth.sum(axis=1).clip(0), terms - np.einsum("nk,pnk->pn", chances, terms)[..., None]
        slope = np.einsum("nk,pnk->p", truth, centred) - _RIDGE * (self._weights - self._start)
        spread = (centred * np.sqrt(chances * mass[:, None])).reshape(len(terms), -1)
        curvature = spread @ spread.T + _RIDGE * np.eye(len(terms))
        free, step = (self._weights > self._floors) | (slope > 0), np.zeros(len(terms))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        self._weights = np.maximum(self._weights + step / max(1, np.abs(step).max()), self._floors)
        pull = truth.sum(axis=0) - mass @ chances - _OFFSET_RIDGE * (self._offsets - np.log(self.shares))
        self._offsets += (pull / (mass @ (chances * (1 - chances)) + _OFFSET_RIDGE)).clip(-1, 1) / 2

    def _terms(self, scores: Sequence[np.ndarray]) -> np.ndarray:
        logs = [
            np.log(each.clip(min=0) / self.shares + least)
            for each, least in zip(scores, self._least, strict=True)
        ]
        # Overconfident scores keep their order, but no row can decide a model's weight.
        logs = [
            np.maximum(each, _KNEE) - _SOFTNESS * np.log1p(np.maximum(_KNEE - each, 0) / _SOFTNESS)
            for each in logs
        ]
        return np.array([*logs, *(each - self.shares for each in scores)], np.float32)

    def _modelled(self, terms: np.ndarray) -> np.ndarray:
        return softmax(np.tensordot(self._weights, terms, 1) + self._offsets, axis=1) + 1e-12

    def _novelty(self, marks: np.ndarray | bool) -> np.ndarray:
        """The chance that a row is like none of its class's other rows. It is 1 where there are none."""
        return (1.0 + self._counts - marks) ** -3

    def _allowing_for_rarity(self, chances: np.ndarray, marks: np.ndarray | bool) -> np.ndarray:
        chances = chances + self._novelty(marks) * (self.shares - chances)
        return chances / chances.sum(axis=1, keepdims=True)

    def _blocks(self, rows: int) -> list[np.ndarray]:
        return np.array_split(np.arange(rows), 1 + rows * len(self.shares) // _BLOCK_CELLS)
