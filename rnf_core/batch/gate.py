"""A detector fitted to reviewed data, which judges new rows. docs/versions.md gives the method."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import logit

from rnf_core.base.checks import Check, Status
from rnf_core.base.errors import InputError
from rnf_core.base.labels import precision, robust_spread, round_to
from rnf_core.base.mentions import mentioned
from rnf_core.base.progress import Progress, silent
from rnf_core.base.wording import counted
from rnf_core.batch.chance import FALSE_ALARMS, beyond_chance, odds_to_count, unusable_allowed
from rnf_core.batch.expected import Expected
from rnf_core.batch.repairs import Off
from rnf_core.batch.result import Verdict
from rnf_core.batch.unlike import TrainingDomain, Unlike
from rnf_core.batch.whole import FEWEST_ROWS, ReferenceDistribution, WholeFault
from rnf_core.detect.causes.cause import Cause, CauseKind
from rnf_core.detect.contract import LIKELY, Scoring
from rnf_core.detect.methods import DEFAULT_METHOD, fit
from rnf_core.detect.problem import scored_problem
from rnf_core.detect.rescoring import beyond_the_range, log_odds_of, new_problem, with_log_odds
from rnf_core.detect.settings import Settings
from rnf_core.explain.broken_rules import formula_flags, kept_formula
from rnf_core.explain.checks import sensitivity
from rnf_core.explain.flagging import with_flags
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.rows import row_table
from rnf_core.explain.unreadable import with_unreadable
from rnf_core.features.dataset import Dataset

WHOLE_BATCH, UNLIKE = "Whole batch", "Like the reference"
# A row is flagged if it is odder than nearly all of the reference, within these log odds. The upper bound
# stops unreviewed errors from hiding new ones.
_CUT_BOUNDS = (2.5, 4.5)
_BROKEN_RULE = 20.0  # the log odds of a row that breaks the reference's formula, which no chance explains
_MOST_BLIND, _STRAY_ROWS = 0.25, 2  # as a share of the labelled rows, and how many any batch may have
_CAUSE_KINDS = {
    Off.UNIT: CauseKind.UNIT,
    Off.SHIFTED: CauseKind.OFFSET,
    Off.SHUFFLED: CauseKind.MISALIGNED,
    Off.STUCK: CauseKind.STUCK,
    Off.SCATTERED: CauseKind.SCATTER,
    Off.CONFUSED: CauseKind.CONFUSED,
}


class Gate:
    def __init__(
        self,
        reference: Dataset,
        trusted: np.ndarray,
        trust: np.ndarray | None,
        usable: np.ndarray,
        settings: Settings,
        progress: Progress = silent,
    ) -> None:
        """`reference` holds labelled rows only. `trust` is the chance that each label is right, if known.

        `usable` says which rows had a label, in the data that the reference was taken from.
        """
        self._method = settings.method if settings.declared.is_probabilistic else DEFAULT_METHOD
        problem, _ = scored_problem(reference, Settings(self._method, settings.seed), trusted, progress)
        self._detector = fit(self._method, replace(problem, prior=trust))
        self._problem, self._usable = replace(problem, progress=silent), usable
        own = self._detector.scoring()
        judged = log_odds_of(own)
        inliers = judged <= max(_CUT_BOUNDS[0], np.median(judged))
        self._learn_the_usual(own, inliers)
        self._formula = None if problem.label_type.is_class else kept_formula(reference)
        self._rows = reference
        self._domain = TrainingDomain(reference.take(inliers))
        self._own, self._outliers, self._sensitivity = own, ~inliers, cache(self._sensitivity_among)

    def judge(self, batch: Dataset) -> Verdict:
        """No row's probability depends on the other rows."""
        rows = np.flatnonzero(~np.isnan(batch.labels))
        if not len(rows):
            raise InputError(f"No label of the batch can be checked. In its first row: {batch.unscored[0]}")
        scored = batch.take(rows)
        problem, unlike = new_problem(self._problem, scored), self._domain.unlike(scored)
        scoring = self._detector.score_new(problem)
        log_odds, unjudged = self._log_odds(problem.labels, scoring, unlike) - self._discount, scoring
        broken = (
            {row: flag for row, _, flag in formula_flags(self._formula, batch, self._rows)}
            if self._formula
            else {}
        )
        log_odds = np.where(np.isin(rows, list(broken)), np.maximum(log_odds, _BROKEN_RULE), log_odds)
        scoring = with_log_odds(scoring, log_odds)

        table = row_table(batch, problem, scoring, rows).drop(columns="own_evidence")
        for row, why in unlike.why.items():
            if not scoring.removed[row]:
                table.loc[rows[row], "remark"] = f"Unlike the reference, so judged loosely: {why}."
        fault = self._fault(problem.labels, unjudged, unlike)
        smallest = self._sensitivity(len(rows))
        ranking = Ranking(
            rows=table,
            method=self._method,
            count=int(scoring.removed.sum()),
            checks=[smallest, _whole_check(fault, len(rows)), _unlike_check(unlike, rows)],
            notes=[*batch.notes, *_unscored_note(batch)],
            label_type=batch.label_type,
            causes=[] if fault is None else [self._cause(fault, rows)],
        )
        size = len(batch.labels)
        allowed = unusable_allowed(size, int((~self._usable).sum()), int(self._usable.sum()))
        if size - allowed > 2 * len(rows):
            obstacle = "most of its labels are missing or unusable."
        else:
            obstacle = self._too_unlike(unlike, rows, problem.labels, None if fault else unjudged)
        return Verdict(
            ranking=with_unreadable(with_flags(ranking, broken), batch),
            fault=fault,
            unlike=np.isin(np.arange(size), rows[unlike.mask]),
            obstacle=obstacle,
            wrong=self._beyond_chance(log_odds),
            unusable_allowed=allowed,
            sensitivity=smallest.message,
        )

    def _learn_the_usual(self, own: Scoring, inliers: np.ndarray) -> None:
        labels, label_type, judged = self._problem.labels, self._problem.label_type, log_odds_of(own)
        cut = np.clip(np.quantile(log_odds_of(own, labels), 1 - FALSE_ALARMS), *_CUT_BOUNDS)
        self._discount = float(cut - logit(LIKELY))
        self._inliers = labels[judged <= max(logit(LIKELY), np.median(judged))]
        self._spread, self._step = robust_spread(labels[inliers]), precision(labels[inliers])
        self._finest = max(self._step / 2, 1e-3 * self._spread)
        ends = (own.centres(label_type)[inliers], own.low[inliers], own.high[inliers])
        usual = Expected(*ends, np.zeros(inliers.sum()), self._finest, label_type)
        self._reference = ReferenceDistribution(labels[inliers], usual)

    def _log_odds(self, labels: np.ndarray, scoring: Scoring, unlike: Unlike) -> np.ndarray:
        expected, log_odds = self._expected(scoring, unlike), log_odds_of(scoring)
        excused = expected.excused(labels)
        loosely = np.minimum(log_odds, log_odds_of(scoring, excused))
        return np.where(expected.leeway > 0, loosely, log_odds) + beyond_the_range(excused, self._inliers)

    def _beyond_chance(self, log_odds: np.ndarray) -> int:
        return beyond_chance(log_odds, len(self._problem.labels))

    def _fault(self, labels: np.ndarray, scoring: Scoring, unlike: Unlike | None) -> WholeFault | None:
        """With no leeway, unless `unlike` gives some."""
        return self._reference.fault(labels, self._expected(scoring, unlike))

    def _expected(self, scoring: Scoring, unlike: Unlike | None) -> Expected:
        label_type = self._problem.label_type
        leeway = np.zeros(len(scoring.score)) if unlike is None else self._leeway(unlike, scoring)
        return Expected(
            scoring.centres(label_type), scoring.low, scoring.high, leeway, self._finest, label_type
        )

    def _too_unlike(
        self, unlike: Unlike, rows: np.ndarray, labels: np.ndarray, fitting: Scoring | None
    ) -> str:
        """Leeway spares a few odd rows, but must not be why a batch passes.

        `fitting` is what the labels were found to fit as a whole, with their leeway.
        """
        blind = unlike.blind
        if not (blind.all() or blind.sum() > max(_STRAY_ROWS, _MOST_BLIND * len(rows))):
            if fitting is None or unlike.mask.mean() <= _MOST_BLIND:
                return ""
            if self._fault(labels, fitting, None) is None:
                return ""
            blind = unlike.mask
        worst = int(np.argmax(np.where(blind, unlike.leeway, -1)))
        return (
            f"{counted(blind.sum(), 'row is', 'rows are')} too unlike the reference to tell right labels "
            f"from wrong ones. In {mentioned([rows[worst]])}, {unlike.why[worst]}. Check the other columns "
            "and their units, or audit these rows together with the earlier ones."
        )

    def _sensitivity_among(self, rows: int) -> Check:
        """How large one mistake among this many rows must be to count, as tried on the reference."""
        labels, rescore = self._problem.labels, self._own.rescore
        assert rescore is not None
        handicap = self._discount + odds_to_count(1, rows, len(labels)) - logit(LIKELY)

        def in_a_batch(places: np.ndarray, values: np.ndarray) -> np.ndarray:
            log_odds = log_odds_of(replace(self._own, score=rescore(places, values)))
            return np.logaddexp(0, log_odds + beyond_the_range(values, self._inliers) - handicap)

        sample = np.random.default_rng(0).permutation(len(labels))
        return sensitivity(labels, replace(self._own, rescore=in_a_batch), self._outliers, sample)

    def _leeway(self, unlike: Unlike, scoring: Scoring) -> np.ndarray:
        """In the label's units. With multiplicative noise, large labels spread wider."""
        uses_ratios = scoring.evidence is not None and scoring.evidence.uses_ratios
        spread = np.maximum(self._spread, np.abs(scoring.suggested) / 2) if uses_ratios else self._spread
        return unlike.leeway * spread

    def _cause(self, fault: WholeFault, rows: np.ndarray) -> Cause:
        repaired = None if fault.repaired is None else round_to(fault.repaired, self._step)
        return Cause(
            "batch", _CAUSE_KINDS[fault.kind], fault.message, rows, repaired, fault.strength, False, {}
        )


def _whole_check(fault: WholeFault | None, rows: int) -> Check:
    if fault is not None:
        return Check(WHOLE_BATCH, Status.WARNING, fault.message)
    if rows < FEWEST_ROWS:
        return Check(WHOLE_BATCH, Status.NOT_RUN, f"Under {FEWEST_ROWS} rows can only be judged one by one.")
    return Check(WHOLE_BATCH, Status.PASS, "As a whole, the labels fit their rows.")


def _unlike_check(unlike: Unlike, rows: np.ndarray) -> Check:
    if not unlike.why:
        return Check(UNLIKE, Status.PASS, "The reference has rows like all of these.")
    count, first = len(unlike.why), unlike.why[min(unlike.why)]
    message = (
        f"{counted(count, 'row is', 'rows are')} unlike the reference, so only gross mistakes show there: "
        f"{mentioned(rows[unlike.mask])}. In {'the first' if count > 1 else 'it'}, {first}."
    )
    return Check(UNLIKE, Status.WARNING, message)


def _unscored_note(batch: Dataset) -> list[str]:
    if not (rows := sorted(batch.unscored)):
        return []
    return [f"Not checked: {mentioned(rows)}. {'In the first: ' * (len(rows) > 1)}{batch.unscored[rows[0]]}"]
