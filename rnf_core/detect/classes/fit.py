"""The calibrated detector for classes: the chance that each label is wrong, and its likely class."""

from typing import Any

import numpy as np
from scipy.special import expit

from rnf_core.detect.calibrated.totals import error_interval, expected_noise, removal_count
from rnf_core.detect.classes.learners import fit_learners
from rnf_core.detect.classes.mixture import ClassMixture
from rnf_core.detect.contract import LIKELY, Evidence, Problem, Scoring
from rnf_core.models.classifiers import Examples

_TRUSTED_FROM = 0.5  # a label that is this likely to be right has its full weight, or doubt would feed itself
_PLAUSIBLE = 0.4  # of its class's share. A label with less chance is doubted, however few errors were counted
_NO_CLASS, _CONFIRMED = 30.0, -12.0  # log odds


class ClassFit:
    def __init__(self, problem: Problem, model: Any) -> None:
        self._problem, self._values = problem, np.array(problem.label_type.values)
        classes, rng = problem.label_type.places(problem.labels), np.random.default_rng(problem.seed)
        self._trusted = (False if problem.trusted is None else problem.trusted) & (classes >= 0)
        trust = 1.0 if problem.prior is None else problem.prior
        # A quick first pass finds the labels that the models should not learn from.
        is_learnt = problem.predictions is None and problem.prior is None
        for is_final in (False, True) if is_learnt else (True,):
            problem.progress(0.3 if is_final else 0.05, "Predicting each label from the rest")
            weights = np.where(classes < 0, 0, np.clip(trust / _TRUSTED_FROM, 1e-3, 1))
            fitted = fit_learners(
                problem, Examples(classes.clip(0), weights, len(self._values)), model, rng, final=is_final
            )
            self._mixture = ClassMixture(
                [each.hint for each in fitted],
                classes,
                self._trusted,
                rng,
                is_one_model=problem.predictions is not None or model is not None,
            )
            self._chances = self._mixture.chances([each.hint.scores for each in fitted], classes)
            log_odds, self._instead = self._judged(self._chances, problem.labels, are_own=True)
            self._log_odds = np.where(self._trusted, _CONFIRMED, log_odds)
            lift = self._chances[np.arange(len(classes)), classes] / self._mixture.shares[classes]
            trust = np.where(self._trusted, 1, np.minimum(expit(-self._log_odds), lift / _PLAUSIBLE))
        self._predictors = [each.predict for each in fitted]

    def scoring(self, batch: Problem | None = None) -> Scoring:
        own = self._problem.labels
        labels, chances, log_odds, instead = own, self._chances, self._log_odds, self._instead
        is_inlier = expit(log_odds) <= max(LIKELY, expit(log_odds).min())
        overlap = float(np.mean(self._values[chances.argmax(axis=1)][is_inlier] != own[is_inlier]))
        if batch is not None:
            labels, chances = batch.labels, self._mixture.chances([each(batch) for each in self._predictors])
            log_odds, instead = self._judged(chances, labels)
        probability, score = expit(log_odds), np.logaddexp(0, log_odds)
        suggested = self._values[np.where(probability >= LIKELY, instead, chances.argmax(axis=1))]
        if batch is None:
            suggested = np.where(self._trusted, labels, suggested)
        # Any wrong class is as far off as any other.
        noise = expected_noise(probability, np.ones(len(labels)), np.sqrt(overlap + 0.01))
        places, rates = self._problem.label_type.places, self._mixture.rates
        evidence = Evidence(
            log_density_right=lambda rows, values: np.log(chances[rows, places(values)]),
            log_density_wrong=lambda rows: np.log(self._mixture.shares[places(labels[rows])]),
            error_interval=error_interval(probability, (rates - rates[1]) * len(labels)),
            placeholders={},
            off_scale=places(labels) < 0,
            uses_ratios=False,
            bounds=(self._values[0], self._values[-1]),
            inliers=own[is_inlier],
            inlier_numbers={},
            repeat_surprise=np.zeros(len(labels)),
            is_batch=batch is not None,
            class_chances=chances,
        )
        return Scoring(
            score,
            suggested,
            low=np.full(len(labels), np.nan),
            high=np.full(len(labels), np.nan),
            noise=noise,
            count=removal_count(score, noise) if batch is None else int(np.sum(probability >= LIKELY)),
            probability=probability,
            evidence=evidence,
            rescore=lambda rows, values: np.logaddexp(0, self._judged(chances[rows], values)[0]),
        )

    def _judged(
        self, chances: np.ndarray, labels: np.ndarray, *, are_own: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        classes = self._problem.label_type.places(labels)
        log_odds, instead = self._mixture.judge(chances, classes.clip(0), are_own=are_own)
        return np.where(classes < 0, _NO_CLASS, log_odds), np.where(
            classes < 0, chances.argmax(axis=1), instead
        )
