"""How many wrong labels remain, from the detector's odds as corrected by the verdicts so far.

The chance that a row is wrong is modelled as floor + (1 − floor) · σ(shift + slope · log odds), with a
further shift for the unlikely rows alone. The verdicts weigh draws from a prior over those four. The floor
stands for errors that the score cannot see, which only a random sample below the cut can measure.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from rnf_core.findings.ranking import Ranking
from rnf_core.review.decisions import FIRM, FOR_EVERYONE, Action, Via, cause_answers
from rnf_core.review.remaining import Sample

_BINS = np.linspace(-12, 12, 97)
_CANDIDATES, _DRAWS = 8_000, 2_000
NEXT_REVIEWS = 50
SPOT_CHECK_ROWS = 30


@dataclass(frozen=True)
class Remaining:
    expected: float
    low: int  # a 90% interval
    high: int
    in_next: float  # how many the next NEXT_REVIEWS should find


def remaining_errors(ranking: Ranking, outcomes: pd.DataFrame) -> Remaining:
    """Among the rows with no firm outcome. A correction or a removal counts as an error found."""
    firm = outcomes[outcomes["action"].isin(FIRM)]
    places = ranking.column("place")[firm.index]
    starts = _bin_starts(ranking)
    sizes, reviewed = starts[:-1] - starts[1:], places[places < ranking.scored]

    def bins(at: np.ndarray) -> np.ndarray:
        return np.searchsorted(-starts, -at) - 1

    # A ranking that has learnt from a verdict already knows it, so that verdict cannot test the ranking.
    is_news = (places < ranking.scored) & ~np.isin(firm.index, ranking.learnt_rows)
    wrong, seen = (firm["action"] != Action.KEEP).to_numpy()[is_news], bins(places[is_news])
    found, cleared = (np.bincount(seen[verdict], minlength=len(_BINS)) for verdict in (wrong, ~wrong))

    # The more rows the score is unsure of, the more errors there usually are that it cannot see.
    usual_floor = float(f"{max(1e-4, 0.2 * np.average(expit(_BINS) * expit(-_BINS), weights=sizes)):.1g}")
    chance = _candidates(1.0 if ranking.probability is not None else 2.5, usual_floor)
    log_posterior = np.log(chance) @ found + np.log1p(-chance) @ cleared
    posterior = np.exp(log_posterior - log_posterior.max())
    rng = np.random.default_rng(0)
    plausible = chance[rng.choice(len(chance), _DRAWS, p=posterior / posterior.sum())]
    upcoming = np.setdiff1d(np.arange(min(ranking.scored, len(reviewed) + NEXT_REVIEWS)), reviewed)
    counts = rng.binomial(sizes - np.bincount(bins(reviewed), minlength=len(_BINS)), plausible).sum(axis=1)
    # The model is never quite right: in simulations, its 92% interval is what holds nine times in ten.
    low, high = np.quantile(counts, [0.04, 0.96], method="nearest")
    in_next = plausible.mean(axis=0)[bins(upcoming[:NEXT_REVIEWS])].sum()
    return Remaining(float(np.median(counts)), int(low), int(high), float(in_next))


def spot_check_rows(ranking: Ranking, excluded: np.ndarray, seed: int) -> np.ndarray:
    """A random sample of the rows below the suspects."""
    below = np.setdiff1d(ranking.order[ranking.suspects : ranking.scored], excluded)
    return np.random.default_rng(seed).permutation(below)[:SPOT_CHECK_ROWS]


def _bin_starts(ranking: Ranking) -> np.ndarray:
    """Entry b is how many rows have at least bin b's log odds; the last entry is 0."""
    edges = (_BINS[1:] + _BINS[:-1]) / 2
    if (probability := ranking.probability) is None:  # a method with no probability gives only its order
        above = np.round(ranking.scored * expit(logit(0.04) - edges / 1.3)).astype(int)
    else:
        worst_first = ranking.order[: ranking.scored]
        above = [bisect_left(worst_first, -edge, key=lambda row: -probability[row]) for edge in expit(edges)]
    return np.r_[ranking.scored, above, 0]


