"""A finding as an id and a sentence."""

import re
import zlib
from collections.abc import Collection

import numpy as np

from rnf_core.base.errors import listed
from rnf_core.base.wording import shown
from rnf_core.detect.causes.cause import STRETCH_ID, CauseKind
from rnf_core.detect.causes.finding import Finding, Level, Line
from rnf_core.detect.causes.units import Unit
from rnf_core.features.dataset import Dataset

_LONGEST_NAME = 40
_ASK = "Is that real?"


def place_id(kind: str, place: Level | Line, rows: np.ndarray, known: Collection[str]) -> str:
    """A stretch's ends may move when labels are corrected, so it takes a `known` id that nearly fits."""
    level = place if isinstance(place, Level) else place.within
    parts = [
        kind,
        *([] if level is None else [slug(f"{level.grouping.name} {level.grouping.levels[level.code]}")]),
    ]
    if isinstance(place, Level):
        return "-".join(parts)
    stem, first, last = "-".join([*parts, "rows"]), int(rows.min()), int(rows.max())
    for match in filter(None, map(STRETCH_ID.fullmatch, sorted(known))):
        start, stop = int(match[2]), int(match[3])
        if match[1] == stem and min(last, stop) - max(first, start) >= 0.7 * max(last - first, stop - start):
            return match[0]
    return f"{stem}-{first}-{last}"


def opening(place: Level | Line, rows: np.ndarray, dataset: Dataset) -> str:
    """Such as "Site C" or "Day 2024-03-01 to 2024-05-09"."""
    who = _subject(place, rows, dataset)
    return who[0].upper() + who[1:]


def _subject(place: Level | Line, rows: np.ndarray, dataset: Dataset) -> str:
    if isinstance(place, Level):
        return _level_name(place)
    if place.name is None:
        span = f"the stretch from row {rows.min()} to {rows.max()}"
    else:
        first, last = (_short(dataset.cells[place.name].iloc[row]) for row in rows[[0, -1]])
        first, last = (re.sub(r"[ T]00:00(:00)?$", "", each) for each in (first, last))
        span = f"{_short(place.name)} {first}" + (f" to {last}" if last != first else "")
    return span if place.within is None else f"{_level_name(place.within)}, {span}"


def message(finding: Finding, dataset: Dataset, rows: int) -> str:
    sizes = [f"{_short(name)!r} looks {_too_far(factor)}" for name, factor in finding.companions.items()]
    others = f" In the same rows, {listed(sizes)}." if sizes else ""
    symptom = f"{opening(finding.place, finding.rows, dataset)}, {rows:,} rows, {_symptom(finding, dataset)}."
    return f"{symptom}{others} {_proposal(finding)}"


def reason(finding: Finding, dataset: Dataset) -> str:
    """What one of its rows is told."""
    return f"{opening(finding.place, finding.rows, dataset)} {_symptom(finding, dataset)}."


def _symptom(finding: Finding, dataset: Dataset) -> str:
    repair = finding.repair
    if finding.kind is CauseKind.STUCK:
        return f"stays at {dataset.label_type.show(dataset.labels[finding.rows[-1]])}"
    if finding.sources:
        label = dataset.label_name
        holder = finding.sources.get(label)
        home = next(name for name in finding.sources if name != label)
        if holder is None:
            return f"has the very values of {_short(home)!r} as its labels"
        if holder == home:
            return f"looks as if {_short(label)!r} and {_short(home)!r} were swapped"
        return f"looks shifted: its labels belong in {_short(home)!r}, and its own are in {_short(holder)!r}"
    if finding.donors is not None:
        moves = (finding.donors - finding.rows)[finding.donors >= 0]
        move = int(np.median(moves))
        if (moves != move).any():
            return "has each label on a neighbouring row in time"
        return f"has each label {abs(move)} row{'s' * (abs(move) > 1)} too far {'down' if move > 0 else 'up'}"
    if repair is None:
        return "strays much further from what similar rows say than the others do"
    if finding.kind is CauseKind.DRIFT:
        return f"drifts away from similar rows, until it is {_higher(float(np.ravel(repair.shift)[-1]), 2)}"
    if finding.kind is CauseKind.REVERSED:
        if dataset.label_type.words:
            return "runs backwards"
        pivot = float(repair.shift)
        return f"runs backwards ({shown(pivot)} minus the right value)" if pivot else "has the wrong sign"
    if repair.is_rough:
        return f"looks roughly {_too_far(repair.factor)}, as in another unit"
    if repair.unit is not None and (finding.is_certain or repair.shift or repair.unit.is_decimal):
        return f"looks {_conversion(repair.unit)}"
    is_timed = isinstance(finding.place, Line) and finding.place.name
    elsewhere = "similar rows at other times" if is_timed else "similar rows elsewhere"
    if repair.factor == 1:
        return f"runs {_higher(float(repair.shift), 3)} than {elsewhere}"
    if repair.unit is None and 0.5 < repair.factor < 2:
        return (
            f"runs {abs(repair.factor - 1):.0%} {'higher' if repair.factor > 1 else 'lower'} than {elsewhere}"
        )
    likeness = "" if repair.unit is None else f", {_conversion(repair.unit)}"
    return f"is about {_figures(repair.factor, 2)} times as large as {elsewhere}{likeness}"


def _conversion(unit: Unit) -> str:
    if unit.shift:
        return f"like {unit.name}"
    if unit.is_decimal:
        return _too_far(unit.factor)
    size = _figures(max(unit.factor, 1 / unit.factor), 4)
    return f"like {unit.name} ({'×' if unit.factor > 1 else '÷'} {size})"


def _too_far(factor: float) -> str:
    return f"{_figures(max(factor, 1 / factor), 1)} times too {'large' if factor > 1 else 'small'}"


def _proposal(finding: Finding) -> str:
    if not finding.is_certain:
        return _ASK
    if finding.repair is not None and finding.repair.unit is not None:
        return "Review them, or remove them?" if finding.repair.is_rough else "Convert them?"
    return {
        CauseKind.UNIT: "Convert them?",
        CauseKind.OFFSET: "Take that off?",
        CauseKind.DRIFT: "Take that off?",
        CauseKind.SCATTER: "Review them again, or remove them?",
        CauseKind.REVERSED: "Mirror them?",
        CauseKind.STUCK: "Remove them?",
        CauseKind.MISALIGNED: "Move them back?",
        CauseKind.COLUMNS: "Move them back?" if len(finding.sources) > 1 else "Review them, or remove them?",
    }[finding.kind]


def _higher(shift: float, digits: int) -> str:
    return f"{_figures(abs(shift), digits)} {'higher' if shift > 0 else 'lower'}"


def _figures(value: float, digits: int) -> str:
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.0f}" if 1_000 <= rounded < 1e15 else shown(rounded)


def _level_name(level: Level) -> str:
    column, name = _short(level.grouping.name), _short(level.grouping.levels[level.code])
    return name if name.casefold().startswith(column.casefold()) else f"{column} {name}"


def _short(text: object) -> str:
    line = " ".join(str(text).split())
    return line if len(line) <= _LONGEST_NAME else f"{line[: _LONGEST_NAME - 1]}…"


def slug(name: str) -> str:
    """With a checksum wherever two names could otherwise read the same."""
    name = name.casefold()
    plain = re.sub(r"\W+", "-", name)[:_LONGEST_NAME].strip("-")
    return plain if plain == name.replace(" ", "-") else f"{plain}-{zlib.crc32(name.encode()) % 16**4:04x}"
