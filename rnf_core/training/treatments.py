"""The ways to turn an audit into labels and weights for training. docs/training.md compares them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rnf_core.base.treatment import Treatment
from rnf_core.explain.ranking import LIKELY_CLASS, Ranking
from rnf_core.schema.label_types import LabelType

_SOFTENING = 0.5  # of the way from a number to its prediction


class Treated(NamedTuple):
    """A row with the weight 0 is left out."""

    labels: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Doubts:
    """What an audit says of each label. Its probability is 0 where it is confirmed or unscored."""

    labels: np.ndarray
    probability: np.ndarray
    removed: np.ndarray
    instead: np.ndarray  # what it would be, were it wrong
    predicted: np.ndarray  # what its features alone say
    label_type: LabelType
    is_disputed: bool = (
        False  # good models predict so differently that right labels should not move to either
    )

    @classmethod
    def of(cls, ranking: Ranking) -> "Doubts":
        rows, labels, suggested = ranking.rows, ranking.column("label"), ranking.column("suggested")
        is_scored = rows["score"].notna().to_numpy()
        name = f"{LIKELY_CLASS} 0" if ranking.label_type.is_class else "expected"
        predicted = np.where(is_scored, rows.get(name, suggested), labels)
        is_named = (rows["error_kind"] != "").to_numpy() | ranking.by_cause | ranking.label_type.is_class
        return cls(
            labels,
            np.where(is_scored, rows.get("probability", ranking.removed), 0.0),
            ranking.removed,
            np.where(is_scored & is_named, suggested, predicted),
            predicted,
            ranking.label_type,
        )

    def take(self, rows: np.ndarray) -> "Doubts":
        arrays = (self.labels, self.probability, self.removed, self.instead, self.predicted)
        labels, probability, removed, instead, predicted = (each[rows] for each in arrays)
        return Doubts(labels, probability, removed, instead, predicted, self.label_type)

    def treated(self, treatment: str, reach: np.ndarray | bool = True) -> Treated:
        """Only the rows in `reach` are touched."""
        labels, difference, chance = self.labels, self.label_type.difference, self.probability * reach
        weights = np.where(np.isnan(labels), 0.0, 1.0)
        if treatment == Treatment.REMOVE:
            weights *= ~(self.removed & reach)
        elif treatment == Treatment.WEIGHT:
            weights *= 1 - chance
        elif treatment != Treatment.NONE and self.label_type.is_class:
            is_outvoted = (treatment == Treatment.SOFTEN) & reach & (difference(labels, self.predicted) != 0)
            labels = np.where(chance > 0.5, self.instead, np.where(is_outvoted, self.predicted, labels))
        elif treatment != Treatment.NONE:
            labels = np.where(
                chance > 0, self.instead + (1 - chance) * difference(labels, self.instead), labels
            )
            labels = labels - (treatment == Treatment.SOFTEN) * reach * _SOFTENING * difference(
                labels, self.predicted
            )
        return self._with_every_class(Treated(labels, weights))

    def _with_every_class(self, treated: Treated) -> Treated:
        """A class that would lose all its rows keeps them, or no model could predict it."""
        if not self.label_type.is_class:
            return treated
        is_lost = np.isin(self.labels, np.setdiff1d(self.labels, treated.labels[treated.weights > 0]))
        return Treated(
            np.where(is_lost, self.labels, treated.labels), np.where(is_lost, 1.0, treated.weights)
        )
