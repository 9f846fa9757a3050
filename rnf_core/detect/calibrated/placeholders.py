"""Codes that stand for "unknown", such as 0, 999 or −200. Left in, they would teach the models."""

import numpy as np

from rnf_core.base.labels import robust_spread
from rnf_core.schema.missing_codes import looks_like_code

_LEAST_SPIKE = 8  # times as frequent as the values around it
_APART, _FAR_APART = 1.5, 20  # in standard deviations of the other labels, from their 1% or 99% point
_FREQUENT, _RECURRING = 0.03, 3
_TAIL_ROWS = 30
_REFUSALS = (97, 98)  # surveys' codes, too ordinary to be suspected unless they recur


def find_placeholders(labels: np.ndarray, values: np.ndarray) -> dict[float, int]:
    """Values, with their counts, that recur and stand apart from the real labels. They may be the majority:
    each is judged against the labels that could be no code."""
    distinct, counts = np.unique(labels, return_counts=True)
    whole = np.flatnonzero((np.abs(distinct * 100 - np.round(distinct * 100)) < 1e-6) & (counts > 1))
    codes = [i for i in whole if looks_like_code(distinct[i]) or distinct[i] in _REFUSALS]
    commonest = int(counts.argmax())
    is_unusual_code = commonest not in codes and bool(counts[commonest] >= max(5, _FREQUENT * len(labels)))
    others = np.delete(distinct, codes + [commonest] * is_unusual_code)
    if len(others) < 3:
        return {}
    rest = np.repeat(others, np.delete(counts, codes + [commonest] * is_unusual_code))  # in order
    spread, (low, high) = robust_spread(rest), np.quantile(rest, [0.01, 0.99])
    usual_gap = float(np.median(np.diff(others)))
    found = {}
    for index in codes + [commonest] * is_unusual_code:
        code, count = float(distinct[index]), int(counts[index])
        gap = max(low - code, code - high)
        if index not in codes:
            is_code = gap > _FAR_APART * spread
        else:
            closest = np.argsort(np.abs(distinct - code))[1:7]
            is_spike = count >= _LEAST_SPIKE * np.median(counts[closest])
            # −1 may simply be the bottom of a scale of whole numbers, unless it is far too frequent for that.
            is_code = code < 0 <= others.min() and (is_spike or gap > 1.5 * usual_gap)
            # A price of 999 in a long tail has company.
            is_alone = code <= 0 or 3 * np.sum((rest > code - gap / 2) & (rest < code + gap)) <= count
            is_code |= gap > max(_APART * spread, 3 * usual_gap) and is_alone
            is_code |= code > 0 and _resumes_past_the_end(code, count, rest, usual_gap)
        # A true 0, such as the price of a free item, follows the features.
        if is_code and not ((code == 0 or index not in codes) and _features_explain(labels == code, values)):
            found[code] = count
    return found


def _resumes_past_the_end(code: float, count: int, rest: np.ndarray, usual_gap: float) -> bool:
    """Ages that stop at 85 do not resume at 98. An exponential tail says how many could lie so far out."""
    below = rest[: np.searchsorted(rest, code)]
    if count < _RECURRING or len(below) < max(2 * _TAIL_ROWS, 0.98 * len(rest)):
        return False
    tail = below[-_TAIL_ROWS:]
    expected = _TAIL_ROWS * np.exp(-(code - tail[0]) / (tail.mean() - tail[0] + usual_gap))
    return bool(code - tail[-1] > 3 * usual_gap and expected < 0.1 * count)


def stray_codes(labels: np.ndarray) -> list[float]:
    """Rare code-like labels just outside all the others: suspicious, though not proof by themselves."""
    distinct, counts = np.unique(labels, return_counts=True)
    if len(distinct) < 10:
        return []
    gaps = np.diff(distinct)
    return [
        distinct[end]
        for end in (0, -1)
        if looks_like_code(distinct[end])
        and counts[end] < 0.02 * len(labels)
        and gaps[end] > 1.5 * np.median(gaps)
    ]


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
