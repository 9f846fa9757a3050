"""What every scorer is given and what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from rnf_core.errors import InputError
from rnf_core.features.encode import Features
from rnf_core.progress import Progress, silent
from rnf_core.score.neighbours import approximation_note, nearest_others
from rnf_core.selection import select_ratio


@dataclass(frozen=True)
class Options:
    """None stands for the method's own default. A method ignores the options it has no use for."""

    parts: int = 5  # the paper's J
    neighbours: int | None = None
    rounds: int | None = None
    threshold: float | None = None
    model: Any = None

    def __post_init__(self) -> None:
        for name, least in (("parts", 2), ("neighbours", 1), ("rounds", 1)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and least <= int(value) <= 1_000):
                raise InputError(f"{name} must be a whole number from {least} to 1,000, not {value!r}.")


@dataclass(frozen=True)
class Problem:
    """Only rows with a usable label. `groups` gives every row a code; most groups hold one row."""

    features: Features
    labels: np.ndarray
    groups: np.ndarray
    seed: int = 0
    options: Options = Options()
    predictions: np.ndarray | None = None  # the user's own, made out of fold
    trusted: np.ndarray | None = None  # rows whose label a reviewer has confirmed
    progress: Progress = silent
    of_pictures: bool = False
    notes: list[str] = field(default_factory=list)  # what a scorer wants the user to know
    _searches: dict[int, np.ndarray] = field(default_factory=dict, repr=False)

    def neighbours(self, k: int) -> np.ndarray:
        """Each row's k nearest other rows. Filters run on the same problem share the search."""
        if max(self._searches, default=0) < k:
            self._searches[k] = nearest_others(self.features.values, k, self.progress)
            self.notes.extend(approximation_note(self.features.values, self.features.values, k))
        return self._searches[max(self._searches)][:, :k]

    @classmethod
    def of(cls, values: np.ndarray, labels: np.ndarray, **settings: Any) -> "Problem":
        return cls(
            Features.of(values.astype(np.float32, copy=False)), labels, np.arange(len(labels)), **settings
        )


@dataclass(frozen=True)
class Scoring:
    """`score` ranks the rows: finite, at least 0, higher is worse.

    The framework chooses γ from `noise`, which never falls as the score rises and is the score itself
    unless given. A filter with a stopping rule of its own sets `count`, the number of top rows to remove.
    """

    score: np.ndarray
    suggested: np.ndarray
    low: np.ndarray
    high: np.ndarray
    noise: np.ndarray | None = None
    count: int | None = None
    probability: np.ndarray | None = None
    evidence: "Evidence | None" = None
    rescore: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    """(rows, values): the score each row would have had with that label."""

    @property
    def removed(self) -> np.ndarray:
        count = self.count
        if count is None:
            count = select_ratio(self.score if self.noise is None else self.noise).count
        removed = np.zeros(len(self.score), dtype=bool)
        removed[np.argsort(-self.score, kind="stable")[:count]] = True
        return removed


@dataclass(frozen=True)
class Evidence:
    """What a probabilistic scorer knows beyond its scores. The explanations are built from it."""

    log_density_right: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """(rows, values): how likely each value would be as that row's right label."""
    log_density_wrong: Callable[[np.ndarray], np.ndarray]
    """(rows): how likely each row's label would be as an error of no particular kind."""
    error_interval: tuple[float, float]
    placeholders: Mapping[float, int]
    off_scale: np.ndarray
    uses_ratios: bool


LIKELY = 0.4
"""The probability from which a label is flagged. Below one half, as a missed error costs more than a look."""

Scorer = Callable[[Problem], Scoring]


def deal(groups: np.ndarray, parts: int, rng: np.random.Generator) -> np.ndarray:
    """A random part for each row, with whole groups together and no part empty."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = rng.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    part = np.empty(len(sizes), dtype=int)
    part[order] = np.arange(len(sizes)) % parts
    return part[codes]


def filter_scoring(score: np.ndarray, removed: np.ndarray, neighbour_labels: np.ndarray) -> Scoring:
    """For the filters that judge a label by its neighbours' labels and decide for themselves."""
    low, high = neighbour_labels.min(axis=1), neighbour_labels.max(axis=1)
    return Scoring(score, neighbour_labels.mean(axis=1), low, high, count=int(removed.sum()))
