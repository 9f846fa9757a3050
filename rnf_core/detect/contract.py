"""What every scorer is given and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from rnf_core.base.progress import Progress, silent
from rnf_core.detect.selection import select_ratio
from rnf_core.features.encode import Features
from rnf_core.models.neighbours import NeighbourSearch
from rnf_core.schema.label_types import NUMBER, LabelType


@dataclass(frozen=True)
class Problem:
    """Only rows with a usable label. `groups` gives every row a code; most groups hold one row."""

    features: Features
    labels: np.ndarray
    groups: np.ndarray
    seed: int = 0
    predictions: np.ndarray | None = None  # the user's own, made out of fold; a column a class
    trusted: np.ndarray | None = None  # rows whose label a reviewer has confirmed
    progress: Progress = silent
    of_pictures: bool = False
    of_prose: bool = False  # the labels may be people's opinions of sentences
    numbers: Mapping[str, np.ndarray] = field(default_factory=dict)  # number columns, NaN where unknown
    label_type: LabelType = NUMBER
    prior: np.ndarray | None = None  # the probability that each label is right, if an earlier fit gave it
    cells: pd.DataFrame | None = None  # the features as the user gave them, where they brought a model
    blanked: Sequence[int] = ()  # columns of an embedding that copied the label, and are 0 in `features`
    panel: tuple[np.ndarray, np.ndarray] | None = None  # each label's item and rater, as codes from 0

    @cached_property
    def search(self) -> NeighbourSearch:
        return NeighbourSearch(self.features.values, self.progress)

    @classmethod
    def of(cls, values: np.ndarray, labels: np.ndarray, **settings: Any) -> "Problem":
        return cls(
            Features.of(values.astype(np.float32, copy=False)), labels, np.arange(len(labels)), **settings
        )


@dataclass(frozen=True)
class Scoring:
    """`score` ranks the rows: finite, at least 0, higher is worse.

    γ is chosen from `noise`, which is the score itself unless given. A scorer sets `count`, the
    number of top rows to remove, if it has its own stopping rule or its noise can fall as the score rises.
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
    notes: Sequence[str] = ()  # what the scorer wants the user to know

    def centres(self, label_type: LabelType) -> np.ndarray:
        """Misses are measured from these, since a suggestion jumps between grades that are as likely."""
        grades = self.evidence and self.evidence.grades
        return grades.chances @ np.array(label_type.values) if grades else self.suggested

    def inliers(self, labels: np.ndarray) -> np.ndarray:
        """Those of the scored labels that are probably right."""
        return self.evidence.inliers if self.evidence else labels[~self.removed]

    @cached_property
    def order(self) -> np.ndarray:
        """The rows, worst first."""
        return np.argsort(-self.score, kind="stable")

    @cached_property
    def removed(self) -> np.ndarray:
        count = self.count
        if count is None:
            count = select_ratio(self.score if self.noise is None else self.noise).count
        removed = np.zeros(len(self.score), dtype=bool)
        removed[self.order[:count]] = True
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
    bounds: tuple[float, float]  # what a right label cannot pass; infinite where there is no clear bound
    inliers: np.ndarray  # the unflagged labels among those that the scorer was fitted to
    inlier_numbers: Mapping[str, np.ndarray]  # the number columns of the same rows
    repeat_surprise: np.ndarray  # where a label equals the one above it, one over the chance of that; else 0
    is_batch: bool = False  # the scored rows are new, and must not influence each other
    grades: "GradeEvidence | None" = None
    class_chances: np.ndarray | None = None  # of each class, for each row, by its features alone


class GradeEvidence(NamedTuple):
    """Each has a line for every row."""

    chances: np.ndarray  # of each grade, as the right label
    kinds: np.ndarray  # of each kind of error, if the label is wrong


LIKELY = 0.4
"""The probability from which a label is flagged. Below one half, as a missed error costs more than a look."""

Scorer = Callable[[Problem], Scoring]


class Fitted(Protocol):
    """What a probabilistic method's scorer returns. Its scorings have `probability` and `rescore`."""

    def scoring(self) -> Scoring:
        """The rows that it was fitted to, each predicted without its group."""

    def score_new(self, batch: Problem) -> Scoring:
        """Other rows, encoded alike. They influence neither the model nor each other."""


def filter_scoring(
    score: np.ndarray, removed: np.ndarray, neighbour_labels: np.ndarray, notes: Sequence[str]
) -> Scoring:
    """For the filters that judge a label by its neighbours' labels and decide for themselves."""
    low, high = neighbour_labels.min(axis=1), neighbour_labels.max(axis=1)
    return Scoring(score, neighbour_labels.mean(axis=1), low, high, count=int(removed.sum()), notes=notes)
