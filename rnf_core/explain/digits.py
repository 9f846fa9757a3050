"""For each typo of the keys, the values that a label could have been, and the chance of that very typo."""

from typing import NamedTuple

import numpy as np

_LEADING_PLACES = 3  # a typo further right is too small to name
_MOST_WHOLE_DIGITS = 9


class Undone(NamedTuple):
    """A line for each candidate and a column for each label. The chance is 0 where there is no candidate."""

    values: np.ndarray
    chances: np.ndarray


def swapped(labels: np.ndarray, step: float) -> Undone:
    """Two neighbouring digits changed places."""
    size, units = np.abs(labels), _leading_units(labels) / 10
    shifted = np.round(size / units, 9)
    first, second = np.divmod(np.floor(shifted) % 100, 10)
    is_typo = ((units >= 1) | (shifted % 10 > 0)) & (first != second)
    is_typo[0] &= first[0] * second[0] > 0
    chances = is_typo / np.maximum(_length(labels, step) - 1, 1)
    return _signed(labels, size + 9 * units * (second - first), chances)


def replaced(labels: np.ndarray, step: float) -> Undone:
    size, units, others = np.abs(labels), _leading_units(labels), np.arange(10)[:, None, None]
    change = others - np.floor(np.round(size / units, 9)) % 10
    chances = ((change != 0) & (units >= step / 5)) / (9 * _length(labels, step))
    return _signed(labels, size + change * units, chances)


def doubled(labels: np.ndarray, step: float) -> Undone:
    """A digit before the point was typed twice."""
    units = _whole_units(labels)
    upper, rest = np.divmod(np.abs(labels), units)
    is_typo = (upper >= 10) & (upper % 10 == upper // 10 % 10)
    return _signed(labels, upper // 10 * units + rest, is_typo / np.maximum(_length(labels, step) - 1, 1))


def dropped(labels: np.ndarray, step: float) -> Undone:
    """A digit before the point was left out."""
    size, units, digits = np.abs(labels), _whole_units(labels), np.arange(10)[:, None, None]
    upper, rest = np.divmod(size, units)
    is_typo = (units <= np.maximum(10 * size, 1)) & (upper + digits > 0)
    return _signed(labels, (upper * 10 + digits) * units + rest, is_typo / (_length(labels, step) + 1))


def _leading_units(labels: np.ndarray) -> np.ndarray:
    lead = np.floor(np.log10(np.maximum(np.abs(labels), 1)))
    return 10.0 ** (lead - np.arange(_LEADING_PLACES)[:, None])


def _whole_units(labels: np.ndarray) -> np.ndarray:
    digits = np.log10(np.abs(labels).max(initial=1)) + 2
    return 10.0 ** np.arange(min(int(digits), _MOST_WHOLE_DIGITS))[:, None]


def _length(labels: np.ndarray, step: float) -> np.ndarray:
    """How many digits each label has, written at this precision."""
    return np.floor(np.log10(np.maximum(np.abs(labels), 1))) + 1 + max(0, np.ceil(-np.log10(step)))


def _signed(labels: np.ndarray, sizes: np.ndarray, chances: np.ndarray) -> Undone:
    values = np.where(labels < 0, -sizes, sizes).reshape(-1, len(labels))
    return Undone(values, np.broadcast_to(chances, sizes.shape).reshape(values.shape))


def is_one_slip_from(written: np.ndarray, right: np.ndarray, step: float) -> np.ndarray:
    """Whether one wrong, extra or missing key, two swapped ones, or a moved point tells each pair apart."""
    places = max(0, int(np.ceil(-np.log10(step)))) if step else 6
    texts = ([f"{value:.{places}f}" for value in values.tolist()] for values in (written, right))
    with np.errstate(all="ignore"):
        decades = np.log10(np.abs(written / right))
        is_moved = np.abs(decades - decades.round()) < 1e-9
    return is_moved | np.array([_one_edit_apart(*pair) for pair in zip(*texts, strict=True)], dtype=bool)


def _one_edit_apart(first: str, second: str) -> bool:
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first and second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    return max(len(first), len(second)) <= 1 or (len(first) == 2 and first == second[::-1])
