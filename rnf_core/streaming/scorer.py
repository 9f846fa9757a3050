"""A detector that was fitted to a sample, and gives any batch of rows their lines of a ranking."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from rnf_core.base.progress import Progress, silent
from rnf_core.detect.causes.finding import Finding
from rnf_core.detect.causes.stage import Examination, examine, repaired_labels
from rnf_core.detect.causes.units import Resolution
from rnf_core.detect.classes.causes import examine_classes
from rnf_core.detect.contract import Scoring
from rnf_core.detect.methods import fit
from rnf_core.detect.problem import scored_problem
from rnf_core.detect.rescoring import new_problem
from rnf_core.detect.settings import Settings
from rnf_core.explain.broken_rules import formula_flags, kept_formula
from rnf_core.explain.cause_rows import cause_lines
from rnf_core.explain.checks import run_checks
from rnf_core.explain.detectability import measure_detectability
from rnf_core.explain.flagging import with_flags, with_own_evidence
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.rows import row_table
from rnf_core.explain.unreadable import with_unreadable
from rnf_core.features.dataset import Dataset
from rnf_core.features.new_rows import batch_dataset
from rnf_core.io.parquet.reader import table_of
from rnf_core.streaming.causes import Rule, as_records
from rnf_core.streaming.lines import CAUSE, REPAIRED, REPAIRED_CELLS

_MARKS = ("too_high", "is_safe", "by_cause", "certain")
_TEXTS = ("error_kind", "remark", "cells", CAUSE, REPAIRED_CELLS)


class StreamScorer:
    """It may be sent to a cluster's workers. A batch's lines depend on no other batch."""

    def __init__(
        self, sample: Dataset, places: np.ndarray, settings: Settings, decimal: str | None, progress: Progress
    ) -> None:
        """`places` are the sample's rows in the folder."""
        self.sample, self._decimal, self._method = sample, decimal, settings.method
        is_class = sample.label_type.is_class
        shared = (examine_classes if is_class else examine)(sample, trusted=None, answers={})
        self.rules = [rule for pair in shared.found if (rule := Rule.of(*pair, sample, places))]
        corrected = shared.corrected_dataset(sample)
        problem, rows = scored_problem(corrected, settings, progress=progress)
        self._detector = fit(settings.method, problem)
        self._problem, own = replace(problem, progress=silent), self._detector.scoring()
        self._formula = None if is_class else kept_formula(corrected)
        self._grid = Resolution.of(own.inliers(problem.labels))
        self._codes = list(own.evidence.placeholders) if own.evidence else []
        # The detector has seen the sample's labels, so those rows keep their out-of-fold lines.
        lines = row_table(corrected, problem, own, rows).iloc[rows].set_axis(places[rows])
        mentions = lines["remark"].str.contains("duplicate of")
        lines.loc[mentions, "remark"] = [as_records(text, places) for text in lines["remark"][mentions]]
        self._own_lines = lines

        seen = measure_detectability(problem.labels, own)
        checks = [*run_checks(corrected, problem, own, seen), *shared.checks]
        self.checks = [replace(check, message=as_records(check.message, places)) for check in checks]
        kept = {rule.cause.id for rule in self.rules}
        self.notes = [
            f"In the sample: {as_records(cause.statement, places)} Such rows are judged one by one."
            for cause in shared.causes
            if cause.id not in kept
        ]
        self.error_margins = None  # the count's interval, as shares of the rows on either side of it
        if seen is not None and not seen.is_blind:
            self.error_margins = (np.array(seen.error_interval) - lines["probability"].sum()) / len(rows)

    def __call__(self, start: int, arrow: pa.Table) -> pd.DataFrame:
        given = batch_dataset(self.sample, table_of(arrow), decimal=self._decimal)
        places = start + np.arange(len(given.labels))
        findings = {rule.cause.id: self._finding(rule, given, places) for rule in self.rules}
        certain = [finding for finding in findings.values() if finding.is_certain]
        repaired = self._repaired(given.labels, certain, given)
        causes = [replace(rule.cause, rows=findings[rule.cause.id].rows) for rule in self.rules]
        # A label with no repair is scored as it is, for the sake of its suggestion.
        batch = Examination(
            causes, np.where(np.isnan(repaired), given.labels, repaired), []
        ).corrected_dataset(given)
        lines = self._lines(batch, places)
        after, lines = lines.assign(probability=lines["probability"].mask(np.isnan(repaired))), lines.copy()
        lines["label"] = given.labels
        # In two causes, a row takes the certain one, and then the smaller.
        for rule, cause in sorted(
            zip(self.rules, causes, strict=True), key=lambda pair: not pair[1].is_question
        ):
            finding, rows = findings[cause.id], cause.rows
            values = repaired if finding.is_certain else self._repaired(repaired, [finding], given)
            if not (values != given.labels)[rows].any():
                is_right = np.zeros(len(rows), dtype=bool)
            elif finding.is_certain:
                flags = cause_lines(
                    replace(cause, repaired=values[rows]), finding.expected, rule.opening, given, after
                )
                lines.loc[flags.index, flags.columns] = flags
                is_right = lines["by_cause"].to_numpy()[rows]
            else:
                is_right = ~finding.still_wrong(rows, values) & (values != given.labels)[rows]
            lines.loc[rows, CAUSE], lines.loc[rows, REPAIRED] = (
                cause.id,
                np.where(is_right, values[rows], np.nan),
            )
            if cause.companions or cause.takes_the_label:
                lines.loc[rows, REPAIRED_CELLS] = cause.other_cells(given, rows)
        return lines.astype({"noise": np.float32} | dict.fromkeys(_TEXTS, "str"))

    def _lines(self, batch: Dataset, places: np.ndarray) -> pd.DataFrame:
        if (rows := np.flatnonzero(~np.isnan(batch.labels))).size:
            problem = new_problem(self._problem, batch.take(rows))
            lines = row_table(batch, problem, self._detector.score_new(problem), rows)
            own = self._own_lines.loc[places[0] : places[-1]]
            own = own.set_axis(own.index - places[0])
            own = own[own["label"] == lines["label"][own.index]]
            lines = pd.concat([lines.drop(own.index), own.assign(place=lines["place"])]).sort_index()
            ranking = with_own_evidence(
                Ranking(lines, self._method, 0, [], [], (0, 0), label_type=batch.label_type)
            )
            if self._formula:
                broken = formula_flags(self._formula, batch, self.sample)
                ranking = with_flags(ranking, {row: flag for row, _, flag in broken})
            lines = with_unreadable(ranking, batch).rows
        else:
            lines = self._own_lines[:0].reindex(range(len(places)))
            lines = lines.assign(remark=pd.Series(batch.unscored).radd("Not scored. "))
        names = [
            *self._own_lines.columns.drop(["place", "own_evidence", "expected"], errors="ignore"),
            *_MARKS,
            *_TEXTS,
            REPAIRED,
        ]
        lines = lines.reindex(columns=list(dict.fromkeys(names)))
        marks = {name: lines[name].eq(True) for name in _MARKS}
        return lines.assign(**marks, **{name: lines[name].astype("str").fillna("") for name in _TEXTS})

    def _finding(self, rule: Rule, batch: Dataset, places: np.ndarray) -> Finding:
        """With what the detector expects of its rows."""
        finding = rule.within(batch, places)
        scoring = Scoring(*np.empty((4, 0)))
        if finding.rows.size:
            cause = replace(rule.cause, rows=finding.rows, is_question=False)
            mended = Examination([cause], batch.labels, []).corrected_dataset(batch)
            scoring = self._detector.score_new(new_problem(self._problem, mended.take(finding.rows)))
        return replace(finding, expected=rule.expected(scoring, finding.rows, len(places)))

    def _repaired(self, labels: np.ndarray, findings: list[Finding], batch: Dataset) -> np.ndarray:
        exempt = np.isin(labels, self._codes)
        together = repaired_labels(labels, findings, self._grid, exempt, batch.label_type)
        for finding in findings:
            exempt[finding.right_already(labels, together)] = True
        return np.where(exempt, labels, together)
