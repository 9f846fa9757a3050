"""How well the features show errors, found by giving some rows another row's label."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from rnf_core.detect.calibrated.totals import error_interval
from rnf_core.detect.contract import LIKELY, Scoring

_PLANTED = 2_000
_STANDS_OUT = 0.95  # a quantile of the unflagged labels' scores
_LEAST_SEEN = 0.3  # set on the development labels: with less, the count's upper end is a fifth of the rows
_CUTS = np.arange(0.05, 1, 0.05)  # quantiles of the planted labels' scores


@dataclass(frozen=True)
class Detectability:
    seen: float  # the share of swapped labels that stand out
    error_interval: tuple[float, float]  # the scorer's own, with room for the errors that it cannot see

    @property
    def is_blind(self) -> bool:
        return self.seen < _LEAST_SEEN


def measure_detectability(labels: np.ndarray, scoring: Scoring) -> Detectability | None:
    """None for a method with no probabilities.

    If a share v of errors score past a cut and N rows do, there are at most about N / v errors. That assumes
    nothing of the right labels, which the mixture must model, and where it can hide errors.
    """
    if scoring.probability is None or scoring.rescore is None:
        return None
    evidence = scoring.evidence
    low, high = evidence.error_interval if evidence else error_interval(scoring.probability, np.zeros(1))
    inliers, rng = scoring.inliers(labels), np.random.default_rng(0)
    unflagged = np.flatnonzero(scoring.probability <= max(LIKELY, scoring.probability.min()))
    rows, others = rng.choice(unflagged, _PLANTED), rng.choice(inliers, _PLANTED)
    if not (is_wrong := others != labels[rows]).any():
        return Detectability(0.0, (low, float(len(labels))))
    planted = scoring.rescore(rows[is_wrong], others[is_wrong])
    # No swap makes a label that lies outside all the others, so such errors say nothing of unseen ones.
    is_wild = (labels < inliers.min()) | (labels > inliers.max())
    is_wild = evidence.off_scale if evidence and evidence.class_chances is not None else is_wild
    cuts, scores = np.quantile(planted, _CUTS), np.sort(scoring.score[~is_wild])
    past = len(scores) - np.searchsorted(scores, cuts)
    most = gammaincinv(past + 1, 0.95) / (planted[:, None] >= cuts).mean(axis=0)  # Poisson's upper limit
    return Detectability(
        float(np.mean(planted > np.quantile(scoring.score[unflagged], _STANDS_OUT))),
        (low, max(high, float(min(is_wild.sum() + most.min(), len(labels))))),
    )
