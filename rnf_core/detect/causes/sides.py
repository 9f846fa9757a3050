"""Where the rows fall into just two parts in different units, which part is the wrong one?

The search blames the smaller. The last digits can overrule it, and so can time: units change, and then stay.
"""

from dataclasses import replace

import numpy as np

from rnf_core.detect.causes.finding import Finding, Level, Line
from rnf_core.detect.causes.layout import Layout
from rnf_core.detect.causes.repairs import TELLING_DIGITS, Repair, best_repair
from rnf_core.detect.causes.windows import FEWEST_ROWS
from rnf_core.models.ridge.fit import RidgeFit

_NEARLY_HALF = 0.4
_LEEWAY = 0.2  # in widths


def with_the_right_side(finding: Finding, layout: Layout, labels: np.ndarray) -> Finding:
    if finding.repair is None or finding.repair.unit is None or _has_telling_digits(finding.repair):
        return finding
    place, rows = _other_side(finding)
    own, theirs = (each[~np.isnan(labels[each])] for each in (finding.rows, rows))
    if min(len(own), len(theirs)) < FEWEST_ROWS / 2:
        return finding
    fit = RidgeFit(layout.basis, labels, np.isin(np.arange(len(labels)), own), layout.subjects)
    expected = fit.held_out(layout.blocks)
    repair = best_repair(labels[theirs], expected[theirs], fit.inliers, _LEEWAY)
    is_even = len(own) >= _NEARLY_HALF * (len(own) + len(theirs))
    if repair.unit is not None:
        other = replace(finding, kind=repair.kind, place=place, rows=rows, expected=expected, repair=repair)
        if _has_telling_digits(repair):
            return replace(other, is_certain=True)
        if is_even and isinstance(place, Line) and rows[-1] == place.rows[-1]:
            return other
    return replace(finding, is_certain=False) if is_even and isinstance(place, Level) else finding


def _has_telling_digits(repair: Repair) -> bool:
    """A power of ten leaves the same trace seen from either side."""
    return repair.unit is not None and not repair.unit.is_decimal and repair.digits >= TELLING_DIGITS


def _other_side(finding: Finding) -> tuple[Level | Line, np.ndarray]:
    """No rows, unless the rest is one source, or lies all before or all after."""
    place = finding.place
    if isinstance(place, Level):
        if len(place.grouping.levels) != 2:
            return place, finding.rows[:0]
        other = Level(place.grouping, 1 - place.code)
        return other, other.rows
    first, last = np.flatnonzero(np.isin(place.rows, finding.rows))[[0, -1]]
    if place.within is not None or (first > 0 and last < len(place.rows) - 1):
        return place, finding.rows[:0]
    return place, place.rows[:first] if first else place.rows[last + 1 :]
