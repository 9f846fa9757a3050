"""The conversions that have names, and the trace that a conversion leaves in a label's last digits."""

from dataclasses import dataclass

import numpy as np

from rnf_core.base.labels import PLACES, last_place, precision, round_to
from rnf_core.schema.units import per

_CONVERTED_SHARE = 0.9  # of a converted source's labels; the rest are typos
_LEAST_CHANCE = 1e-3
_FEWEST_OF_A_SIZE = 8


@dataclass(frozen=True)
class Unit:
    """A label in this unit is the right label × `factor` + `shift`. People also use the `rounded` factors."""

    name: str
    factor: float
    shift: float = 0
    rounded: tuple[float, ...] = ()
    is_common: bool = True

    @property
    def is_decimal(self) -> bool:
        return not self.name


def _both_ways(name: str, other: str, factor: float, *rounded: float, common: bool = True) -> list[Unit]:
    inverses = (
        *(1 / each for each in rounded),
        *(float(f"{1 / factor:.{n}g}") for n in (6, 4, 3) if rounded),
    )
    return [Unit(name, factor, 0, rounded, common), Unit(other, 1 / factor, 0, inverses, common)]


UNITS = (
    *(unit for power in (1, 2, 3, 6) for unit in _both_ways("", "", 10.0**power)),
    *(unit for power in (4, 5, 9) for unit in _both_ways("", "", 10.0**power, common=False)),
    *_both_ways("pounds", "kilograms", per("lb", "kg"), 2.20462, 2.2046, 2.205, 2.2),
    *_both_ways("centimetres", "inches", per("cm", "in"), 2.54),
    *_both_ways("kilometres", "miles", per("km", "mi"), 1.60934, 1.609, 1.61, 1.6),
    *_both_ways("feet", "metres", per("ft", "m"), 3.28084, 3.281, 3.28),
    *_both_ways("minutes for hours, or seconds for minutes", "hours for minutes, or minutes for seconds", 60),
    *_both_ways("months for years, or inches for feet", "years for months, or feet for inches", 12),
    *_both_ways("days for years, or yearly for daily", "years for days, or daily for yearly", 365),
    *_both_ways(
        "hours for days, or daily for hourly", "days for hours, or hourly for daily", 24, common=False
    ),
    *_both_ways("square feet", "square metres", per("ft", "m") ** 2, 10.7639, 10.764, 10.76, common=False),
    *_both_ways("millimetres", "inches", per("mm", "in"), common=False),
    *_both_ways("grams", "ounces", per("g", "oz"), 28.3495, 28.35, common=False),
    *_both_ways("grams", "pounds", per("g", "lb"), 453.592, 453.6, 454, common=False),
    *_both_ways("litres", "US gallons", 3.785411784, 3.78541, 3.785, common=False),
    *_both_ways("kilojoules", "kilocalories", 4.184, common=False),
    *_both_ways("km/h", "metres a second", per("km/h", "m/s"), common=False),
    *_both_ways("mg/dL of glucose", "mmol/L of glucose", 18.016, 18.0182, 18, common=False),
    *_both_ways("seconds", "hours", 3600, common=False),
)
TEMPERATURES = {  # with the range in which the middle label must lie
    Unit("°F for °C", 1.8, 32): (-40, 60),
    Unit("°C for °F", 1 / 1.8, -32 / 1.8): (-40, 140),
    Unit("kelvins for °C", 1, 273.15): (-40, 60),
    Unit("°C for kelvins", 1, -273.15): (233, 333),
}


@dataclass(frozen=True)
class Resolution:
    """Most right labels are multiples of `step`, and nearly all of `finest`. 0 means unrounded."""

    step: float
    finest: float

    @classmethod
    def of(cls, inliers: np.ndarray) -> "Resolution":
        return cls(precision(inliers), precision(inliers, share=0.98))

    def slack(self, labels: np.ndarray) -> float:
        """How far rounding may have moved these labels after their conversion."""
        return min(precision(labels, share=0.8), self.step) / 2

    def holds(self, values: np.ndarray, slack: float, step: float | None = None) -> np.ndarray:
        return np.abs(values - round_to(values, step or self.step)) <= slack + 1e-13 * np.abs(values)

    def chance(self, slack: float) -> float:
        """That any number lies on the grid."""
        return max(2 * slack / self.step, _LEAST_CHANCE) if self.step else 1

    def evidence(self, converted: np.ndarray, slack: float, controls: np.ndarray) -> float:
        """The log odds, if any, that these distinct values are right labels which were converted and back.

        `controls` are right labels with the same repair. They show how many land on the grid for no reason.
        """
        chance = max(self.chance(slack), float(self.holds(controls, slack).mean()))
        if chance >= _CONVERTED_SHARE:
            return 0.0
        hit, miss = np.log(_CONVERTED_SHARE / chance), np.log((1 - _CONVERTED_SHARE) / (1 - chance))
        hits = int(self.holds(converted, slack).sum())
        return max(0.0, float(hits * hit + (len(converted) - hits) * miss))

    def rounded(self, values: np.ndarray, slack: float) -> np.ndarray:
        """To the labels' precision, or to another step on which a value lies within the slack."""
        result = round_to(values, self.finest)
        for step in (self.finest / 100, self.finest / 10, self.finest, self.step):
            if 2 * slack < step and (step >= self.finest or 200 * slack < step):
                result = np.where(self.holds(values, slack, step), round_to(values, step), result)
        if self.finest:  # a value that is exact already was never rounded
            result = np.where(self.holds(values, 0, self.finest), round_to(values, self.finest), result)
        return result


def moved_point_odds(values: np.ndarray, others: np.ndarray, factor: float) -> np.ndarray:
    """For each positive value, the log odds that its last digit gives to its being one of the `others` times
    this power of ten. Large numbers are often round and small ones fine, so each is judged by its size."""
    others = others[others > 0][:: 1 + len(others) // 5_000]
    sizes = _decade(others)
    known, counts = np.unique(sizes, return_counts=True)
    known = known[counts >= min(_FEWEST_OF_A_SIZE, counts.max())]
    places = np.array(
        [np.bincount(last_place(others[sizes == size]), minlength=len(PLACES)) for size in known]
    )
    shares = (places + 0.1) / (places + 0.1).sum(axis=1, keepdims=True)

    def log_chance(numbers: np.ndarray) -> np.ndarray:
        """Past the others' sizes, a number may keep their last place or their count of digits."""
        nearest = np.abs(_decade(numbers)[:, None] - known).argmin(axis=1)
        place = last_place(numbers)
        as_many_digits = (place - _decade(numbers) + known[nearest]).clip(0, len(PLACES) - 1)
        return np.log(np.maximum(shares[nearest, place], shares[nearest, as_many_digits]))

    odds, usable = np.zeros(len(values)), values > 0
    odds[usable] = log_chance(values[usable] / factor) - log_chance(values[usable])
    return odds


def _decade(values: np.ndarray) -> np.ndarray:
    return np.floor(np.log10(values) + 1e-9).astype(int)
