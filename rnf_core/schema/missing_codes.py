"""Numbers that stand for "unknown", such as -9 or 99: their spellings, and finding them in a feature."""

import numpy as np

_NINES = [10.0**digits - less for digits in range(2, 10) for less in (1, 0.1, 0.01)]
_NEGATIVE_NINES = [-value for value in (9, 9.9, 9.99, *_NINES)]
_REFUSALS = [sign * (10.0**digits - less) for digits in range(2, 8) for less in (2, 3) for sign in (1, -1)]
_REPEATED = [float(sign + digit * count) for digit in "78" for count in range(2, 7) for sign in "+-"]
_OF_LOGGERS = [6999, 7999, -6999, -7999, 32767, -32767, -32768, 65535, 2147483647, -2147483648]
_ROUND = [-digit * 10**zeros for digit in range(1, 10) for zeros in range(1, 7)]
_UNMISTAKABLE = np.round([*_NINES, *_NEGATIVE_NINES, *_OF_LOGGERS], 2)
# 0 is left out: nothing in one column tells a code from a true 0.
_SPELLINGS = np.r_[_UNMISTAKABLE, _REFUSALS, _REPEATED, _ROUND, 9, -1, -7, -8]
_SPELT = frozenset(_SPELLINGS.tolist())
_SHORT = (9, -7, -8, -9.9, -9.99, 77, 88, 97, 98, -77, -88, -97, -98)

_EDGE_VALUES = 6  # how many of the nearest real values show what spacing and counts are usual there
_LEAST_GAP = 3  # in those spacings
_LEAST_SPIKE = 4  # times as frequent as those values
_WIDE_GAP = 0.25  # of the real values' range
_MOST_STRAYS = 0.005  # the share of rows that may lie beyond a code, being typos
_PRICE_POINTS = 0.3  # where this share of values end in 9, so may a real 999


def looks_like_code(label: float) -> bool:
    """For a label. Its row can tell a code from a true 0, but the other short codes are too ordinary."""
    return label in (0, -1, -9) or (label not in _SHORT and label in _SPELT)


def find_codes(values: np.ndarray) -> tuple[float, ...]:
    """Values that are spelled like a code, and that the real values do not run up to."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    spelled = _among(distinct, _SPELLINGS)
    if not spelled.any() or (~spelled).sum() < 2:
        return ()
    real = distinct[~spelled]
    middle = real[len(real) // 2]
    prices = len(real) > _EDGE_VALUES and np.mean(np.floor(real) % 10 == 9) > _PRICE_POINTS
    codes, rows = [], counts.sum()
    for side in (1, -1):  # the low end is judged as the high end of the mirrored values
        outward, often, is_real = side * distinct[::side], counts[::side], ~spelled[::side]
        beyond = np.cumsum((often * is_real)[::-1])[::-1]
        for at in np.flatnonzero(~is_real & (outward > side * middle)):
            code, inside, strays = side * outward[at], is_real[:at], beyond[at]
            if (
                strays <= min(_MOST_STRAYS * rows, often[at] / 3)
                and not (prices and code > 0)
                and _stands_apart(code, often[at], side * outward[:at][inside], often[:at][inside])
            ):
                codes.append(float(code))
            else:
                is_real[at] = True
    return tuple(sorted(codes))


def _stands_apart(code: float, count: int, real: np.ndarray, counts: np.ndarray) -> bool:
    """`real` holds the distinct real values on one side of the code, nearest last."""
    if len(real) < 2:
        return False
    edge, extent = real[-_EDGE_VALUES:], np.ptp(real)
    gap, spacing = abs(code - real[-1]), np.ptp(edge) / (len(edge) - 1)
    spike = count >= _LEAST_SPIKE * counts[-_EDGE_VALUES:].mean()
    only_negative = code < 0 <= real.min()
    if code == 9:  # beside a short scale of answers
        return bool(count >= 3 and real.min() >= 0 and gap >= _LEAST_GAP and (np.diff(real) == 1).all())
    if code == -1:  # it may be the bottom of a scale
        stands_out = count >= _LEAST_SPIKE * counts[-_EDGE_VALUES:].max() or gap >= 2 * spacing
        return bool(only_negative and count > 1 and len(real) >= _EDGE_VALUES and stands_out)
    if code in _ROUND and not (only_negative or spike):
        return False
    if gap < _LEAST_GAP * spacing:
        # The last values of a long tail lie far apart, but none of them is repeated.
        return bool(spike and gap > spacing and counts[-_EDGE_VALUES:].max() <= 2)
    if count == 1:
        return bool(_among(np.array(code), _UNMISTAKABLE) and (only_negative or gap > extent))
    return bool(only_negative or spike or (gap > _WIDE_GAP * extent and abs(code) > 10))


def _among(values: np.ndarray, spellings: np.ndarray) -> np.ndarray:
    rounded, ordered = np.round(values.clip(-1e12, 1e12), 3), np.sort(spellings)  # float32 has 99.900002
    return ordered[np.searchsorted(ordered, rounded) % len(ordered)] == rounded
