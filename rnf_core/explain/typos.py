"""Common typos that turn a right value into the label."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile

import numpy as np

from rnf_core.explain import digits
from rnf_core.explain.digits import Undone
from rnf_core.schema.names import vocabulary, words
from rnf_core.schema.units import per


class ErrorKind(StrEnum):
    PLACEHOLDER = "placeholder"
    BIRTH_YEAR = "birth year"
    SWAPPED_COLUMNS = "swapped columns"
    SHIFTED_COLUMNS = "shifted columns"
    COPIED_COLUMN = "copied from another column"
    BROKEN_RULE = "broken rule"
    REVERSED = "reversed scale"
    NEIGHBOUR = "neighbouring key"
    DEFAULT = "default left in place"
    DUPLICATE = "duplicate"
    COPIED = "row above"
    OFF_SCALE = "off the scale"
    POWER_OF_TEN = "×10 or ÷10"
    ABOUT_TENFOLD = "about ×10 or ÷10"
    DOUBLED = "doubled or halved"
    SIGN = "lost sign"
    SWAPPED_DIGITS = "swapped digits"
    DOUBLED_DIGIT = "doubled digit"
    MISSING_DIGIT = "missing digit"
    WRONG_DIGIT = "wrong digit"
    UNIT = "other unit"
    ODD_FEATURE = "odd feature"
    NOT_A_LABEL = "not a label"
    WRONG_CLASS = "wrong class"
    AMBIGUOUS = "ambiguous"
    NO_CLASS = "fits no class"
    OTHER_COLUMN = "another column disagrees"


@dataclass(frozen=True)
class Typo:
    """`undo` takes the labels and their precision. An exact typo rounds nothing, and its chances are
    probabilities. For any other, they are the slope of the way back."""

    kind: ErrorKind
    wording: str
    prior: float
    undo: Callable[[np.ndarray, float], Undone]
    is_exact: bool = True
    factor: float = 1.0


def _mapped(values: np.ndarray, chance: float) -> Undone:
    return Undone(np.nan_to_num(values)[None], chance * ~np.isnan(values)[None])


def _factor(kind: ErrorKind, wording: str, prior: float, factor: float, *, is_exact: bool = True) -> Typo:
    def undo(labels: np.ndarray, step: float) -> Undone:
        return _mapped(labels / factor, 1 if is_exact and step else 1 / abs(factor))

    return Typo(kind, wording, prior, undo, is_exact, factor)


def _unit(unit: str, other: str, others_per_unit: float, prior: float = 0.1) -> Typo:
    return _factor(
        ErrorKind.UNIT, f"looks like {other} instead of {unit}", prior, others_per_unit, is_exact=False
    )


def _unit_pair(unit: str, other: str, others_per_unit: float) -> list[Typo]:
    return [_unit(unit, other, others_per_unit), _unit(other, unit, 1 / others_per_unit)]


def _formula(wording: str, undo: Callable[[np.ndarray], np.ndarray], slope: float) -> Typo:
    return Typo(ErrorKind.UNIT, wording, 0.1, lambda labels, _: _mapped(undo(labels), slope), is_exact=False)


def _feet_and_inches(labels: np.ndarray) -> np.ndarray:
    feet, hundredths = np.divmod(np.round(labels * 100), 100)
    inches = np.where(hundredths == 11, 11, hundredths / 10)
    return np.where((feet >= 1) & (feet <= 8) & (inches % 1 == 0), feet * 12 + inches, np.nan)


# The priors count errors, against 4 that have no name. They are round guesses.
_TEN = ErrorKind.POWER_OF_TEN
_FACTORS = [
    _factor(_TEN, "looks ten times too large (×10)", 0.4, 10),
    _factor(_TEN, "looks ten times too small (÷10)", 0.3, 0.1),
    *(_factor(_TEN, f"looks {f:,} times too large (×{f})", 0.1, f) for f in (100, 1000)),
    *(_factor(_TEN, f"looks {f:,} times too small (÷{f})", 0.1, 1 / f) for f in (100, 1000)),
    _factor(_TEN, "looks about ten times too small (÷10)", 0.1, 0.1, is_exact=False),
    _factor(_TEN, "looks about 100 times too small (÷100)", 0.05, 0.01, is_exact=False),
    _factor(ErrorKind.DOUBLED, "looks doubled", 0.01, 2),
    _factor(ErrorKind.DOUBLED, "looks halved", 0.01, 0.5, is_exact=False),
    _factor(ErrorKind.SIGN, "looks like a lost or stray minus sign", 0.3, -1),
]
_KEYSTROKES = [
    Typo(ErrorKind.SWAPPED_DIGITS, "looks like two swapped digits", 0.2, digits.swapped),
    Typo(ErrorKind.DOUBLED_DIGIT, "looks like a digit typed twice", 0.2, digits.doubled, factor=10),
    Typo(ErrorKind.MISSING_DIGIT, "looks like a digit was left out", 0.2, digits.dropped, factor=0.1),
    Typo(ErrorKind.WRONG_DIGIT, "looks like one wrong digit", 0.2, digits.replaced),
]
_LINKS = vocabulary("per in of at for to from by with")
_UNIT_WORDS = vocabulary("cm in inch inches kg kgs lb lbs km kms miles mph ft feet m metres meters c f")


def plausible_typos(label_name: str, typical: float, step: float) -> list[Typo]:
    """A factor near 2.2 is only "pounds" if the name, or a person-sized typical value, suggests a weight."""
    unnamed = set(words(label_name)) <= vocabulary("target label value y column") | set("0123456789")
    measures = _measures(label_name)
    typos = [
        typo for typo in _FACTORS if step or typo.is_exact or typo.kind is not _TEN
    ] + _KEYSTROKES * bool(step)
    lengths = vocabulary("height length width depth diameter waist cm in inch inches")
    if measures & lengths or (unnamed and (58 <= typical <= 76 or 150 <= typical <= 190)):
        typos += [*_unit_pair("inches", "centimetres", per("cm", "in")), *_unit_pair("feet", "inches", 12)]
        typos += [_unit("inches", "metres", per("m", "in"), prior=0.05)]
        typos += [_formula("looks like feet and inches instead of inches", _feet_and_inches, 10)]
    if measures & vocabulary("weight mass kg kgs lb lbs") or (
        unnamed and (50 <= typical <= 95 or 120 <= typical <= 200)
    ):
        typos += _unit_pair("kilograms", "pounds", per("lb", "kg"))
    if measures & vocabulary("distance mileage speed km kms miles mph odometer"):
        typos += _unit_pair("miles", "kilometres", per("km", "mi"))
    if measures & vocabulary("altitude elevation height depth ft feet metres meters"):
        typos += _unit_pair("metres", "feet", per("ft", "m"))
    if measures & vocabulary("temperature temp celsius fahrenheit"):
        typos += [
            _formula("looks like °F instead of °C", lambda f: (f - 32) / 1.8, 1 / 1.8),
            _formula("looks like °C instead of °F", lambda c: c * 1.8 + 32, 1.8),
        ]
    return typos


def _measures(name: str) -> set[str]:
    """The words that say what is measured: the head noun, and a closing unit. `price_in_usd` and
    `price_per_kg` measure a price, and `weight_class` a class."""
    parts = [word for word in words(name) if not word.isdigit()]
    phrase = list(takewhile(lambda word: word not in _LINKS, parts))
    nouns = [word for word in phrase if word not in _UNIT_WORDS | vocabulary("max min mean avg value")]
    has_unit = parts and parts[-1] in _UNIT_WORDS and "per" not in parts
    # A closing "in" is as often that of `check_in`, so it needs no help and gives none.
    return {*nouns[-1:], *(parts[-1:] if has_unit and parts[-1] != "in" else [])} | (
        set(phrase) & _UNIT_WORDS if len(phrase) == len(parts) else set()
    )
