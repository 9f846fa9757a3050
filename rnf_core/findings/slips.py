"""Common slips that turn a right value into the label, named only where chance would rarely do so."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from rnf_core.base.labels import round_to
from rnf_core.base.wording import shown
from rnf_core.score.contract import Evidence

_CONVINCING = 0.8  # how probable a slip must be, against the other slips and plain chance
_CHANCE_PRIOR = 4.0


class SlipKind(StrEnum):
    PLACEHOLDER = "placeholder"
    BIRTH_YEAR = "birth year"
    SWAPPED_COLUMNS = "swapped columns"
    DUPLICATE = "duplicate"
    OFF_SCALE = "off the scale"
    POWER_OF_TEN = "×10 or ÷10"
    DOUBLED = "doubled or halved"
    SIGN = "lost sign"
    SWAPPED_DIGITS = "swapped digits"
    UNIT = "other unit"
    ODD_FEATURE = "odd feature"


@dataclass(frozen=True)
class Explanation:
    kind: SlipKind
    sentence: str
    repair: float | None = None


@dataclass(frozen=True)
class Slip:
    """`undo` gives candidate right values for the labels, and the slope of that mapping."""

    kind: SlipKind
    wording: str
    prior: float
    undo: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | float]]


def _factor(kind: SlipKind, wording: str, prior: float, factor: float) -> Slip:
    return Slip(kind, wording, prior, lambda labels: (labels / factor, 1 / abs(factor)))


def _unit_pair(unit: str, other: str, others_per_unit: float) -> list[Slip]:
    return [
        _factor(SlipKind.UNIT, f"looks like {other} instead of {unit}", 0.1, others_per_unit),
        _factor(SlipKind.UNIT, f"looks like {unit} instead of {other}", 0.1, 1 / others_per_unit),
    ]


def _feet_and_inches(labels: np.ndarray) -> tuple[np.ndarray, float]:
    feet, hundredths = np.divmod(np.round(labels * 100), 100)
    inches = np.where(hundredths == 11, 11, hundredths / 10)
    return np.where((feet >= 1) & (feet <= 8) & (inches % 1 == 0), feet * 12 + inches, np.nan), 10.0


def _swapped_digits(place: int) -> Slip:
    """The digit at this place, counted from 0 as the label is written, changes places with the next."""

    def swap(labels: np.ndarray) -> tuple[np.ndarray, float]:
        size = np.abs(labels)
        unit = 10.0 ** (np.floor(np.log10(np.maximum(size, 1))) - place - 1)
        units = np.round(size / unit, 9)
        first, second = np.divmod(np.floor(units) % 100, 10)
        is_written = (unit >= 1) | (units % 10 > 0)
        is_slip = is_written & (first != second) & ((place > 0) | (first * second > 0))
        return np.where(is_slip, labels + np.sign(labels) * 9 * unit * (second - first), np.nan), 1.0

    return Slip(SlipKind.SWAPPED_DIGITS, "looks like two swapped digits", 0.05, swap)


_ANY_LABEL = [
    _factor(SlipKind.POWER_OF_TEN, "looks ten times too large (×10)", 0.3, 10),
    _factor(SlipKind.POWER_OF_TEN, "looks ten times too small (÷10)", 0.3, 0.1),
    *(_factor(SlipKind.POWER_OF_TEN, f"looks {f:,} times too large (×{f})", 0.1, f) for f in (100, 1000)),
    *(_factor(SlipKind.POWER_OF_TEN, f"looks {f:,} times too small (÷{f})", 0.1, 1 / f) for f in (100, 1000)),
    _factor(SlipKind.DOUBLED, "looks doubled", 0.01, 2),
    _factor(SlipKind.DOUBLED, "looks halved", 0.01, 0.5),
    _factor(SlipKind.SIGN, "looks like a lost or stray minus sign", 0.3, -1),
    *map(_swapped_digits, range(3)),
]


def plausible_slips(label_name: str, typical: float) -> list[Slip]:
    """A factor near 2.2 is only "pounds" if the name, or a person-sized typical value, suggests a weight."""
    words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", label_name).lower()))
    unnamed = words <= {"target", "label", "value", "y", "column"}
    slips = list(_ANY_LABEL)
    lengths = {"height", "length", "width", "depth", "size", "diameter", "waist", "cm", "inches", "in"}
    if words & lengths or (unnamed and (58 <= typical <= 76 or 150 <= typical <= 190)):
        slips += [*_unit_pair("inches", "centimetres", 2.54), *_unit_pair("feet", "inches", 12)]
        slips += [_factor(SlipKind.UNIT, "looks like metres instead of inches", 0.05, 0.0254)]
        slips += [Slip(SlipKind.UNIT, "looks like feet and inches instead of inches", 0.1, _feet_and_inches)]
    if words & {"weight", "mass", "kg", "lb", "lbs"} or (
        unnamed and (50 <= typical <= 95 or 120 <= typical <= 200)
    ):
        slips += _unit_pair("kilograms", "pounds", 2.20462)
    if words & {"distance", "mileage", "speed", "km", "kms", "miles", "mph", "odometer"}:
        slips += _unit_pair("miles", "kilometres", 1.609344)
    if words & {"altitude", "elevation", "height", "depth", "ft", "feet", "metres", "meters"}:
        slips += _unit_pair("metres", "feet", 3.28084)
    if words & {"temperature", "temp", "celsius", "fahrenheit"}:
        slips += [
            Slip(SlipKind.UNIT, "looks like °F instead of °C", 0.1, lambda f: ((f - 32) / 1.8, 1 / 1.8)),
            Slip(SlipKind.UNIT, "looks like °C instead of °F", 0.1, lambda c: (c * 1.8 + 32, 1.8)),
        ]
    return slips


def name_slips(
    slips: list[Slip],
    rows: np.ndarray,
    labels: np.ndarray,
    window: tuple[np.ndarray, np.ndarray],
    step: float,
    evidence: Evidence,
) -> dict[int, Explanation]:
    """`labels` and `window`, the values that a repair may take, are given for `rows` alone.

    Each slip competes with chance. How common it is, is learnt from all the suspects: one doubled price
    proves nothing, but thirty do.
    """
    chance = evidence.log_density_wrong(rows)
    repairs, support = np.empty((len(rows), len(slips))), np.ones((len(rows), len(slips) + 1))
    for column, slip in enumerate(slips):
        repair, slope = slip.undo(labels)
        fits = (window[0] <= repair) & (repair <= window[1])
        log_ratio = evidence.log_density_right(rows, np.where(fits, repair, labels)) + np.log(slope) - chance
        repairs[:, column], support[:, column] = repair, fits * np.exp(log_ratio.clip(-50, 50))
    prior = np.array([*(slip.prior for slip in slips), _CHANCE_PRIOR])
    belief = np.zeros(support.shape)
    for _ in range(1 if evidence.is_batch else 30):
        # A row's own belief is left out of the count, or a slip would vouch for itself.
        belief = support * (prior + belief.sum(axis=0) - belief)
        belief /= belief.sum(axis=1, keepdims=True)

    kinds = np.array([slip.kind for slip in slips])
    explanations = {}
    for index, best in enumerate(belief[:, :-1].argmax(axis=1)):
        if belief[index, :-1][kinds == kinds[best]].sum() >= _CONVINCING:
            value = float(round_to(repairs[index, best], step))
            sentence = f"{shown(labels[index])} {slips[best].wording}: {shown(value)} would fit this row."
            explanations[int(rows[index])] = Explanation(slips[best].kind, sentence, value)
    return explanations
