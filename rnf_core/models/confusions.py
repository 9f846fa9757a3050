"""Each item's true grade from several raters, by Dawid and Skene's model with the raters drawn together."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

_ROUNDS = 30
_LIKE_THE_OTHERS = 6  # in labels' worth for each true grade: a rater starts as the panel's usual one
_LIKE_THE_SCALE = 2  # and the usual one as someone who is seldom more than a step off


class Ratings(NamedTuple):
    """Codes from 0, for each label."""

    items: np.ndarray
    raters: np.ndarray
    grades: np.ndarray


class Confusions:
    """`truth` has a line for each item, and `usual` the chance of each label given each true grade.

    `hints` are predictions of each item's grade from its features, which count as one more rater.
    """

    def __init__(self, ratings: Ratings, size: int, hints: np.ndarray | None = None) -> None:
        self._ratings, (items, raters, grades) = ratings, ratings
        near = softmax(-1.5 * np.abs(np.arange(size) - np.arange(size)[:, None]), axis=1)
        self.truth = softmax(
            self._by_item(np.log(near[:, grades].T)) + np.log(np.bincount(grades, minlength=size) + 1), axis=1
        )
        for _ in range(_ROUNDS):
            counts = np.zeros((raters.max() + 1, size, size))
            np.add.at(counts.swapaxes(1, 2), (raters, grades), self.truth[items])
            pooled = counts.sum(axis=0) + _LIKE_THE_SCALE * near
            # Each label is left out of both tables, or it would be borne out by itself.
            itself = self.truth[items][..., None] * np.eye(size)[grades][:, None]
            self._own = _shares(
                (counts[raters] - itself).clip(0) + _LIKE_THE_OTHERS * _shares(pooled - itself)
            )
            self._said = np.log(self._own[np.arange(len(items)), :, grades])
            self._evidence = self._by_item(self._said) + np.log(self.truth.sum(axis=0) + 1)
            self._evidence += 0 if hints is None else self._hinted(hints)
            self.truth = softmax(self._evidence, axis=1)
        # The median, so that a careless or a reversed rater has no part in it.
        self.usual = _shares(np.median(_shares(counts + _LIKE_THE_SCALE * _shares(pooled)), axis=0))

    def by_the_others(self) -> np.ndarray:
        """For each label, the chance of each grade from its rater, given only the item's other labels."""
        truth = softmax(self._evidence[self._ratings.items] - self._said, axis=1)
        return np.einsum("nt,ntg->ng", truth, self._own)

    def _by_item(self, terms: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(self._ratings.items, column) for column in terms.T])

    def _hinted(self, hints: np.ndarray) -> np.ndarray:
        """The log likelihood of each hint, were it normal round a straight line in the true grade."""
        steps, shares = np.arange(self.truth.shape[1]), self.truth.mean(axis=0)
        steps = steps - shares @ steps
        slope = max(0, (hints - hints.mean()) @ self.truth @ steps / (len(hints) * shares @ steps**2 + 1e-9))
        squares = np.square((hints - hints.mean())[:, None] - slope * steps)
        return -squares / (2 * np.sum(self.truth * squares) / len(hints) + 1e-9)


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)
