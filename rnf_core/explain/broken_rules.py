"""The rules that a table keeps, in words, and the rows that break them, each with its correction."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from rnf_core.base.checks import Check
from rnf_core.base.labels import precision, round_to
from rnf_core.base.mentions import mentioned
from rnf_core.base.wording import counted, shown
from rnf_core.detect.calibrated.label_scale import starting_scale
from rnf_core.detect.calibrated.residuals import student
from rnf_core.detect.contract import LIKELY
from rnf_core.detect.rules.formulas import Formula, find_formula
from rnf_core.detect.rules.growth import Growth, find_growth
from rnf_core.explain.digits import is_one_slip_from
from rnf_core.explain.flagging import Flag, with_flags
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.typos import ErrorKind
from rnf_core.features.dataset import Dataset
from rnf_core.models.forest import foreseen
from rnf_core.models.joint import JointNormal
from rnf_core.schema.roles import Role

_RULES = "Rules"
_SAMPLE_ROWS, _MOST_EXPLAINED = 3_000, 5_000
# The probability that a value out of order is wrong. It is in doubt beside a rival, or among small falls.
_FALL, _DOUBTFUL_FALL = 0.9, 0.5
_TYPOS_OF_A_VALUE = 50  # about so many values lie one slip from another
_LABEL_FIRST = 3  # the label is audited because it is the likeliest cell to be wrong

Flags = Iterator[tuple[int, float, Flag]]  # each with its row and the size of its break


def with_rules(ranking: Ranking, dataset: Dataset, trusted: np.ndarray | None) -> Ranking:
    """Rows that break a rule lead the ranking, the largest break first."""
    if dataset.label_type.period is not None:
        return ranking
    labels, label, numbers = dataset.labels, dataset.label_name, dataset.numbers
    said, found = [], list[tuple[int, float, Flag]]()
    if formula := kept_formula(dataset):
        said.append(_verdict(formula.in_words(label), formula.breaks(labels, numbers).sum()))
        found += formula_flags(formula, dataset, dataset)
        ranking = _as_the_formula_has_it(ranking, formula, dataset)
    parts = formula.weights if formula and not formula.is_product else {}
    if dataset.time is not None and (growth := find_growth(labels, dataset.time, dataset.subjects)):
        falls = list(_fall_flags(growth, label, 1, dataset))
        rising = {name: find_growth(numbers[name], dataset.time, dataset.subjects) for name in parts}
        for name, own in rising.items():
            falls += _fall_flags(own, name, parts[name], dataset) if own else []
        also = f", and nor do {counted(sum(map(bool, rising.values())), 'of its parts', 'of its parts')}"
        rule = _growth_in_words(growth, label, dataset) + also * any(rising.values())
        said.append(_verdict(rule, len({row for row, *_ in falls})))
        found += falls
    if not said:
        return ranking
    flags: dict[int, Flag] = {}
    # Of a row's flags, one that mends both a part and its total says most.
    for row, _, flag in sorted(found, key=lambda each: not (each[2].cells and each[2].probability >= LIKELY)):
        if not (trusted is not None and trusted[row]) and not np.isnan(ranking.rows.at[row, "score"]):
            flags.setdefault(row, flag)
    sizes = {row: size for row, size, _ in sorted(found, key=lambda each: each[1])}
    ordered = sorted(flags, key=sizes.__getitem__, reverse=True)
    leading = {
        row: flags[row] for row in ordered if flags[row].is_certain and flags[row].probability >= LIKELY
    }
    ranking = with_flags(ranking, {row: flags[row] for row in ordered if row not in leading})
    ranking = with_flags(ranking, leading, lead=True)
    return replace(
        ranking, checks=[*ranking.checks, Check(_RULES, "warning" if flags else "pass", " ".join(said))]
    )


def kept_formula(dataset: Dataset) -> Formula | None:
    """None too if the features tell which rows differ: those have their own formula, as with a discount."""
    numbers = {c.name: dataset.numbers[c.name] for c in dataset.columns if c.role is Role.NUMBER}
    if dataset.label_type.period is not None or (formula := find_formula(dataset.labels, numbers)) is None:
        return None
    broken, values = formula.breaks(dataset.labels, numbers), dataset.features.values
    return None if foreseen(broken, values, np.arange(len(broken))).any() else formula


def _as_the_formula_has_it(ranking: Ranking, formula: Formula, dataset: Dataset) -> Ranking:
    """A model's guess is no better than a formula. Only a suspect keeps it, since a part may be wrong too."""
    labels, table = dataset.labels, ranking.rows.copy()
    keeps = ~formula.breaks(labels, dataset.numbers) & ~np.isnan(labels + formula(dataset.numbers))
    keeps &= ranking.ranks > ranking.suspects
    table.loc[keeps, "suggested"] = labels[keeps]
    table["low"], table["high"] = (
        np.minimum(table["low"], table["suggested"]),
        np.maximum(table["high"], table["suggested"]),
    )
    return replace(ranking, rows=table)


def _verdict(rule: str, breaks: int) -> str:
    return f"{rule}, but {counted(int(breaks), 'row breaks', 'rows break')} that." if breaks else f"{rule}."


def _growth_in_words(growth: Growth, name: str, dataset: Dataset) -> str:
    slack = f" by more than {shown(float(f'{growth.slack:.2g}'))}" if growth.slack else ""
    within = f", within one {dataset.subject_name}" if dataset.subject_name else ""
    return f"{name} never falls{slack} as {dataset.time_name} goes on{within}"


