"""A detector fitted to reviewed data, which judges new rows. docs/versions.md gives the method."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from rnf_core.base.errors import InputError, listed
from rnf_core.base.labels import precision, robust_spread, round_to
from rnf_core.base.progress import Progress, silent
from rnf_core.base.wording import counted
from rnf_core.data.dataset import Dataset
from rnf_core.findings.batch.expected import Expected
from rnf_core.findings.batch.repairs import Off
from rnf_core.findings.batch.unlike import Territory, Unlike
from rnf_core.findings.batch.whole import FEWEST_ROWS, WholeFault, Yardstick
from rnf_core.findings.causes.cause import Cause, CauseKind
from rnf_core.findings.checks import Check, Status
from rnf_core.findings.pipeline import scored_problem
from rnf_core.findings.ranking import Ranking
from rnf_core.findings.rescoring import beyond_the_range, log_odds_of, new_problem, with_log_odds
from rnf_core.findings.rows import row_table
from rnf_core.score.calibrated.detector import Detector
from rnf_core.score.contract import LIKELY, Scoring
from rnf_core.score.settings import Settings

WHOLE_BATCH, UNLIKE = "Whole batch", "Like the reference"
# Every row of a batch is a chance of a false alarm, so a row must be odder than all but this share of the
# reference. The bounds are log odds: the upper one stops unreviewed errors from hiding new ones.
_FALSE_ALARMS, _CUT_BOUNDS = 0.002, (2.5, 4.5)
_CAUSE_KINDS = {
    Off.UNIT: CauseKind.UNIT,
    Off.SHIFTED: CauseKind.OFFSET,
    Off.SHUFFLED: CauseKind.SLIPPED,
    Off.STUCK: CauseKind.STUCK,
    Off.SCATTERED: CauseKind.SCATTER,
}


@dataclass(frozen=True)
class Verdict:
    ranking: Ranking
    fault: WholeFault | None
    unlike: np.ndarray  # for each row of the batch


class Gate:
    def __init__(
        self,
        reference: Dataset,
        trusted: np.ndarray,
        trust: np.ndarray | None,
        seed: int,
        progress: Progress = silent,
    ) -> None:
        """`reference` holds labelled rows only. `trust` is the chance that each label is right, if known."""
        problem, _ = scored_problem(reference, Settings(seed=seed), trusted, progress)
        self._detector = Detector.fit(problem, trust=trust)
        self._problem = replace(problem, progress=silent)
        own, labels = self._detector.scoring(), problem.labels
        log_odds = log_odds_of(own, labels)
        cut = np.clip(np.quantile(log_odds, 1 - _FALSE_ALARMS), *_CUT_BOUNDS)
        self._discount = float(cut - logit(LIKELY))
        judged = log_odds_of(own)
        believed = judged <= max(_CUT_BOUNDS[0], np.median(judged))
        self._believed = labels[judged <= max(logit(LIKELY), np.median(judged))]
        self._spread, self._step = robust_spread(labels[believed]), precision(labels[believed])
        self._finest = max(self._step / 2, 1e-3 * self._spread)
        ends = (own.suggested[believed], own.low[believed], own.high[believed])
        usual = Expected(*ends, np.zeros(believed.sum()), self._finest, problem.period)
        self._yardstick = Yardstick(labels[believed], usual)
        self._territory = Territory(reference.take(believed))

    def judge(self, batch: Dataset) -> Verdict:
        """No row's probability depends on the other rows."""
        rows = np.flatnonzero(~np.isnan(batch.labels))
        if not len(rows):
            raise InputError(f"No label of the batch can be checked. Row 0: {batch.unscored[0]}")
        scored = batch.take(rows)
        problem, unlike = new_problem(self._problem, scored), self._territory.unlike(scored)
        scoring = self._detector.score_new(problem)
        ends = (scoring.suggested, scoring.low, scoring.high)
        expected = Expected(*ends, self._leeway(unlike, scoring), self._finest, problem.period)
        log_odds, excused = log_odds_of(scoring), expected.excused(problem.labels)
        log_odds = np.where(
            expected.leeway > 0, np.minimum(log_odds, log_odds_of(scoring, excused)), log_odds
        )
        log_odds += beyond_the_range(excused, self._believed) - self._discount
        scoring = with_log_odds(scoring, log_odds)

        table = row_table(batch, problem, scoring, rows)
        for row, why in unlike.why.items():
            if not scoring.removed[row]:
                table.loc[rows[row], "remark"] = f"Unlike the reference, so judged loosely: {why}."
        fault = self._yardstick.fault(problem.labels, expected)
        flagged = int(scoring.removed.sum())
        ranking = Ranking(
            rows=table,
            method="auto",
            count=flagged,
            checks=[_whole_check(fault, len(rows)), _unlike_check(unlike, rows)],
            notes=[*batch.notes, *_unscored_note(batch)],
            error_interval=_error_interval(expit(log_odds)),
            causes=[] if fault is None else [self._cause(fault, rows)],
        )
        return Verdict(ranking, fault, np.isin(np.arange(len(batch.labels)), rows[unlike.mask]))

    def _leeway(self, unlike: Unlike, scoring: Scoring) -> np.ndarray:
        """In the label's units. Labels that scatter by ratios spread wider where they are large."""
        uses_ratios = scoring.evidence is not None and scoring.evidence.uses_ratios
        spread = np.maximum(self._spread, np.abs(scoring.suggested) / 2) if uses_ratios else self._spread
        return unlike.leeway * spread

    def _cause(self, fault: WholeFault, rows: np.ndarray) -> Cause:
        repaired = None if fault.repaired is None else round_to(fault.repaired, self._step)
        return Cause(
            "batch", _CAUSE_KINDS[fault.kind], fault.message, rows, repaired, fault.strength, False, {}
        )


def _error_interval(probability: np.ndarray) -> tuple[float, float]:
    expected, reach = probability.sum(), 1.645 * np.sqrt(probability @ (1 - probability))
    return max(0.0, float(expected - reach)), min(float(len(probability)), float(expected + reach))


def _whole_check(fault: WholeFault | None, rows: int) -> Check:
    if fault is not None:
        return Check(WHOLE_BATCH, Status.WARNING, fault.message)
    if rows < FEWEST_ROWS:
        return Check(WHOLE_BATCH, Status.NOT_RUN, f"Under {FEWEST_ROWS} rows can only be judged one by one.")
    return Check(WHOLE_BATCH, Status.PASS, "As a whole, the labels fit their rows.")


def _unlike_check(unlike: Unlike, rows: np.ndarray) -> Check:
    if not unlike.why:
        return Check(UNLIKE, Status.PASS, "The reference has rows like all of these.")
    first = min(unlike.why)
    message = (
        f"{counted(len(unlike.why), 'row is', 'rows are')} unlike the reference. That is no error, "
        f"but only gross mistakes show there: row {listed(rows[unlike.mask])}. Row {rows[first]}: "
        f"{unlike.why[first]}."
    )
    return Check(UNLIKE, Status.WARNING, message)


def _unscored_note(batch: Dataset) -> list[str]:
    rows = sorted(batch.unscored)
    return [f"Not checked: row {listed(rows)}. Row {rows[0]}: {batch.unscored[rows[0]]}"] if rows else []
