"""Find the plainest causes, correct them, and look again.

Each round fits a model, collects suspects, and judges them by a second model that has seen none of them.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rnf_core.detect.causes.cause import CauseKind
from rnf_core.detect.causes.finding import Finding, Level, Line
from rnf_core.detect.causes.layout import Layout
from rnf_core.detect.causes.levels import Comparison
from rnf_core.detect.causes.misaligned import misaligned_finding, realigned
from rnf_core.detect.causes.sides import with_the_right_side
from rnf_core.detect.causes.stretches import stretch_finding
from rnf_core.detect.causes.stuck import is_code, long_runs, stuck_finding
from rnf_core.detect.causes.windows import FEWEST_ROWS, Stretch, suspect_stretches
from rnf_core.models.ridge.fit import Expectation, RidgeFit

_ROUNDS = 4
_MOST_STRETCHES = 6
_LARGE = 9  # a factor that is worth a question whatever the file is sorted by
_LEAST_TRAINING = 0.25  # of the rows


def search(layout: Layout, labels: np.ndarray) -> list[Finding]:
    """The findings, in the order in which their repairs apply."""
    labels = labels.copy()
    found = _stuck(layout, labels)
    for _ in range(_ROUNDS):
        if np.isfinite(labels).sum() < FEWEST_ROWS:
            break
        findings, is_settled = _judged(layout, labels, found)
        accepted = _apart(findings, len(labels))
        accepted = [with_the_right_side(finding, layout, labels) for finding in accepted]
        for finding in accepted:
            labels[finding.rows] = finding.corrected(labels)
        found += accepted
        if not accepted or (is_settled and len(accepted) == len(findings)):
            break
    return [each for finding in found if (each := _unless_plainly_explained(finding, layout))]


def _unless_plainly_explained(finding: Finding, layout: Layout) -> Finding | None:
    """A stretch that the file's order explains is dropped, and one that could well be real is only asked."""
    line, order, rows = finding.place, layout.order, finding.rows
    if not isinstance(line, Line):
        return finding
    if finding.kind is CauseKind.STUCK:
        # A subject may truly stay as it is, and rows of one kind may share a value.
        is_of_a_subject = line.within is not None and line.within.grouping not in layout.groupings
        is_real = is_of_a_subject or (line.name is None and line.within is None and order.are_of_a_kind(rows))
    elif finding.kind is CauseKind.MISALIGNED:
        # Where the order means something, a whole column may lead or lag the others by design.
        is_real = len(rows) > (1 - _LEAST_TRAINING) * len(line.rows) and order.has_meaning
    else:
        is_named = finding.repair is not None and finding.repair.unit is not None
        is_large = finding.repair is not None and not 1 / _LARGE < abs(finding.repair.factor) < _LARGE
        is_sorted_so = line.name is None and order.explains(rows.min(), rows.max())
        return None if is_sorted_so and not (is_named and (is_large or finding.is_certain)) else finding
    return replace(finding, is_certain=False) if is_real else finding


def _stuck(layout: Layout, labels: np.ndarray) -> list[Finding]:
    """Also blanks the labels of stuck runs, and of runs of a code, which would pass for a shift."""
    runs = [
        (line, *run)
        for line in layout.lines
        if CauseKind.STUCK in line.kinds
        for run in long_runs(line, labels, layout.units)
    ]
    training = _without([rows for _, rows, _ in runs], labels)
    if not runs or training.sum() < FEWEST_ROWS / 2:
        return []
    fit = RidgeFit(layout.basis, labels, training, layout.subjects)
    expected = fit.held_out(layout.blocks)
    codes = [rows for _, rows, _ in runs if is_code(labels[rows[0]], fit.inliers)]
    judged = (
        stuck_finding(line, rows, surprise, labels, fit.inliers, expected)
        for line, rows, surprise in runs
        if not is_code(labels[rows[0]], fit.inliers)
    )
    found = _apart([finding for finding in judged if finding], len(labels))
    for rows in (*codes, *(finding.rows for finding in found)):
        labels[rows] = np.nan
    return found


