"""Is a batch off as a whole? Its residuals are ranked among the reference's, whatever their distribution."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from rnf_core.base.labels import rank_agreement, robust_spread
from rnf_core.base.wording import shown
from rnf_core.batch.expected import Expected
from rnf_core.batch.repairs import FEWEST_FOR_ORDER, Off, likeliest_repair

FEWEST_ROWS = 3
_CLIPPED = 2.5  # no row counts for more standard deviations, so a few typos cannot speak for the batch
_SIGNIFICANT = 3.5  # standard errors: about one clean batch in 2,000, for each test
_MATERIAL = 0.6  # the typical row must be this many deviations out, however large the batch
_COLLAPSED = 0.05  # of the expected spread
_LAGS = (1, -1, 2, -2, 3, -3)


@dataclass(frozen=True)
class WholeFault:
    kind: Off
    message: str
    strength: float  # in standard errors
    repaired: np.ndarray | None = None


class ReferenceDistribution:
    """The misses of the reference's inliers, each predicted without itself."""

    def __init__(self, labels: np.ndarray, expected: Expected) -> None:
        misses = expected.misses(labels)
        self._signed, self._sizes = np.sort(misses), np.sort(np.abs(misses))
        self._spread = robust_spread(labels)
        self._commonest = np.unique(labels, return_counts=True)[1].max() / len(labels)

    def fault(self, labels: np.ndarray, expected: Expected) -> WholeFault | None:
        if len(labels) < FEWEST_ROWS:
            return None
        strength = max(*self._strengths(labels, expected), self._collapse(labels))
        return self._named(labels, expected, strength) if strength >= _SIGNIFICANT else None

    def _strengths(self, labels: np.ndarray, expected: Expected) -> tuple[float, float]:
        """The evidence that the rows miss to one side, and that they miss by too much."""
        misses = expected.misses(labels)
        sided, sized = _normal_scores(misses, self._signed), _normal_scores(np.abs(misses), self._sizes)
        rows = 1 / (1 / len(labels) + 1 / len(self._signed))
        return tuple(  # type: ignore[return-value]
            float(scores.mean() * np.sqrt(rows))
            if min(np.median(scores), scores.mean()) >= _MATERIAL
            else 0.0
            for scores in (sided * np.sign(np.median(sided)), sized)
        )

    def _collapse(self, labels: np.ndarray) -> float:
        """Labels around 0 in a far larger unit miss by little, where the features predict little."""
        is_near_zero = np.quantile(np.abs(labels), 0.9) < _COLLAPSED * self._spread
        can_tell = len(labels) >= FEWEST_FOR_ORDER and self._commonest < 0.3
        return _CLIPPED * np.sqrt(len(labels)) if can_tell and is_near_zero else 0.0

    def _named(self, labels: np.ndarray, expected: Expected, strength: float) -> WholeFault:
        """The simplest fault under which the batch fits."""
        if not np.ptp(labels):
            return WholeFault(Off.STUCK, f"Every label is {shown(labels[0])}.", strength)

        def fits(values: np.ndarray) -> bool:
            return max(self._strengths(values, expected)) < _SIGNIFICANT

        best, sided = likeliest_repair(labels, expected), self._strengths(labels, expected)[0]
        agreement = rank_agreement(labels, expected.suggested)
        is_rescaled = sided or agreement > 0.5 or agreement < -0.7 or self._collapse(labels)
        if is_rescaled and best.gain > 0 and fits(best.labels):
            return WholeFault(best.kind, best.message, strength, best.labels)
        if len(labels) >= FEWEST_FOR_ORDER and not sided and agreement < 0.5:
            for lag in _LAGS:
                if rank_agreement(moved := np.roll(labels, -lag), expected.suggested) > 0.7 and fits(moved):
                    place = f"{abs(lag)} row{'s' * (abs(lag) > 1)} too {'low' if lag > 0 else 'high'}"
                    return WholeFault(
                        Off.SHUFFLED, f"The labels have slipped: each stands {place}.", strength
                    )
            if fits(np.sort(labels)[np.argsort(np.argsort(expected.suggested))]):
                message = "The labels look shuffled: they are usual values, but do not follow their rows."
                return WholeFault(Off.SHUFFLED, message, strength)
        if sided:
            return WholeFault(best.kind, best.message, strength)
        return WholeFault(
            Off.SCATTERED, "Most labels are far from what their rows lead one to expect.", strength
        )


def _normal_scores(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Standard normal, where the values come from the same distribution as the sorted ones."""
    places = (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right") + 1) / 2
    return ndtri(places / (len(ordered) + 1)).clip(-_CLIPPED, _CLIPPED)
