"""A person's rating of a text can be wrong with no slip at all, by being far from what most would say."""

from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr

from rnf_core.detect.calibrated.totals import error_interval, expected_noise, removal_count
from rnf_core.detect.contract import LIKELY, Problem, Scoring

# Both in the labels' standard deviations. Ratings span few, where prices and counts have long tails.
_FAR, _WIDEST_SCALE = 1.5, 8.0


class Opinions:
    """One rating cannot say how much of a miss is the rater's and how much the model's, so each gets half."""

    def __init__(self, problem: Problem, own: Scoring) -> None:
        inliers = own.inliers(problem.labels)
        misses = (problem.labels - own.centres(problem.label_type))[np.isin(problem.labels, inliers)]
        self._spread, self._scatter = inliers.std() or 1.0, float(np.sqrt(np.mean(misses**2))) + 1e-12
        self.apply = bool(np.ptp(inliers) <= _WIDEST_SCALE * self._spread)

    def added_to(self, scoring: Scoring, problem: Problem) -> Scoring:
        """A score is −log of the chance that the label is right, so the two ways to be wrong add up."""
        assert scoring.evidence and scoring.probability is not None and scoring.rescore
        centres, labels, rescore = scoring.centres(problem.label_type), problem.labels, scoring.rescore

        def far(rows: np.ndarray | slice, values: np.ndarray) -> np.ndarray:
            reach = (2 * _FAR * self._spread - np.abs(values - centres[rows])) / self._scatter
            return -log_ndtr(reach.clip(min=-3))

        is_trusted = False if problem.trusted is None else problem.trusted
        score = scoring.score + np.where(is_trusted, 0, far(slice(None), labels))
        probability = -np.expm1(-score)
        miss = (np.abs(labels - scoring.suggested) / self._spread).clip(max=1e6)
        noise = expected_noise(probability, miss, self._scatter / self._spread)
        low, high = error_interval(probability, np.zeros(1))
        interval = min(low, scoring.evidence.error_interval[0]), max(high, scoring.evidence.error_interval[1])
        return replace(
            scoring,
            score=score,
            probability=probability,
            noise=noise,
            count=int(np.sum(probability >= LIKELY))
            if scoring.evidence.is_batch
            else removal_count(score, noise),
            evidence=replace(scoring.evidence, error_interval=interval),
            rescore=lambda rows, values: rescore(rows, values) + far(rows, values),
        )
