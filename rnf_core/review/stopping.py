"""The order of the queue, the spot check, and which verdicts are a fair test of the ranking."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rnf_core.explain.ranking import Ranking
from rnf_core.review.decisions import FOR_EVERYONE, Action, Via, cause_answers
from rnf_core.review.remaining import Verdicts

SPOT_CHECK_ROWS = 30
_ANSWERED_SHARE = 0.8  # a list is worked through in order as far as this share of its rows have a verdict


def spot_check_rows(ranking: Ranking, excluded: np.ndarray, seed: int) -> np.ndarray:
    """A random sample of the rows below the suspects."""
    below = np.setdiff1d(queue_order(ranking)[ranking.suspects :], excluded)
    return np.random.default_rng(seed).permutation(below[ranking.is_sampled[below]])[:SPOT_CHECK_ROWS]


def queue_order(ranking: Ranking) -> np.ndarray:
    """The listing, less the rows with no label. Suspects with a fault of their own precede a cause's."""
    suspects = ranking.suspect_rows
    return np.r_[
        ranking.single_suspects,
        suspects[ranking.by_cause[suspects]],
        ranking.listing[ranking.suspects : ranking.scored + len(ranking.unreadable)],
    ]


def called_real(ranking: Ranking, log: pd.DataFrame) -> np.ndarray:
    """Rows that are flagged only for a shared cause which a reviewer has since called a real difference."""
    if not ranking.causes:
        return np.empty(0, dtype=int)
    answers = cause_answers(log)
    real = set(answers.index[answers["action"] == Action.REAL])
    rows = np.array([row for cause in ranking.causes if cause.id in real for row in cause.rows], dtype=int)
    return rows[ranking.by_cause[rows]]


def half_repaired(ranking: Ranking, verdicts: pd.DataFrame) -> np.ndarray:
    """Rows repaired with their shared cause that have a fault of their own too, and so still need a look."""
    is_repair = (verdicts["via"] == Via.CAUSE) & (verdicts["action"] == Action.CORRECT)
    rows = verdicts.loc[is_repair & ~verdicts["row"].duplicated(keep=False), "row"].to_numpy(int)
    # A method that does not correct causes cannot tell which rows have a second fault.
    return (
        np.intersect1d(rows, ranking.single_suspects)
        if ranking.by_cause.any() or ranking.label_type.is_class
        else rows[:0]
    )


def fair_samples(
    ranking: Ranking, verdicts: pd.DataFrame, is_wrong: pd.Series, spot_check: Sequence[int]
) -> tuple[Verdicts, Verdicts]:
    """Of the rows in `is_wrong`, those that test the ranking: the head of the queue, and the spot check.

    Each counts only as far as it was worked through in order. Scattered rows were chosen for their looks, or
    by an earlier scoring, and are more often wrong than their neighbours in this one.
    """
    known = is_wrong.index[ranking.column("place")[is_wrong.index] < ranking.scored]

    def decided(*ways: Via) -> np.ndarray:
        return verdicts.loc[verdicts["via"].isin(ways), "row"].to_numpy()

    def sample(listed: np.ndarray, is_fair: np.ndarray) -> Verdicts:
        answered = np.isin(listed, verdicts["row"])
        in_order = answered & (answered.cumsum() >= _ANSWERED_SHARE * np.arange(1, len(listed) + 1))
        reach = np.flatnonzero(in_order).max(initial=-1) + 1
        rows = listed[:reach][is_fair[:reach]]
        rows = rows[np.isin(rows, known)]
        return Verdicts(rows, is_wrong.loc[rows].to_numpy(bool))

    # Chance drew these, so they are fair wherever their verdict was given.
    drawn = pd.unique(np.r_[np.array(spot_check, dtype=int), decided(Via.SPOT_CHECK)])
    queue = queue_order(ranking)
    queue = queue[~ranking.by_cause[queue]][: int(len(verdicts) / _ANSWERED_SHARE) + 1]
    return (
        sample(queue, np.isin(queue, decided(Via.QUEUE, Via.UNKNOWN)) & ~np.isin(queue, drawn)),
        sample(drawn, ~np.isin(drawn, decided(*FOR_EVERYONE))),
    )
