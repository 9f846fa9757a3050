"""Codes that stand for "unknown", such as 0, 999 or −200. Left in, they would teach the models."""

import re

import numpy as np

from rnf_core.base.labels import robust_spread

_CODE = re.compile(r"0|-1|-9|-?9{2,}(\.9+)?|-?9{2,}[87]|-?8{3,}|-?7{3,}|-[1-9]0+|-?32768|32767|65535")
_LEAST_SPIKE = 8  # times as frequent as the values around it


def looks_like_code(value: float) -> bool:
    return bool(_CODE.fullmatch(np.format_float_positional(value + 0.0, trim="-")))


def find_placeholders(labels: np.ndarray, values: np.ndarray) -> dict[float, int]:
    """Values, with their counts, that look like a code and stand apart from the real labels."""
    distinct, counts = np.unique(labels, return_counts=True)
    whole = np.flatnonzero((np.abs(distinct * 100 - np.round(distinct * 100)) < 1e-6) & (counts > 1))
    codes = [i for i in whole if looks_like_code(distinct[i])]
    others = np.delete(distinct, codes)
    if len(others) < 3:
        return {}
    rest = labels[np.isin(labels, others)]
    spread, (low, high) = robust_spread(rest), np.quantile(rest, [0.01, 0.99])
    usual_gap = float(np.median(np.diff(others)))
    found = {}
    for index in codes:
        code, count = float(distinct[index]), int(counts[index])
        gap = max(low - code, code - high)
        closest = np.argsort(np.abs(distinct - code))[1:7]
        is_spike = count >= _LEAST_SPIKE * np.median(counts[closest])
        # −1 may simply be the bottom of a scale of whole numbers, unless it is far too frequent for that.
        lone_negative = code < 0 <= others.min() and (is_spike or gap > 1.5 * usual_gap)
        apart = gap > max(1.5 * spread, 3 * usual_gap)
        if code == 0 and apart and _features_explain(labels == 0, values):
            continue  # a true zero, such as the price of a free item
        if apart or lone_negative:
            found[code] = count
    return found


def stray_codes(labels: np.ndarray) -> np.ndarray:
    """Rare code-like labels just outside all the others: suspicious, though not proof by themselves."""
    distinct, counts = np.unique(labels, return_counts=True)
    if len(distinct) < 10:
        return np.zeros(len(labels), dtype=bool)
    gaps = np.diff(distinct)
    strays = [
        distinct[end]
        for end in (0, -1)
        if looks_like_code(distinct[end])
        and counts[end] < 0.02 * len(labels)
        and gaps[end] > 1.5 * np.median(gaps)
    ]
    return np.isin(labels, strays)


def _features_explain(marked: np.ndarray, values: np.ndarray) -> bool:
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.metrics import average_precision_score

    step = max(1, len(marked) // 5_000)
    marked, values = marked[::step], values[::step]
    if min(marked.sum(), (~marked).sum()) < 10:
        return False
    forest = ExtraTreesClassifier(40, min_samples_leaf=2, bootstrap=True, oob_score=True, random_state=0)
    chance = np.nan_to_num(forest.fit(values, marked).oob_decision_function_[:, 1])
    return bool(average_precision_score(marked, chance) > 0.9)
