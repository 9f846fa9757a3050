"""Sums over windows of a line: where the residuals lean, and how much they wander anyway."""

from dataclasses import dataclass

import numpy as np

from rnf_core.detect.causes.finding import Line

FEWEST_ROWS, SHORTEST, BLOCKS = 30, 6, 8
_LONGEST_SHARE = 0.55
_SUSPICIOUS = 4.2  # in standard errors, on a line of 100 rows
_MOST_SUSPECTS = 4
_LONG_LINE = 20_000
_FALL = 60  # in log likelihood: a sound span this long separates two stretches


@dataclass(frozen=True, eq=False)
class Stretch:
    line: Line
    rows: np.ndarray
    suspicion: float


def suspect_stretches(line: Line, residuals: np.ndarray) -> list[Stretch]:
    """The windows, apart from each other, whose residuals lean furthest one way."""
    rows = line.rows[~np.isnan(residuals[line.rows])]
    if len(rows) < FEWEST_ROWS:
        return []
    values, count = residuals[rows].clip(-3, 3), len(rows)
    # Within one source, the other sources tell which of its parts is the sound one.
    longest = _LONGEST_SHARE * count if line.within is None else count - 2 * BLOCKS
    lengths = np.unique(np.geomspace(SHORTEST, longest, 1 + int(5 * np.log(longest / SHORTEST))).astype(int))
    if count > _LONG_LINE:  # here a few typos fall together by chance, so their weight counts as noise
        values = values / max(1, np.diff(values).std() / np.sqrt(2))
        lengths = lengths[::2]
    overlap = 4 if count > _LONG_LINE else 12  # windows of one length that cover a row
    starts = [np.arange(len(rows) - length, -1, -max(1, length // overlap)) for length in lengths]
    start, length = np.concatenate(starts), np.repeat(lengths, [len(each) for each in starts])
    sums = np.r_[0, values.cumsum()]
    inside = (sums[start + length] - sums[start]) / length
    outside = (sums[-1] - inside * length) / (count - length)
    leans = (
        np.abs(inside - outside) * np.sqrt(length * (1 - length / count)) * (np.abs(inside) > np.abs(outside))
    )
    least = _SUSPICIOUS + (0.4 if count > _LONG_LINE else 0.2) * np.log10(count / 100)
    found: list[Stretch] = []
    while len(found) < _MOST_SUSPECTS and leans.max() >= least:
        best = leans.argmax()
        found.append(Stretch(line, rows[start[best] : start[best] + length[best]], float(leans[best])))
        leans[(start < start[best] + length[best]) & (start + length > start[best])] = 0
    return found


def windows_like(stretch: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A code for each of a line's `places`, in windows as long as the stretch, if enough of those fit."""
    return places // max(2, min(len(stretch), len(places) // BLOCKS))


def best_span(gains: np.ndarray, cuts: np.ndarray) -> slice:
    """The span from one of the cuts to another with the largest sum."""
    sums = np.r_[0, gains.cumsum()][cuts]
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    return slice(cuts[sums[: stop + 1].argmin()], cuts[stop])


def wander(values: np.ndarray, length: int) -> float:
    """How much the level of `length` neighbouring values varies beyond chance."""
    size = max(2, min(length, len(values) // BLOCKS))
    blocks = values[: len(values) // size * size].reshape(-1, size)
    middles = np.median(blocks, axis=1, keepdims=True)
    tamed = middles + (blocks - middles).clip(-2, 2)
    levels = tamed.mean(axis=1)
    spread = min(levels.std(ddof=1), 2.5 * np.median(np.abs(levels - np.median(levels))))
    return float(np.sqrt(max(0, spread**2 - tamed.var(axis=1, ddof=1).mean() / size)))


def peak(sums: np.ndarray) -> int:
    """Where a running sum is highest before it first drops far."""
    fallen = np.flatnonzero(np.maximum.accumulate(sums) - sums > _FALL)
    return int(sums[: fallen[0] if fallen.size else None].argmax())
