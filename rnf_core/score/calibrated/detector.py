"""Predict, judge, and predict again without the labels that look wrong."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from rnf_core.base.errors import InputError
from rnf_core.base.labels import precision
from rnf_core.base.parallel import run_tasks
from rnf_core.score.calibrated.ensemble import Ensemble
from rnf_core.score.calibrated.label_scale import LabelScale, between_grades, candidate_scales
from rnf_core.score.calibrated.mixture import Mixture, Temper, believed_labels
from rnf_core.score.calibrated.placeholders import find_placeholders, stray_codes
from rnf_core.score.calibrated.right_labels import Guess
from rnf_core.score.contract import LIKELY, Evidence, Problem, Scoring

_MIXTURE_ROWS, _SCALE_ROWS = 8_000, 2_000
_BLOCK_ROWS = 20_000
_WILD = 8  # labels this many deviations out are distrusted from the start
_CERTAIN = 12.0  # log odds given to a placeholder, and taken from a label that a reviewer confirmed
_STRAY_CODE = 3.0  # log odds added for a label such as a lone 0 among positive ones


@dataclass(frozen=True)
class _Judgement:
    """Where one pass ends. `surprise` is each label's distance from its centre, in widths."""

    guess: Guess
    mixture: Mixture
    log_odds: np.ndarray
    centre: np.ndarray
    width: np.ndarray
    surprise: np.ndarray


def score_calibrated(problem: Problem, *, model: Any) -> Scoring:
    return Detector.fit(problem, model).scoring()


