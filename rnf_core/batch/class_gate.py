"""The gate for labels that are classes."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit
from scipy.stats import binom

from rnf_core.base.checks import Check
from rnf_core.batch.chance import flags_allowed
from rnf_core.batch.gate import Gate
from rnf_core.batch.repairs import Off
from rnf_core.batch.result import Verdict
from rnf_core.batch.unlike import Unlike
from rnf_core.batch.whole import FEWEST_ROWS, WholeFault
from rnf_core.detect.contract import LIKELY, Scoring
from rnf_core.detect.rescoring import log_odds_of
from rnf_core.explain import class_checks
from rnf_core.features.dataset import Dataset

_BY_CHANCE, _MATERIAL = 2e-4, 0.3  # how seldom a clean batch looks so far off; and the excess share of rows
_USUAL_ERRORS = 0.02
_LOOSELY = 2.0  # the log odds that each unit of a row's leeway excuses


class ClassGate(Gate):
    def judge(self, batch: Dataset) -> Verdict:
        is_known = np.isin(batch.labels, self._problem.labels)
        return super().judge(
            replace(batch, labels=np.where(is_known, batch.labels, batch.label_type.merged(batch.labels)))
        )

    def _learn_the_usual(self, own: Scoring, inliers: np.ndarray) -> None:
        rows = pd.DataFrame({"like": self._likeliest(own), "label": self._problem.labels})
        self._pairs, self._alike = rows.value_counts(), rows["like"].value_counts()
        assert own.probability is not None
        # A reviewed reference has so few errors that it would lead one to expect none in a batch.
        self._discount = min(0.0, float(np.log(own.probability.mean() / _USUAL_ERRORS)))
        is_flagged = log_odds_of(own, self._problem.labels) - self._discount >= logit(LIKELY)
        self._false_alarms = float(np.sum(1 - own.probability[is_flagged]))
        self._differing = (np.sum(rows["like"] != rows["label"]) + 1) / (len(rows) + 2)

    def _log_odds(self, labels: np.ndarray, scoring: Scoring, unlike: Unlike) -> np.ndarray:
        assert scoring.evidence is not None
        return log_odds_of(scoring) - _LOOSELY * unlike.leeway.clip(max=3) * ~scoring.evidence.off_scale

    def _beyond_chance(self, log_odds: np.ndarray) -> int:
        allowed = flags_allowed(len(log_odds), self._false_alarms, len(self._problem.labels))
        return max(0, int(np.sum(log_odds >= logit(LIKELY))) - allowed)

    def _sensitivity_among(self, rows: int) -> Check:
        own = self._own

        def in_a_batch(places: np.ndarray, values: np.ndarray) -> np.ndarray:
            assert own.rescore is not None
            return np.logaddexp(
                0, log_odds_of(replace(own, score=own.rescore(places, values))) - self._discount
            )

        return class_checks.sensitivity(
            self._problem.labels, replace(own, rescore=in_a_batch), self._outliers
        )

    def _fault(self, labels: np.ndarray, scoring: Scoring, unlike: Unlike | None) -> WholeFault | None:
        """Rows that are unlike the reference have no say, if `unlike` is given."""
        rows = pd.DataFrame({"like": self._likeliest(scoring), "label": labels})
        if len(rows := rows if unlike is None else rows[~unlike.mask]) < FEWEST_ROWS:
            return None
        wrong, show = rows[rows["like"] != rows["label"]], self._problem.label_type.show
        pairs, alike = wrong.value_counts(), rows["like"].value_counts()
        found = [
            (pair, strength)
            for pair, count in pairs.items()
            for usual in [(self._pairs.get(pair, 0) + 0.5) / (self._alike.get(pair[0], 0) + 1)]
            if count > alike[pair[0]] / 2
            and (strength := _strength(count, alike[pair[0]], usual, len(alike) ** 2))
        ]
        overall = _strength(len(wrong), len(rows), self._differing, 1)
        if overall and rows["label"].nunique() == 1:
            return WholeFault(Off.STUCK, f"Every label is {show(labels[0])}.", overall)
        if found and (not overall or sum(pairs[pair] for pair, _ in found) > 0.75 * len(wrong)):
            (meant, given), strength = found[0]
            message = f"Rows that look like {show(meant)} are labelled {show(given)}."
            if any(pair == (given, meant) for pair, _ in found):
                message = f"{show(meant)} and {show(given)} look swapped."
            return WholeFault(Off.CONFUSED, message, strength)
        message = "The labels look shuffled: they are usual classes, but do not follow their rows."
        return WholeFault(Off.SHUFFLED, message, overall) if overall else None

    def _likeliest(self, scoring: Scoring) -> np.ndarray:
        assert scoring.evidence is not None and scoring.evidence.class_chances is not None
        return np.array(self._problem.label_type.values)[scoring.evidence.class_chances.argmax(axis=1)]


def _strength(count: int, rows: int, usual: float, tried: int) -> float:
    """In standard errors, or 0 if so many of these rows may well disagree with their features."""
    log_chance = binom.logsf(count - 1, rows, usual) + np.log(tried)
    is_off = log_chance < np.log(_BY_CHANCE) and count / rows > usual + _MATERIAL * (1 - usual) / (1 + usual)
    return float(np.sqrt(min(-2 * log_chance, 1e4))) if is_off else 0.0