class _Survey:
    """A model of the labels, with the sources and stretches whose residuals stand out."""

    def __init__(
        self, layout: Layout, labels: np.ndarray, training: np.ndarray, found: list[Finding]
    ) -> None:
        self.fit = RidgeFit(layout.basis, labels, training, layout.subjects)
        self.comparisons = {
            each: Comparison(each, labels, self.fit, layout.units) for each in layout.groupings
        }
        done = {(f.place.grouping, f.place.code) for f in found if isinstance(f.place, Level)}
        suspects = (
            level
            for each, compared in self.comparisons.items()
            for level in compared.suspects(is_panel=each is layout.panel)
        )
        self.levels = [level for level in suspects if (level.grouping, level.code) not in done]
        self.along = self.fit.held_out(layout.blocks)
        residuals = self.along.residuals(labels)
        lines = (line for line in layout.lines if CauseKind.UNIT in line.kinds)
        stretches = (each for line in lines for each in suspect_stretches(line, residuals))
        self.stretches: list[Stretch] = []
        for stretch in sorted(stretches, key=lambda stretch: -stretch.suspicion):
            if len(self.stretches) < _MOST_STRETCHES and not mostly_in(stretch.rows, self.stretches, 0.7):
                self.stretches.append(stretch)
        self.misaligned = _misaligned(layout, labels, self.along, self.along)

    def stretch_findings(self, labels: np.ndarray) -> list[Finding]:
        """Each stretch is judged without the plainer ones, beside which sound rows would look off."""
        found, labels = list(self.misaligned), labels.copy()
        for stretch in self.stretches:
            if np.isnan(labels[stretch.rows]).mean() < 0.5 and (
                finding := stretch_finding(stretch, labels, self.fit, self.along)
            ):
                found.append(finding)
                labels[finding.rows] = np.nan
        return found

    def suspect_rows(self) -> list[np.ndarray]:
        return [each.rows for kind in (self.levels, self.misaligned, self.stretches) for each in kind]


def _judged(layout: Layout, labels: np.ndarray, found: list[Finding]) -> tuple[list[Finding], bool]:
    """The findings, and whether they account for every suspect."""
    survey = _Survey(layout, labels, ~np.isnan(labels), found)
    moved = realigned(layout.basis, labels, survey.fit, layout.blocks) if layout.lines and not found else None
    if moved and (misaligned := _misaligned(layout, labels, moved, survey.along)):
        return misaligned, False
    for _ in range(2):
        training = _without(survey.suspect_rows(), labels)
        if (training != survey.fit.training).sum() <= 0.25 * (~training & ~np.isnan(labels)).sum():
            break
        survey = _Survey(layout, labels, training, found)
    by_level = (
        survey.comparisons[level.grouping].finding(level, is_panel=level.grouping is layout.panel)
        for level in survey.levels
    )
    sources = [finding for finding in by_level if finding]
    stretches = survey.stretch_findings(labels)
    # What a repair leaves over is no new cause.
    stretches = [each for each in stretches if not mostly_in(each.rows, _along_lines(found), 0.5)]
    findings = _better_told(sources, stretches, labels)
    is_explained = all(mostly_in(rows, findings, 0.7) for rows in survey.suspect_rows())
    return findings, is_explained and not survey.misaligned


def _misaligned(
    layout: Layout, labels: np.ndarray, expected: Expectation, in_place: Expectation
) -> list[Finding]:
    lines = (line for line in layout.lines if CauseKind.MISALIGNED in line.kinds)
    return [finding for line in lines if (finding := misaligned_finding(line, labels, expected, in_place))]


def _better_told(sources: list[Finding], stretches: list[Finding], labels: np.ndarray) -> list[Finding]:
    """Where a source and a stretch hold the same rows, the source is named, unless its rest is sound."""
    kept = []
    for stretch in stretches:
        if mostly_in(stretch.rows, sources, 0.85):
            beaten = [each for each in sources if _is_sound_beyond(each, stretch, labels)]
            if not beaten:
                continue
        else:
            beaten = [each for each in sources if mostly_in(each.rows, [stretch], 0.6)]
        sources = [each for each in sources if each not in beaten]
        kept.append(stretch)
    return sources + kept


def _is_sound_beyond(source: Finding, stretch: Finding, labels: np.ndarray) -> bool:
    rest = np.setdiff1d(source.rows[~np.isnan(labels[source.rows])], stretch.rows)
    if not mostly_in(stretch.rows, [source], 0.85) or len(rest) < 6:
        return False
    expected = source.expected[rest]
    if source.repair is None:
        return bool(np.quantile(np.abs(expected.residuals(labels[rest])), 0.68) < 1.3)
    return bool(source.repair.gains(labels[rest], expected).sum() < -8)


def _apart(findings: list[Finding], rows: int) -> list[Finding]:
    """The strongest findings that share no row, sources first. The others wait for the next round."""
    accepted, taken = [], np.zeros(rows, dtype=bool)
    for finding in sorted(findings, key=lambda finding: (isinstance(finding.place, Line), -finding.gain)):
        if not taken[finding.rows].any():
            accepted.append(finding)
            taken[finding.rows] = True
    return accepted


def _without(suspects: list[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """The labelled rows, less as many of the suspects as leave enough to learn from."""
    training = ~np.isnan(labels)
    least = max(_LEAST_TRAINING * training.sum(), FEWEST_ROWS / 2)
    for rows in suspects:
        if training.sum() - training[rows].sum() >= least:
            training[rows] = False
    return training


def _along_lines(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if isinstance(finding.place, Line)]


def mostly_in(rows: np.ndarray, others: Iterable[Finding | Stretch], share: float) -> bool:
    return bool(np.isin(rows, np.concatenate([rows[:0], *(each.rows for each in others)])).mean() >= share)