class Detector:
    """What stays the same from pass to pass, and the scale, trust and weights that each pass revises."""

    @classmethod
    def fit(cls, problem: Problem, model: Any = None, *, trust: np.ndarray | None = None) -> "Detector":
        """`trust` is the chance that each label is right, if an earlier fit gave it. That saves a pass."""
        if len(np.unique(problem.groups)) < 2:
            raise InputError(
                "All rows are in one group, so nothing can judge them. Choose another group column."
            )
        # On small matrices, NumPy's and SciPy's thread pools only get in each other's way.
        is_heavy = problem.features.values.size > 1e6 and problem.features.values.shape[1] > 100
        with threadpool_limits(None if is_heavy else 1, "blas"):
            problem.progress(0, "Preparing the models")
            detector = cls(problem, model, trust)
            for number in range(1, detector.passes + 1):
                step = f"Predicting each label from the rest, pass {number} of {detector.passes}"
                problem.progress((number - 0.7) / (detector.passes + 1), step)
                detector._last = detector._pass(first=number == 1, final=number == detector.passes)
            problem.progress(0.9, "Weighing the evidence")
            return detector

    def __init__(self, problem: Problem, model: Any, trust: np.ndarray | None) -> None:
        labels, rng = problem.labels, np.random.default_rng(problem.seed)
        self._labels, self._ensemble = labels, Ensemble(problem, model, rng)
        self._numbers = problem.numbers
        self.passes = self._ensemble.effort.passes if trust is None else 2
        self._placeholders = find_placeholders(labels, self._ensemble.views.trees)
        self._trusted = np.zeros(len(labels), dtype=bool) if problem.trusted is None else problem.trusted
        self._coded = np.isin(labels, list(self._placeholders)) & ~self._trusted
        self._sample = rng.permutation(np.flatnonzero(~self._coded))[:_MIXTURE_ROWS]
        self._strays = stray_codes(labels)
        self._step = precision(labels[~self._coded], share=0.55)
        self._off_scale = between_grades(labels, self._step)
        self._temper = Temper(repeats=self._ensemble.consensus is not None)

        self._scale = LabelScale.fitted(labels[~self._coded])
        is_wild = self._coded | (np.abs(self._scale.forward(labels)) > _WILD)
        start = np.where(is_wild, 1e-6, 1.0 if trust is None else trust + 1e-6)
        self._trust = self._weights = np.where(self._trusted, 1.0, start)
        self._last: _Judgement

    def scoring(self) -> Scoring:
        """Of the rows that it was fitted to, each predicted without its group."""
        return self._scoring(self._labels, self._last, self._rival_gaps(self._last))

    def score_new(self, batch: Problem) -> Scoring:
        """Of other rows, encoded alike. They influence neither the detector nor each other."""
        labels = batch.labels
        guess = Guess(*self._predict(batch), np.zeros(len(labels), dtype=bool))
        judgement = self._judged(
            labels, guess, self._last.mixture, np.isin(labels, self._labels[self._strays])
        )
        return self._scoring(labels, judgement, np.zeros(1))

    def _pass(self, *, first: bool, final: bool) -> _Judgement:
        bounds = np.quantile(self._scale.forward(self._believed()), [0.01, 0.99] if first else [0, 1])
        target = self._scale.forward(self._labels).clip(*bounds)
        tune = not first or self.passes == 2  # the kernel is best tuned once the worst labels are known
        predicted, self._predict = self._ensemble.fit(
            self._scale, target, self._weights, tune=tune, final=final
        )
        guess = Guess(*predicted, self._off_scale)
        if not final and not self._temper.repeats:
            guess = self._choose_scale(guess)

        mixture = self._mixture(guess, self._temper if final else replace(self._temper, iterations=15))
        judgement = self._judged(self._labels, guess, mixture, self._strays)
        judgement.log_odds[self._trusted] = -_CERTAIN
        self._trust = expit(-judgement.log_odds) + 1e-6
        in_the_tails = np.sqrt((self._temper.tails + 1) / (self._temper.tails + judgement.surprise**2))
        self._weights = np.where(self._trusted, 1, self._trust * np.minimum(1, in_the_tails)) + 1e-6
        return judgement

    def _judged(self, labels: np.ndarray, guess: Guess, mixture: Mixture, strays: np.ndarray) -> _Judgement:
        log_odds = _in_blocks(mixture.log_odds, labels, guess) + _STRAY_CODE * strays
        coded = np.isin(labels, list(self._placeholders))
        log_odds[coded] = np.maximum(log_odds[coded], _CERTAIN)
        centre, width = mixture.scatter.centre_and_width(guess)
        surprise = ((self._scale.forward(labels) - centre) / width).clip(-1e6, 1e6)
        return _Judgement(guess, mixture, log_odds, centre, width, surprise)

    def _scoring(self, labels: np.ndarray, last: _Judgement, rival_gaps: np.ndarray) -> Scoring:
        guess, mixture, probability, believed = (
            last.guess,
            last.mixture,
            expit(last.log_odds),
            self._believed(),
        )
        below, above = np.quantile(
            self._last.surprise, [0.05, 0.95], weights=self._trust, method="inverted_cdf"
        )
        low, suggested, high = (
            self._scale.inverse(value).clip(believed.min(), believed.max())
            for value in (last.centre + below * last.width, guess.mean, last.centre + above * last.width)
        )
        kept = expit(self._last.log_odds) < LIKELY
        kept |= not kept.any()
        evidence = Evidence(
            log_density_right=lambda rows, values: mixture.log_right(values, guess[rows]),
            log_density_wrong=lambda rows: mixture.log_by_chance(labels[rows], guess[rows]),
            error_interval=_error_interval(probability, rival_gaps),
            placeholders=self._placeholders,
            off_scale=guess.off_scale,
            uses_ratios=self._scale.knee is not None,
            believed=self._labels[kept],
            believed_numbers={name: values[kept] for name, values in self._numbers.items()},
            is_batch=last is not self._last,
        )
        return Scoring(
            score=np.logaddexp(0, last.log_odds),
            suggested=suggested,
            low=np.minimum(low, suggested),
            high=np.maximum(high, suggested),
            noise=np.where(probability >= LIKELY, probability, 0),
            probability=probability,
            evidence=evidence,
            rescore=lambda rows, values: np.logaddexp(0, mixture.log_odds(values, guess[rows])),
            count=None if last is self._last else int(np.sum(probability >= LIKELY)),
        )

    def _believed(self) -> np.ndarray:
        return believed_labels(self._labels, self._trust)

    def _mixture(self, guess: Guess, temper: Temper) -> Mixture:
        rows = self._sample
        return Mixture(self._labels[rows], guess[rows], self._trust[rows], self._scale, self._step, temper)

    def _choose_scale(self, guess: Guess) -> Guess:
        """Move to the scale on which these predictions explain the labels best, and return them on it."""
        rows, predicted = self._sample[:_SCALE_ROWS], self._scale.inverse(guess.mean)
        labels, scales = self._labels[rows], candidate_scales(self._believed(), self._step)
        # A plain model can predict 0 or less for a cheap item, which a logarithm would make too much of.
        raised = np.maximum(predicted, np.quantile(labels, 0.02))

        def fit(scale: LabelScale) -> float:
            bare = Guess(scale.forward(raised[rows]), np.empty((len(rows), 0)), guess.off_scale[rows])
            mixture = Mixture(labels, bare, self._trust[rows], scale, self._step, Temper(iterations=10))
            return mixture.log_likelihood(labels, bare) + (0.01 if scale.knee is None else 0)

        self._scale = max(scales, key=fit) if len(scales) > 1 else scales[0]
        return replace(guess, mean=self._scale.forward(predicted if self._scale.knee is None else raised))

    def _rival_gaps(self, last: _Judgement) -> np.ndarray:
        """How many more errors there would be with heavier tails, and with lighter tails and small errors."""
        heavier = replace(self._temper, tails=5, humility=0.4)
        lighter = replace(self._temper, tails=60, humility=0, learns_kinds=False)
        ours, *theirs = (
            expit(mixture.log_odds(self._labels[self._sample], last.guess[self._sample])).mean()
            for mixture in (
                last.mixture,
                self._mixture(last.guess, heavier),
                self._mixture(last.guess, lighter),
            )
        )
        return (np.array(theirs) - ours) * np.sum(~self._coded & ~self._trusted)


def _in_blocks(
    judge: Callable[[np.ndarray, Guess], np.ndarray], labels: np.ndarray, guess: Guess
) -> np.ndarray:
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(labels), _BLOCK_ROWS)]
    return np.concatenate(run_tasks(judge, [(labels[rows], guess[rows]) for rows in blocks], local=True))


def _error_interval(probability: np.ndarray, rival_gaps: np.ndarray) -> tuple[float, float]:
    """The rivals' counts, widened by chance (which rows are wrong, and what share of rows is) and by an
    allowance for errors too small to see, set so that the interval holds in nine trials of ten."""
    expected, variance = probability.sum(), probability @ (1 - probability)
    known_share = max(0.1, 1 - variance / max(expected * (1 - probability.mean()), 1e-9))
    chance, allowance = 1.645 * np.sqrt(variance / known_share), 0.5 * variance + 0.1 * expected
    low = expected + min(0, rival_gaps.min()) - chance - allowance / 2
    high = expected + max(0, rival_gaps.max()) + chance + allowance
    return max(0.0, float(low)), min(float(len(probability)), float(high))
