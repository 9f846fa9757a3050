"""From a dataset to its causes, and to the labels as they would be with the certain ones corrected."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from rnf_core.base.checks import Check
from rnf_core.base.parallel import meanwhile
from rnf_core.detect.calibrated.placeholders import find_placeholders
from rnf_core.detect.causes.blocks import block_findings
from rnf_core.detect.causes.cause import Cause, CauseKind
from rnf_core.detect.causes.checks import cause_checks
from rnf_core.detect.causes.columns import column_findings
from rnf_core.detect.causes.finding import Finding, Level
from rnf_core.detect.causes.layout import Layout, lay_out
from rnf_core.detect.causes.pictures import picture
from rnf_core.detect.causes.search import mostly_in, search
from rnf_core.detect.causes.units import Resolution
from rnf_core.detect.causes.windows import FEWEST_ROWS
from rnf_core.detect.causes.wording import message, place_id
from rnf_core.features.dataset import Dataset
from rnf_core.schema.label_types import LabelType


@dataclass(frozen=True)
class Examination:
    causes: Sequence[Cause]  # largest first
    corrected: np.ndarray  # every label with the certain causes corrected; NaN where there is no repair
    checks: Sequence[Check]
    findings: Sequence[Finding] = ()  # of numbers and grades, one for each cause
    real: Sequence[Finding] = ()  # what a reviewer called real

    @property
    def found(self) -> list[tuple[Cause, Finding]]:
        return list(zip(self.causes, self.findings, strict=False))

    def corrected_dataset(self, given: Dataset) -> Dataset:
        """With the certain causes repaired, in the label and in the other columns that they touch."""
        numbers: dict[str, np.ndarray] = {}
        for cause in (cause for cause in self.causes if not cause.is_question):
            for name, values in cause.other_values(given, cause.rows).items():
                numbers.setdefault(name, given.numbers[name].copy())[cause.rows] = values
        return replace(
            given.with_numbers(numbers), labels=np.where(np.isnan(given.labels), np.nan, self.corrected)
        )

    def differences(self) -> Iterator[np.ndarray]:
        """For each difference that is or may be real, a column from which the detector can learn it.

        A place in the file explains nothing, so it gets no column until a reviewer calls it real.
        """
        asked = [finding for _, finding in self.found if not finding.is_certain]
        for finding in (*self.real, *(f for f in asked if isinstance(f.place, Level) or f.place.name)):
            marks = np.zeros(len(self.corrected))
            is_drift = finding.kind is CauseKind.DRIFT
            marks[finding.rows] = np.linspace(0, 3, len(finding.rows)) if is_drift else 2
            yield marks - marks.mean()


def examine(
    dataset: Dataset,
    *,
    trusted: np.ndarray | None = None,
    answers: Mapping[str, bool] | None = None,
) -> Examination:
    """Labels that a reviewer confirmed belong to no cause, and nor do codes such as -999."""
    labels = _without_codes(dataset.labels)
    known = labels[~np.isnan(labels)]
    if len(known) < FEWEST_ROWS or dataset.label_type.period is not None or not np.ptp(known):
        return Examination([], dataset.labels, cause_checks(dataset, None, []))
    exempt = np.isnan(labels) & ~np.isnan(dataset.labels)
    if trusted is not None:
        exempt |= trusted
    with threadpool_limits(1, "blas"):
        layout = lay_out(dataset, labels)
        findings = _findings(dataset, layout, labels)

    answers = answers or {}
    ids = [place_id(finding.kind.value, finding.place, finding.rows, answers) for finding in findings]
    real = [finding for name, finding in zip(ids, findings, strict=True) if answers.get(name)]
    open_ones = {
        name: replace(finding, is_certain=finding.is_certain or name in answers)
        for name, finding in zip(ids, findings, strict=True)
        if not answers.get(name)
    }
    sound = ~np.isnan(labels)
    for finding in findings:
        sound[finding.rows] = False
    grid = Resolution.of(labels[sound] if sound.any() else known)

    def repaired(values: np.ndarray, findings: list[Finding]) -> np.ndarray:
        return repaired_labels(values, findings, grid, exempt, dataset.label_type)

    together = repaired(dataset.labels, list(open_ones.values()))
    for finding in open_ones.values():
        exempt[finding.right_already(dataset.labels, together)] = True
    corrected = repaired(dataset.labels, [each for each in open_ones.values() if each.is_certain])
    if (
        len(np.unique(corrected[~np.isnan(corrected)])) < 2
    ):  # a repair that leaves one value explains too much
        open_ones = {name: replace(finding, is_certain=False) for name, finding in open_ones.items()}
        corrected = dataset.labels
    found = []
    for name, finding in open_ones.items():
        after = corrected if finding.is_certain else repaired(corrected, [finding])
        found.append((_cause(name, finding, dataset, after, exempt), finding))
    found = sorted((pair for pair in found if pair[0].rows.size), key=lambda pair: -len(pair[0].rows))
    causes = [cause for cause, _ in found]
    return Examination(
        causes, corrected, cause_checks(dataset, layout, causes), [each for _, each in found], real
    )


def _findings(dataset: Dataset, layout: Layout, labels: np.ndarray) -> list[Finding]:
    """In the order in which their repairs apply."""
    moved, left = column_findings(dataset, layout, labels), labels.copy()
    for finding in moved:  # their features are wrong too, so they can teach the others nothing
        left[finding.rows] = np.nan
    with meanwhile() as start:  # most tables have no cause, and then the two searches are independent
        blocks_as_given = start(block_findings, dataset, layout, left.copy())
        named = search(layout, left)
    # A source or a period names a cause best. But judged in ratios, a question about one may be settled.
    settled = [finding for finding in named if finding.is_certain or finding.repair is None]
    for finding in settled:
        left[finding.rows] = finding.corrected(left)
    blocks = block_findings(dataset, layout, left) if settled else blocks_as_given.result()
    certain = [finding for finding in blocks if finding.is_certain]
    named = [each for each in named if each.is_certain or not mostly_in(each.rows, certain, 0.7)]
    return (
        moved + named + [each for each in blocks if each.is_certain or not mostly_in(each.rows, named, 0.5)]
    )


def _without_codes(labels: np.ndarray) -> np.ndarray:
    known = labels[~np.isnan(labels)]
    codes = find_placeholders(known, np.zeros((len(known), 1))) if len(known) >= FEWEST_ROWS else {}
    return np.where(np.isin(labels, list(codes)), np.nan, labels)


def repaired_labels(
    labels: np.ndarray,
    findings: Sequence[Finding],
    grid: Resolution,
    exempt: np.ndarray,
    label_type: LabelType,
) -> np.ndarray:
    """Every label after these repairs, rounded once, so that a row in two causes is corrected exactly."""
    values, slack = labels.copy(), np.full(len(labels), np.nan)
    for finding in findings:
        rows = finding.rows
        if finding.repair is not None and rows.size:
            own = labels[rows]
            slack[rows] = np.fmax(slack[rows], grid.slack(own[~np.isnan(own)])) / abs(finding.repair.factor)
        values[rows] = finding.corrected(values)
    for each in np.unique(slack[~np.isnan(slack)]):
        values[slack == each] = grid.rounded(values[slack == each], each)
    return np.where(exempt | (values == labels), labels, label_type.nearest(values))


def _cause(name: str, finding: Finding, dataset: Dataset, corrected: np.ndarray, exempt: np.ndarray) -> Cause:
    rows = np.sort(finding.rows)
    rows = rows[~exempt[rows] & ~(np.isnan(dataset.labels[rows]) & np.isnan(corrected[rows]))]
    repaired = np.where(finding.still_wrong(rows, corrected), np.nan, corrected[rows])
    return Cause(
        id=name,
        kind=finding.kind,
        message=message(finding, dataset, len(rows)),
        rows=rows,
        repaired=None if np.isnan(repaired).all() else repaired,
        strength=round(float(finding.strength), 1),
        is_question=not finding.is_certain,
        picture=picture(finding, dataset, corrected),
        companions=finding.companions,
        takes_the_label=next(
            (name for name, source in finding.sources.items() if source == dataset.label_name), ""
        ),
    )
