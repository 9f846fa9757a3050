"""Labels that wrap round. Their cosine and sine are predicted, and the short way from there is judged."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rnf_core.base.labels import precision
from rnf_core.detect.calibrated.ensemble import Ensemble, given_predictions
from rnf_core.detect.calibrated.label_scale import LabelScale
from rnf_core.detect.calibrated.passes import LinearFit
from rnf_core.detect.calibrated.recording import Recording
from rnf_core.detect.contract import LIKELY, Problem, Scoring
from rnf_core.schema.label_types import NUMBER
from rnf_core.schema.missing_codes import looks_like_code

_IMPOSSIBLE = 100  # the turns by which a label that is no angle is taken to miss
_HALF_WEIGHT_AT = 4  # median misses


class CircularFit:
    def __init__(self, problem: Problem, model: Any) -> None:
        assert problem.label_type.period
        self._problem, self._period, labels = problem, problem.label_type.period, problem.labels
        self._difference = problem.label_type.difference
        # Angles run from 0, or from half a turn below it.
        is_signed = np.mean((labels < 0) & (labels >= -self._period / 2)) > np.mean(labels > self._period / 2)
        self._start = -self._period / 2 * is_signed
        self._own, self._predict = (
            self._directions(model)
            if problem.predictions is None
            else (problem.predictions, given_predictions)
        )
        recording = Recording(precision(labels, share=0.55))
        self._fit = LinearFit(self._turns(problem, self._own), None, recording)

    def scoring(self, batch: Problem | None = None) -> Scoring:
        """A range may pass the end of the circle, as −8 to 12 does; the suggestion never does."""
        own = self._fit.scoring()
        predicted = self._own if batch is None else self._predict(batch)
        turns = own if batch is None else self._fit.scoring(self._turns(batch, predicted))
        evidence, rescore = turns.evidence, turns.rescore
        assert evidence and rescore and own.probability is not None
        labels = self._problem.labels
        codes, counts = np.unique(labels[~self._is_angle(labels)], return_counts=True)
        suggested = (predicted + turns.suggested - self._start) % self._period + self._start
        return replace(
            turns,
            suggested=suggested,
            low=suggested + (turns.low - turns.suggested),
            high=suggested + (turns.high - turns.suggested),
            evidence=replace(
                evidence,
                log_density_right=lambda rows, values: evidence.log_density_right(
                    rows, self._turn(values, predicted[rows])
                ),
                placeholders={
                    c: n for c, n in zip(codes.tolist(), counts.tolist(), strict=True) if looks_like_code(c)
                },
                inliers=labels[own.probability <= max(LIKELY, own.probability.min())],
                inlier_numbers={},
                bounds=(self._start, self._start + self._period),
            ),
            rescore=lambda rows, values: rescore(rows, self._difference(values, predicted[rows])),
        )

    def _directions(self, model: Any) -> tuple[np.ndarray, Callable[[Problem], np.ndarray]]:
        labels, per_radian = self._problem.labels, self._period / (2 * np.pi)
        rng, usable = np.random.default_rng(self._problem.seed), self._is_angle(labels) + 1e-6
        sides = [replace(self._problem, labels=side(labels / per_radian)) for side in (np.sin, np.cos)]
        ensembles, weights = [Ensemble(side, model, rng) for side in sides], usable
        for final in (False, True):
            fits = [
                ensemble.fit(LabelScale(None), side.labels, weights, tune=final, final=final)
                for ensemble, side in zip(ensembles, sides, strict=True)
            ]
            own = np.arctan2(*(prediction.mean for prediction, _ in fits)) * per_radian
            miss = np.abs(self._difference(labels, own)) + 1e-9
            weights = usable / (
                1 + np.square(miss / (_HALF_WEIGHT_AT * np.median(miss[usable > usable.max() / 2])))
            )
        return own, lambda batch: np.arctan2(*(predict(batch).mean for _, predict in fits)) * per_radian

    def _turns(self, problem: Problem, predicted: np.ndarray) -> Problem:
        turns = self._turn(problem.labels, predicted)
        return replace(problem, labels=turns, predictions=np.zeros(len(turns)), label_type=NUMBER)

    def _turn(self, labels: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return self._difference(labels, predicted) + ~self._is_angle(labels) * _IMPOSSIBLE * self._period

    def _is_angle(self, labels: np.ndarray) -> np.ndarray:
        return (self._start <= labels) & (labels <= self._start + self._period)
