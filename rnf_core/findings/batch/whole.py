"""Is a batch off as a whole? Its misses are ranked among the reference's own, so no scatter is assumed."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from scipy.special import ndtri
from scipy.stats import spearmanr

from rnf_core.base.labels import robust_spread
from rnf_core.base.wording import shown

FEWEST_ROWS = 3
_FEWEST_FOR_ORDER = 8  # fewer rows say nothing about their order or their spread
_CLIPPED = 2.5  # no row counts for more standard deviations, so a few typos cannot speak for the batch
_SIGNIFICANT = 3.5  # standard errors: about one clean batch in 2,000, for each test
_MATERIAL = 0.6  # the typical row must be this many deviations out, however large the batch
_COLLAPSED = 0.05  # of the expected spread
_ROUND_FACTORS = (2, 10, 100, 1_000, 1e4, 1e5, 1e6, 1e9, 12, 60, 2.54, 2.20462, 1.609344, 3.28084)
_NEAR = 1.15
_LAGS = (1, -1, 2, -2, 3, -3)


class Off(StrEnum):
    UNIT = "unit"
    SHIFTED = "shifted"
    SHUFFLED = "shuffled"
    STUCK = "stuck"
    SCATTERED = "scattered"


@dataclass(frozen=True)
class WholeFault:
    kind: Off
    message: str
    strength: float  # in standard errors
    repaired: np.ndarray | None = None


@dataclass(frozen=True)
class Expected:
    """What right labels would be. `leeway` is the miss that each row's odd features excuse."""

    suggested: np.ndarray
    low: np.ndarray
    high: np.ndarray
    leeway: np.ndarray
    finest: float  # no range is taken as narrower
    period: float | None = None

    def gaps(self, labels: np.ndarray) -> np.ndarray:
        gaps = labels - self.suggested
        return gaps if self.period is None else (gaps + self.period / 2) % self.period - self.period / 2

    def excused(self, labels: np.ndarray) -> np.ndarray:
        """The labels, each moved towards its suggestion by its leeway."""
        gaps = self.gaps(labels)
        return np.where(self.leeway > 0, labels - gaps.clip(-self.leeway, self.leeway), labels)

    def misses(self, labels: np.ndarray) -> np.ndarray:
        """Signed, and 1 at either end of the range."""
        gaps = self.gaps(self.excused(labels))
        side = np.where(gaps > 0, self.high - self.suggested, self.suggested - self.low)
        return gaps / np.maximum(np.maximum(side, (self.high - self.low) / 4), self.finest)


class Yardstick:
    """The misses of the reference's believed rows, each predicted without itself."""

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
        can_tell = len(labels) >= _FEWEST_FOR_ORDER and self._commonest < 0.3
        return _CLIPPED * np.sqrt(len(labels)) if can_tell and is_near_zero else 0.0

    def _named(self, labels: np.ndarray, expected: Expected, strength: float) -> WholeFault:
        """The simplest account under which the batch fits."""
        if not np.ptp(labels):
            return WholeFault(Off.STUCK, f"Every label is {shown(labels[0])}.", strength)
        exact = replace(expected, leeway=np.zeros(len(labels)))

        def misfit(values: np.ndarray) -> float:
            return float(_normal_scores(np.abs(exact.misses(values)), self._sizes).mean())

        def fits(values: np.ndarray) -> bool:
            return misfit(values) < misfit(labels) and max(self._strengths(values, expected)) < _SIGNIFICANT

        repairs = sorted(_repairs(labels, expected), key=lambda each: misfit(each[2]) + each[3])
        sided = self._strengths(labels, expected)[0]
        agreement = _agreement(labels, expected.suggested)
        if sided or agreement > 0.5 or agreement < -0.7 or self._collapse(labels):
            for kind, message, repaired, _ in repairs:
                if fits(repaired):
                    return WholeFault(kind, message, strength, repaired)
        if len(labels) >= _FEWEST_FOR_ORDER and not sided and agreement < 0.5:
            for lag in _LAGS:
                if _agreement(moved := np.roll(labels, -lag), expected.suggested) > 0.7 and fits(moved):
                    place = f"{abs(lag)} row{'s' * (abs(lag) > 1)} too {'low' if lag > 0 else 'high'}"
                    return WholeFault(
                        Off.SHUFFLED, f"The labels have slipped: each stands {place}.", strength
                    )
            if fits(np.sort(labels)[np.argsort(np.argsort(expected.suggested))]):
                message = "The labels look shuffled: they are usual values, but do not follow their rows."
                return WholeFault(Off.SHUFFLED, message, strength)
        if sided:
            return WholeFault(*repairs[0][:2], strength)
        return WholeFault(
            Off.SCATTERED, "Most labels are far from what their rows lead one to expect.", strength
        )


def _repairs(labels: np.ndarray, expected: Expected) -> list[tuple[Off, str, np.ndarray, float]]:
    """Each with a handicap, in deviations of misfit, so that a round factor wins a close contest."""
    suggested, shift = expected.suggested, float(np.median(expected.gaps(labels)))
    side = "high" if shift > 0 else "low"
    message = f"The labels look shifted: they are about {shown(_rough(abs(shift)))} too {side}."
    shifted = labels - shift if expected.period is None else (labels - shift) % expected.period
    repairs = [(Off.SHIFTED, message, shifted, 0.1)]
    telling = (np.abs(suggested) >= np.quantile(np.abs(suggested), 0.25)) & (suggested != 0)
    if telling.any() and (factor := float(np.median(labels[telling] / suggested[telling]))):
        size, is_larger = max(abs(factor), 1 / abs(factor)), abs(factor) > 1
        nearest = min(_ROUND_FACTORS, key=lambda each: abs(np.log(size / each)) + 0.1 * (each % 10 > 0))
        is_round = abs(np.log(size / nearest)) < np.log(_NEAR if nearest < 100 else 2)
        size = nearest if is_round else _rough(size)
        message = (
            f"The labels look like another unit: they are about {shown(size)} times too "
            f"{'large' if is_larger else 'small'}{', with the wrong sign' * (factor < 0)}."
        )
        repaired = np.sign(factor) * (labels / size if is_larger else labels * size)
        repairs.append((Off.UNIT, message, repaired, 0.0 if is_round else 0.15))
    if len(labels) >= _FEWEST_FOR_ORDER and abs(agreement := _agreement(labels, suggested)) > 0.7:
        slope = np.sign(agreement) * robust_spread(labels) / robust_spread(suggested)
        start = float(np.median(labels - slope * suggested))
        message = (
            f"The labels look like another scale: about {shown(_rough(slope))} times the expected value, "
            f"{'plus' if start > 0 else 'minus'} {shown(_rough(abs(start)))}."
        )
        repairs.append((Off.UNIT, message, (labels - start) / slope, 0.6))
    return repairs


def _normal_scores(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Standard normal, where the values come from the same distribution as the sorted ones."""
    places = (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right") + 1) / 2
    return ndtri(places / (len(ordered) + 1)).clip(-_CLIPPED, _CLIPPED)


def _agreement(labels: np.ndarray, suggested: np.ndarray) -> float:
    return float(spearmanr(labels, suggested).statistic) if np.ptp(labels) and np.ptp(suggested) else 0.0


def _rough(value: float) -> float:
    return float(f"{value:.2g}")
