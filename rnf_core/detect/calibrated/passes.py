"""Predict, judge, and predict again without the labels that look wrong."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from rnf_core.detect.calibrated.ensemble import Ensemble
from rnf_core.detect.calibrated.far_clusters import supported
from rnf_core.detect.calibrated.label_scale import LabelScale, candidate_scales, starting_scale
from rnf_core.detect.calibrated.mixture import Assumptions, Mixture, Observed, inlier_labels
from rnf_core.detect.calibrated.placeholders import find_placeholders, stray_codes
from rnf_core.detect.calibrated.point_masses import past_a_cap
from rnf_core.detect.calibrated.posterior import Codes, Posterior
from rnf_core.detect.calibrated.prediction import Prediction
from rnf_core.detect.calibrated.recording import Recording, repeat_surprise
from rnf_core.detect.contract import Problem, Scoring

_MIXTURE_ROWS, _ROUGH_ROWS, _SCALE_ROWS = 8_000, 4_000, 2_000
_EARLY_ITERATIONS, _SCALE_ITERATIONS = 15, 9
_WILD = 8  # labels this many deviations out are distrusted from the start
_PLAIN_SCALE_BONUS = 0.01  # log likelihood per row
_WEIGHT_FREEDOM = 12  # of the Student-t whose weights temper the next pass
_DISTRUSTED = 1e-6
# Rival mixtures, whose error counts bound the interval.
_HEAVIER_TAILS = {"freedom": 4, "unrelated": 0.4}
_LIGHTER_TAILS = {"freedom": 60, "unrelated": 0, "misfit": 0}


class LinearFit:
    """The scale, trust and weights that each pass revises, and the judge that the last one leaves."""

    def __init__(self, problem: Problem, model: Any, recording: Recording | None = None) -> None:
        """A `recording` is given for labels that nobody wrote down, such as residuals: they hold no codes."""
        labels, trust, rng = problem.labels, problem.prior, np.random.default_rng(problem.seed)
        self._problem, self._ensemble = problem, Ensemble(problem, model, rng)
        self._codes = Codes({}, [])
        if recording is None:
            placeholders = find_placeholders(labels, self._ensemble.views.trees)
            self._codes = Codes(placeholders, stray_codes(labels) + past_a_cap(labels))
        self._trusted = np.zeros(len(labels), dtype=bool) if problem.trusted is None else problem.trusted
        self._coded = np.isin(labels, list(self._codes.placeholders)) & ~self._trusted
        self._sample = rng.permutation(np.flatnonzero(~self._coded))[:_MIXTURE_ROWS]
        self._recording = recording or Recording.of(labels[self._sample])
        self._repeats = repeat_surprise(labels, problem.groups)
        self._assumed = Assumptions(repeats=self._ensemble.consensus is not None)

        self._scale = starting_scale(labels[self._sample], self._recording.step)
        is_wild = ~self._coded & (np.abs(self._scale.forward(labels)) > _WILD)
        is_supported = supported(is_wild, problem)
        # The scale takes in a far cluster that its rows support, such as a few eastern longitudes.
        self._reach = labels[is_supported]
        self._scale = self._scale.reaching(self._reach)
        start = (
            np.where(self._coded | (is_wild & ~is_supported), 0, 1 if trust is None else trust) + _DISTRUSTED
        )
        self._trust = self._weights = np.where(self._trusted, 1.0, start)
        passes = self._ensemble.effort.passes if trust is None else 2
        for number in range(1, passes + 1):
            step = f"Predicting each label from the rest, pass {number} of {passes}"
            problem.progress((number - 0.7) / (passes + 1), step)
            # The kernel is best tuned once the worst labels are known.
            self._pass(first=number == 1, tune=number > 1 or passes == 2, final=number == passes)
        problem.progress(0.9, "Weighing the evidence")

    def scoring(self, batch: Problem | None = None) -> Scoring:
        if batch is None:
            return self._posterior.own_scoring(self._rival_gaps())
        observed = Observed(batch.labels, self._predict(batch), np.zeros(len(batch.labels)))
        return self._posterior.batch_scoring(observed)

    def _pass(self, *, first: bool, tune: bool, final: bool) -> None:
        labels = self._problem.labels
        bounds = np.quantile(
            self._scale.forward(self._inliers()), [0.01, 0.99] if first and not self._reach.size else [0, 1]
        )
        target = self._scale.forward(labels).clip(*bounds)
        prediction, self._predict = self._ensemble.fit(
            self._scale, target, self._weights, tune=tune, final=final
        )
        if not final and not self._assumed.repeats:
            prediction = self._choose_scale(prediction)
        self._observed = Observed(labels, prediction, self._repeats)
        mixture = self._mixture(self._sample, self._assumed) if final else self._rough_mixture()
        self._posterior = Posterior(mixture, self._codes, self._problem, self._observed)
        self._trust = expit(-self._posterior.log_odds) + _DISTRUSTED
        in_the_tails = np.sqrt((_WEIGHT_FREEDOM + 1) / (_WEIGHT_FREEDOM + self._posterior.residual**2))
        self._weights = np.where(self._trusted, 1, self._trust * np.minimum(1, in_the_tails)) + _DISTRUSTED

    def _inliers(self) -> np.ndarray:
        return inlier_labels(self._problem.labels[~self._coded], self._trust[~self._coded])

    def _rough_mixture(self, **changes: Any) -> Mixture:
        assumed = replace(self._assumed, iterations=_EARLY_ITERATIONS, **changes)
        return self._mixture(self._sample[:_ROUGH_ROWS], assumed)

    def _mixture(self, rows: np.ndarray, assumed: Assumptions) -> Mixture:
        return Mixture(self._observed.take(rows), self._trust[rows], self._scale, self._recording, assumed)

    def _choose_scale(self, prediction: Prediction) -> Prediction:
        """Move to the scale on which these predictions explain the labels best, and return them on it."""
        rows, former = self._sample[:_SCALE_ROWS], self._scale
        labels, predicted = self._problem.labels[rows], former.inverse(prediction.mean)
        # A plain model can predict 0 or less for a cheap item, which a logarithm would make too much of.
        raised = np.maximum(predicted, np.quantile(labels, 0.02))

        def on(scale: LabelScale, means: np.ndarray, part: Prediction) -> Prediction:
            stretch = scale.slope(means) / former.slope(means)
            return Prediction(scale.forward(means), part.covariates, part.extra_variance * stretch**2)

        def log_likelihood(scale: LabelScale) -> float:
            bare = replace(on(scale, raised[rows], prediction[rows]), covariates=np.empty((len(rows), 0)))
            assumed = Assumptions(freedom=_WEIGHT_FREEDOM, iterations=_SCALE_ITERATIONS)
            mixture = Mixture(
                Observed(labels, bare, self._repeats[rows]),
                self._trust[rows],
                scale,
                self._recording,
                assumed,
            )
            return mixture.log_likelihood + _PLAIN_SCALE_BONUS * (scale.knee is None)

        scales = [
            each.reaching(self._reach) for each in candidate_scales(self._inliers(), self._recording.step)
        ]
        self._scale = max(scales, key=log_likelihood) if len(scales) > 1 else scales[0]
        return on(self._scale, predicted if self._scale.knee is None else raised, prediction)

    def _rival_gaps(self) -> np.ndarray:
        """How many more errors there would be under each rival."""
        rivals = (self._rough_mixture(**changes) for changes in (_HEAVIER_TAILS, _LIGHTER_TAILS))
        sample = self._observed.take(self._sample[:_ROUGH_ROWS])
        ours, *theirs = (
            expit(mixture.log_odds(sample)).mean() for mixture in (self._posterior.mixture, *rivals)
        )
        return (np.array(theirs) - ours) * np.sum(~self._coded & ~self._trusted)
