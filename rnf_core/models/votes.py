"""Each item's true class from several raters, each of whom is right with a chance of their own."""

import numpy as np
from scipy.special import softmax

from rnf_core.models.confusions import Ratings

_ROUNDS, _LIKE_THE_OTHERS = 15, 6  # the second is in labels' worth: a rater starts as the usual one


class Votes:
    """`truth` has a line for each item. `by_the_others` has one for each label, without that label."""

    def __init__(self, ratings: Ratings, size: int) -> None:
        items, raters, classes = ratings
        each, shares = (
            np.arange(len(items)),
            (np.bincount(classes, minlength=size) + 0.5) / (len(items) + size / 2),
        )
        # A rater either knows the class or guesses it, as often as labels have it.
        knows, counts = np.full(raters.max() + 1, 0.7), np.bincount(raters)
        for _ in range(_ROUNDS):
            said = np.log1p(knows[raters] / ((1 - knows[raters]) * shares[classes]))
            evidence = np.tile(np.log(shares), (items.max() + 1, 1))
            np.add.at(evidence, (items, classes), said)
            self.truth = softmax(evidence, axis=1)
            known = np.bincount(raters, self.truth[items, classes] * -np.expm1(-said))
            knows = (
                (known + _LIKE_THE_OTHERS * known.sum() / len(items)) / (counts + _LIKE_THE_OTHERS)
            ).clip(0.01, 0.99)
        others = evidence[items]
        others[each, classes] -= said
        self.by_the_others = softmax(others, axis=1).astype(np.float32)
