"""From a fitted mixture to each row's probability, range and suggestion."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from rnf_core.base.labels import bounds
from rnf_core.base.parallel import run_tasks
from rnf_core.detect.calibrated.mixture import Mixture, Observed
from rnf_core.detect.calibrated.totals import error_interval, expected_noise, removal_count
from rnf_core.detect.contract import LIKELY, Evidence, Problem, Scoring

_BLOCK_ROWS = 10_000
_CERTAIN = 12.0  # log odds taken from a label that a reviewer confirmed
_PLACEHOLDER = 30.0  # its least log odds: a code is wrong whatever its row, so it outranks a mere surprise
_STRAY_CODE = 3.0  # log odds added for a label such as a lone 0 among positive ones, or one past a cap
_RANGE = [0.05, 0.95]


class Codes(NamedTuple):
    placeholders: Mapping[float, int]
    strays: Sequence[float]


class _Expected(NamedTuple):
    low: np.ndarray
    suggested: np.ndarray
    high: np.ndarray


class Posterior:
    """`log_odds` and `residual`, in widths, are those of the rows that the mixture was fitted to."""

    def __init__(self, mixture: Mixture, codes: Codes, problem: Problem, observed: Observed) -> None:
        self.mixture, self._codes, self._problem, self._observed = mixture, codes, problem, observed
        labels = observed.labels
        self._trusted = np.zeros(len(labels), dtype=bool) if problem.trusted is None else problem.trusted
        self.log_odds = np.where(self._trusted, -_CERTAIN, self._log_odds(observed))
        centre, width = mixture.centre_and_width(observed.prediction)
        self.residual = ((mixture.scale.forward(labels) - centre) / width).clip(-1e6, 1e6)
        trust = expit(-self.log_odds) + 1e-9
        self._quantiles = np.quantile(self.residual, _RANGE, weights=trust, method="inverted_cdf")
        real = ~np.isin(labels, list(codes.placeholders)) | self._trusted
        lifted = mixture.lifted(self.log_odds)
        self._inliers = real & (lifted <= max(logit(LIKELY), np.median(lifted[real])))
        self._ends = labels[self._inliers].min(), labels[self._inliers].max()

        self._expected = self._expect(observed, centre, width)

    def own_scoring(self, rival_gaps: np.ndarray) -> Scoring:
        log_odds = self.mixture.lifted(self.log_odds)
        return self._scoring(
            self._observed, np.where(self._trusted, -_CERTAIN, log_odds), self._expected, rival_gaps
        )

    def batch_scoring(self, observed: Observed) -> Scoring:
        expected = self._expect(observed, *self.mixture.centre_and_width(observed.prediction))
        log_odds = self.mixture.lifted(self._log_odds(observed))
        scoring = self._scoring(observed, log_odds, expected, np.zeros(1))
        return replace(scoring, count=int(np.sum(expit(log_odds) >= LIKELY)))

    def _scoring(
        self, observed: Observed, log_odds: np.ndarray, expected: _Expected, rival_gaps: np.ndarray
    ) -> Scoring:
        mixture, labels, inliers = self.mixture, self._observed.labels, self._inliers
        score, probability = np.logaddexp(0, log_odds), expit(log_odds)
        spread = labels[inliers].std() or 1.0
        scatter = float(np.sqrt(np.mean(np.square((labels - self._expected.suggested)[inliers] / spread))))
        miss = (np.abs(observed.labels - expected.suggested) / spread).clip(max=1e6)
        noise = expected_noise(probability, miss, scatter)
        evidence = Evidence(
            log_density_right=lambda rows, values: mixture.log_right(observed.take(rows, values)),
            log_density_wrong=lambda rows: mixture.log_by_chance(observed.take(rows)),
            error_interval=error_interval(probability, rival_gaps),
            placeholders=self._codes.placeholders,
            off_scale=mixture.recording.between_grades(observed.labels),
            uses_ratios=mixture.scale.knee is not None,
            bounds=bounds(labels[inliers]),
            inliers=labels[inliers],
            inlier_numbers={name: values[inliers] for name, values in self._problem.numbers.items()},
            repeat_surprise=observed.repeat_surprise,
            is_batch=observed is not self._observed,
        )
        return Scoring(
            score=score,
            **expected._asdict(),
            noise=noise,
            count=removal_count(score, noise),
            probability=probability,
            evidence=evidence,
            rescore=lambda rows, values: np.logaddexp(
                0, mixture.lifted(self._log_odds(observed.take(rows, values)))
            ),
        )

    def _log_odds(self, observed: Observed) -> np.ndarray:
        labels = observed.labels
        blocks = [(observed.take(slice(at, at + _BLOCK_ROWS)),) for at in range(0, len(labels), _BLOCK_ROWS)]
        log_odds = np.concatenate(run_tasks(self.mixture.log_odds, blocks, local=True))
        log_odds += _STRAY_CODE * np.isin(labels, self._codes.strays)
        return np.where(
            np.isin(labels, list(self._codes.placeholders)), np.maximum(log_odds, _PLACEHOLDER), log_odds
        )

    def _expect(self, observed: Observed, centre: np.ndarray, width: np.ndarray) -> _Expected:
        """Always within the inliers, so that a suggestion is a value the label can take."""
        below, above = (centre + quantile * width for quantile in self._quantiles)
        low, suggested, high = (
            self.mixture.scale.inverse(values).clip(*self._ends)
            for values in (below, observed.prediction.mean, above)
        )
        return _Expected(np.minimum(low, suggested), suggested, np.maximum(high, suggested))