def _fall_flags(growth: Growth, name: str, weight: float, dataset: Dataset) -> Flags:
    """Of the label, or of a column that is added into it with this weight."""
    is_label, labels = name == dataset.label_name, dataset.labels
    values, step = labels if is_label else dataset.numbers[name], precision(labels[~np.isnan(labels)])
    for row, other, mended, is_either in growth.falls:
        chance = _DOUBTFUL_FALL if growth.slack or is_either else _FALL
        gap = weight * (mended - values[row])
        suggested = float(round_to(np.array(labels[row] + gap), step))
        remark = (
            f"{_growth_in_words(growth, name, dataset)}, but its {shown(values[row])} here is "
            f"{'below' if mended > values[row] else 'above'} the {shown(values[other])} "
            f"{'before' if mended > values[row] else 'after'} it, in {mentioned([other])}. "
            f"About {shown(mended)} would keep the order"
        )
        remark += "." if is_label else f", and make {dataset.label_name} {shown(suggested)}."
        yield (
            row,
            abs(gap),
            Flag(
                chance,
                suggested,
                ErrorKind.BROKEN_RULE,
                remark,
                not growth.slack,
                {} if is_label else {name: mended},
            ),
        )


def formula_flags(formula: Formula, dataset: Dataset, reference: Dataset) -> Flags:
    """For the dataset's rows that break it. The `reference` shows what each column usually holds."""
    labels, label, names = dataset.labels, dataset.label_name, list(formula.weights)
    if not (rows := np.flatnonzero(formula.breaks(labels, dataset.numbers))[:_MOST_EXPLAINED]).size:
        return
    is_judged = ~np.isnan(reference.labels + formula(reference.numbers))
    sample = np.flatnonzero(is_judged & ~formula.breaks(reference.labels, reference.numbers))
    sample = sample[:: 1 + len(sample) // _SAMPLE_ROWS]
    own, usual = (
        {label: each.labels[part]} | {name: each.numbers[name][part] for name in names}
        for each, part in ((dataset, rows), (reference, sample))
    )
    steps = {name: precision(values) for name, values in usual.items()}
    mends = {label: formula(own)} | {name: formula.solved_for(name, own[label], own) for name in names}
    mends = {name: round_to(values, steps[name]) for name, values in mends.items()}
    odds = _blame(own, mends, usual, steps)
    for name in names:  # a mend that is rounded like its column must still mend the row
        odds[name] = np.where(
            formula.breaks(own[label], own | {name: mends[name]}) | ~np.isfinite(mends[name]), 0, odds[name]
        )
    odds[label] *= _LABEL_FIRST
    shares = np.array(list(odds.values())) / sum(odds.values())
    rule = f"{formula.in_words(label)} in the other rows, but here that gives"
    for at, row in enumerate(rows.tolist()):
        implied, name = mends[label][at], list(odds)[int(shares[:, at].argmax())]
        remark, size = f"{rule} {shown(implied)}, not {shown(labels[row])}.", abs(implied - labels[row])
        if name == label or shares[0, at] >= LIKELY:
            yield row, size, Flag(max(shares[0, at], LIKELY), implied, ErrorKind.BROKEN_RULE, remark, True)
        else:
            remark += (
                f" The likeliest mistake is in {name!r}: {shown(mends[name][at])} for {shown(own[name][at])}."
            )
            yield (
                row,
                size,
                Flag(
                    shares[0, at],
                    labels[row],
                    ErrorKind.BROKEN_RULE,
                    remark,
                    True,
                    {name: float(mends[name][at])},
                ),
            )


def _blame(
    cells: Mapping[str, np.ndarray],
    mends: Mapping[str, np.ndarray],
    usual: Mapping[str, np.ndarray],
    steps: Mapping[str, float],
) -> dict[str, np.ndarray]:
    """For each column, label first, the odds that its cell is the wrong one: how usual the parts are once it
    is corrected, and how easily the right value becomes the one that was written."""
    label, *names = cells
    scales = {name: starting_scale(values, 0) for name, values in usual.items()}
    joint = JointNormal(
        np.column_stack([scales[name].forward(usual[name]) for name in names] * (1 + (len(names) == 1)))
    )
    filled = np.column_stack([scales[name].forward(cells[name]) for name in names] * (1 + (len(names) == 1)))
    odds = {}
    for name, scale in scales.items():
        written, right = (
            scale.forward(cells[name]),
            scale.forward(np.nan_to_num(mends[name], posinf=0, neginf=0)),
        )
        as_a_stray = student(written - right, 1) * scale.slope(cells[name])
        as_a_slip = is_one_slip_from(cells[name], mends[name], steps[name]) / (
            _TYPOS_OF_A_VALUE * (steps[name] or 1)
        )
        odds[name] = as_a_stray + as_a_slip + 1e-300
        if name != label and len(names) > 1:
            mean, variance = joint.given_the_rest(filled, [names.index(name)])
            densities = [
                student((each - mean[:, 0]) / np.sqrt(variance[0, 0]), 4) * scale.slope(values)
                for each, values in ((right, np.nan_to_num(mends[name])), (written, cells[name]))
            ]
            odds[name] *= densities[0] / (densities[1] + 1e-300)
    return odds