@lru_cache(maxsize=8)
def _candidates(doubt: float, usual_floor: float) -> np.ndarray:
    """Draws from the prior, each giving the chance of an error in every bin."""
    rng = np.random.default_rng(0)
    shift = doubt * rng.standard_t(5, (_CANDIDATES, 1))
    slope, tail, floor = rng.normal(size=(3, _CANDIDATES, 1))
    lower_down = (tail - 0.7) * expit(-2 - _BINS)
    curve = expit(shift + np.exp(0.2 * doubt * slope) * _BINS + lower_down)
    floors = expit(logit(usual_floor) + 1.7 * floor)
    return (floors + (1 - floors) * curve).clip(1e-9, 1 - 1e-4)


_ANSWERED_SHARE = 0.8  # a list is worked through in order as far as this share of its rows have a verdict


def queue_order(ranking: Ranking) -> np.ndarray:
    """The scored rows, worst first, but suspects with a fault of their own before those of a shared cause."""
    suspects = ranking.order[: ranking.suspects]
    return np.r_[
        ranking.single_suspects,
        suspects[ranking.by_cause[suspects]],
        ranking.order[ranking.suspects : ranking.scored],
    ]


def called_real(ranking: Ranking, log: pd.DataFrame) -> np.ndarray:
    """Rows that are flagged only for a shared cause which a reviewer has since called a real difference."""
    if not ranking.causes:
        return np.empty(0, dtype=int)
    answers = cause_answers(log)
    real = set(answers.index[answers["action"] == Action.REAL])
    rows = np.array([row for cause in ranking.causes if cause.id in real for row in cause.rows], dtype=int)
    return rows[ranking.by_cause[rows]]


def half_mended(ranking: Ranking, verdicts: pd.DataFrame) -> np.ndarray:
    """Rows repaired with their shared cause that have a fault of their own too, and so still need a look."""
    is_repair = (verdicts["via"] == Via.CAUSE) & (verdicts["action"] == Action.CORRECT)
    rows = verdicts.loc[is_repair & ~verdicts["row"].duplicated(keep=False), "row"].to_numpy(int)
    # A method that does not mend causes cannot tell which rows have a second fault.
    return np.intersect1d(rows, ranking.single_suspects) if ranking.by_cause.any() else rows[:0]


def fair_samples(
    ranking: Ranking, verdicts: pd.DataFrame, is_wrong: pd.Series, spot_check: Sequence[int]
) -> tuple[Sample, Sample]:
    """Of the rows in `is_wrong`, those that test the ranking: the head of the queue, and the spot check.

    Each counts only as far as it was worked through in order. Scattered rows were chosen for their looks, or
    by an earlier scoring, and are more often wrong than their neighbours in this one.
    """
    known = is_wrong.index[ranking.column("place")[is_wrong.index] < ranking.scored]

    def decided(*ways: Via) -> np.ndarray:
        return verdicts.loc[verdicts["via"].isin(ways), "row"].to_numpy()

    def sample(listed: np.ndarray, is_fair: np.ndarray) -> Sample:
        answered = np.isin(listed, verdicts["row"])
        in_order = answered & (answered.cumsum() >= _ANSWERED_SHARE * np.arange(1, len(listed) + 1))
        reach = np.flatnonzero(in_order).max(initial=-1) + 1
        rows = listed[:reach][is_fair[:reach]]
        rows = rows[np.isin(rows, known)]
        return Sample(rows, is_wrong.loc[rows].to_numpy(bool))

    # Chance drew these, so they are fair wherever their verdict was given.
    drawn = pd.unique(np.r_[np.array(spot_check, dtype=int), decided(Via.SPOT_CHECK)])
    queue = queue_order(ranking)
    queue = queue[~ranking.by_cause[queue]][: int(len(verdicts) / _ANSWERED_SHARE) + 1]
    return (
        sample(queue, np.isin(queue, decided(Via.QUEUE, Via.UNKNOWN)) & ~np.isin(queue, drawn)),
        sample(drawn, ~np.isin(drawn, decided(*FOR_EVERYONE))),
    )
