"""Whether sources and time were examined, and with what result."""

from collections.abc import Sequence

import numpy as np

from rnf_core.base.checks import Check
from rnf_core.base.errors import listed
from rnf_core.detect.causes import windows
from rnf_core.detect.causes.cause import Cause, CauseKind
from rnf_core.detect.causes.finding import FEWEST_OF_A_LEVEL
from rnf_core.detect.causes.layout import Layout
from rnf_core.features.dataset import Dataset

SOURCES, TIME = "Sources", "Time and order"


def cause_checks(dataset: Dataset, layout: Layout | None, causes: Sequence[Cause]) -> list[Check]:
    if layout is None:
        why = (
            "the label wraps round"
            if dataset.label_type.period
            else f"under {windows.FEWEST_ROWS} labels are usable"
        )
        return [
            Check(SOURCES, "not run", f"No sources were compared, as {why}."),
            Check(TIME, "not run", f"No periods were compared, as {why}."),
        ]
    return with_warnings([_sources(dataset, layout), _time(dataset, layout)], causes)


def with_warnings(checks: Sequence[Check], causes: Sequence[Cause]) -> list[Check]:
    """The checks of sources and of time, each replaced by a warning if it found a cause."""
    return [
        _warning(check.name, own) if (own := _found_by(check.name, causes)) else check for check in checks
    ]


def _found_by(check: str, causes: Sequence[Cause]) -> list[Cause]:
    return [c for c in causes if c.is_stretch == (check == TIME) and c.kind is not CauseKind.SPELLING]


def checks_after_decisions(
    checks: Sequence[Check], waiting: Sequence[Cause], settled: Sequence[Cause]
) -> list[Check]:
    """A check warns only of the causes that still wait for a decision."""
    revised = {}
    for name in (SOURCES, TIME):
        left, done = _found_by(name, waiting), _found_by(name, settled)
        if done and left:
            revised[name] = _warning(name, left)
        elif done:
            revised[name] = Check(name, "pass", f"What stood out has been decided: {_named(done)}.")
    return [revised.get(check.name, check) for check in checks]


def _warning(name: str, causes: Sequence[Cause]) -> Check:
    share = "may share" if any(cause.is_question for cause in causes) else "share"
    return Check(name, "warning", f"Many labels {share} one mistake: {_named(causes)}.")


def _named(causes: Sequence[Cause]) -> str:
    return listed(f"{_in_a_sentence(cause.subject)} ({cause.kind})" for cause in causes)


def _in_a_sentence(subject: str) -> str:
    return subject[0].lower() + subject[1:] if subject[1:2].islower() else subject


def _sources(dataset: Dataset, layout: Layout) -> Check:
    compared, few = [], 0
    for grouping in layout.groupings:
        sizes = np.bincount(grouping.codes[(grouping.codes >= 0) & ~np.isnan(dataset.labels)])
        if (enough := int((sizes >= FEWEST_OF_A_LEVEL).sum())) >= 2:
            compared.append(f"{enough:,} values of {grouping.name!r}")
            few += int((sizes > 0).sum()) - enough
    if compared:
        rest = f" {few:,} more had under {FEWEST_OF_A_LEVEL} labels, too few to compare." if few else ""
        return Check(SOURCES, "pass", f"{listed(compared)} were compared, and no mistake stands out.{rest}")
    if layout.groupings:
        return Check(SOURCES, "not run", f"No two sources have {FEWEST_OF_A_LEVEL} labels each to compare.")
    return Check(
        SOURCES,
        "not run",
        "No column says who or what produced the labels. If one does, give it the role source.",
    )


def _time(dataset: Dataset, layout: Layout) -> Check:
    line = next((line for line in layout.lines if CauseKind.UNIT in line.kinds and line.within is None), None)
    if line is None:
        why = (
            "Too few labels have a time."
            if dataset.time_name
            else "There is no time column, and the file is sorted by the label."
        )
        return Check(TIME, "not run", why)
    along = "the file's order, as there is no time column" if line.name is None else repr(line.name)
    kinds = (
        "in other units, shifted, drifting or stuck"
        if CauseKind.DRIFT in line.kinds
        else "in other units or stuck"
    )
    return Check(TIME, "pass", f"Along {along}, no stretch stands out as {kinds}.")
