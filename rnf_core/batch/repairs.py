"""One change to all of a batch's labels that would make them fit: a shift, a factor, or both."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from scipy.stats import norm, t

from rnf_core.base.labels import rank_agreement, robust_spread
from rnf_core.base.wording import shown
from rnf_core.batch.expected import Expected
from rnf_core.detect.causes.units import UNITS

FEWEST_FOR_ORDER = 8  # fewer rows say nothing about their order or their spread
_ROUND_FACTORS = (
    2,
    *(
        float(f"{unit.factor:.6g}")
        for unit in UNITS
        if unit.factor > 1 and (unit.is_common or unit.is_decimal)
    ),
)
_NEAR, _NEAR_A_LARGE_ONE = 1.15, 2
_TAILS = 5
_TOLD_APART = 0.3  # of a typical row's standard deviation, or of the labels' step
# What each repair must gain in log likelihood to beat a plain one, as it has more freedom to fit.
_ODD_FACTOR_COST, _SCALE_COST = 3, 8


class Off(StrEnum):
    UNIT = "unit"
    SHIFTED = "shifted"
    SHUFFLED = "shuffled"
    STUCK = "stuck"
    SCATTERED = "scattered"
    CONFUSED = "confused"


@dataclass(frozen=True)
class BatchRepair:
    kind: Off
    message: str
    labels: np.ndarray
    slope: float  # of the given labels against the repaired ones
    gain: float  # in log likelihood
    is_plain: bool = True  # a shift, or a factor between known units


def likeliest_repair(labels: np.ndarray, expected: Expected) -> BatchRepair:
    """Some odd factor or scale always mimics a shift, so one competes only where its labels differ."""
    exact = replace(expected, leeway=np.zeros(len(labels)))

    def likelihood(values: np.ndarray, slope: float) -> float:
        """The slope counts, or squeezing all labels into one would always fit best."""
        return float(np.sum(t.logpdf(exact.misses(values) * norm.ppf(0.95), _TAILS) - np.log(abs(slope))))

    unrepaired = likelihood(labels, 1)
    shift, *others = (
        replace(repair, gain=repair.gain + likelihood(repair.labels, repair.slope) - unrepaired)
        for repair in _repairs(labels, expected)
    )
    residual_scale = np.maximum((expected.high - expected.low) / (2 * norm.ppf(0.95)), 2 * expected.finest)
    candidates = [
        repair
        for repair in others
        if repair.is_plain or np.median(np.abs(repair.labels - shift.labels) / residual_scale) >= _TOLD_APART
    ]
    return max([shift, *candidates], key=lambda repair: repair.gain)


def _repairs(labels: np.ndarray, expected: Expected) -> Iterator[BatchRepair]:
    suggested, shift = expected.suggested, float(np.median(expected.gaps(labels)))
    side = "high" if shift > 0 else "low"
    message = f"The labels look shifted: they are about {_rough(abs(shift))} too {side}."
    shifted = (labels - shift) % period if (period := expected.label_type.period) else labels - shift
    yield BatchRepair(Off.SHIFTED, message, shifted, 1, 0)

    is_large = (np.abs(suggested) >= np.quantile(np.abs(suggested), 0.25)) & (suggested != 0)
    if is_large.any() and (factor := float(np.median(labels[is_large] / suggested[is_large]))):
        size, is_larger = max(abs(factor), 1 / abs(factor)), abs(factor) > 1
        nearest = min(_ROUND_FACTORS, key=lambda each: abs(np.log(size / each)) + 0.1 * (each % 10 > 0))
        is_round = abs(np.log(size / nearest)) < np.log(_NEAR if nearest < 100 else _NEAR_A_LARGE_ONE)
        size = nearest if is_round else float(f"{size:.3g}")
        message = (
            f"The labels look like another unit: they are about {shown(size)} times too "
            f"{'large' if is_larger else 'small'}{', with the wrong sign' * (factor < 0)}."
        )
        slope = np.sign(factor) * (size if is_larger else 1 / size)
        yield BatchRepair(
            Off.UNIT, message, labels / slope, slope, 0 if is_round else -_ODD_FACTOR_COST, is_round
        )

    if len(labels) >= FEWEST_FOR_ORDER and abs(agreement := rank_agreement(labels, suggested)) > 0.7:
        slope = np.sign(agreement) * robust_spread(labels) / robust_spread(suggested)
        start = float(np.median(labels - slope * suggested))
        message = (
            f"The labels look like another scale: about {_rough(slope)} times the expected value, "
            f"{'plus' if start > 0 else 'minus'} {_rough(abs(start))}."
        )
        yield BatchRepair(Off.UNIT, message, (labels - start) / slope, slope, -_SCALE_COST, False)


def _rough(value: float) -> str:
    return shown(float(f"{value:.2g}"))
