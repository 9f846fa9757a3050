"""The choices about columns that a later version takes over."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.io.cells.numbers import read_numbers
from rnf_core.io.table import find_column
from rnf_core.schema.grades import word_key
from rnf_core.schema.label_types import CLASS
from rnf_core.schema.plan_edits import spelt_exactly
from rnf_core.schema.survey import Plan
from rnf_core.store.row_names import chosen_key
from rnf_core.store.saved import SavedAudit
from rnf_core.versions.sides import checked_key, shared_names

_ADDED_BY_CLEANING = ("weight", "removed")  # as features, they would give the earlier review away


def inherited_plan(
    previous: SavedAudit, cells: pd.DataFrame, given: Plan, key: str | None
) -> tuple[Plan, str | None]:
    """The earlier choices for the columns that are still there, under those given now; and the key."""
    before, names = (
        spelt_exactly(previous.run.inputs.plan, list(previous.cells)),
        shared_names(previous.cells, cells),
    )
    label, earlier_label = find_column(cells.columns, given.label), previous.origin.label
    if names.get(earlier_label, label) != label:
        raise InputError(
            f"{previous.name!r} audited {earlier_label!r}, so its decisions say nothing about {label!r}. "
            "Audit the same label, or leave the previous audit out."
        )

    def later(name: str | None) -> str | None:
        return None if name is None else names.get(find_column(previous.cells.columns, name))

    chosen = {find_column(cells.columns, name): role for name, role in given.roles.items()}
    roles = {new: role for name, role in before.roles.items() if (new := later(name))}
    ignored = [new for name in before.ignore if (new := later(name))]
    added = [name for name in _ADDED_BY_CLEANING if name in cells and name not in names.values()]
    ignored += [name for name in added if _runs_from_0_to_1(cells[name])]
    plan = Plan(
        label,
        tuple(dict.fromkeys([*(name for name in ignored if name not in chosen), *given.ignore])),
        given.group or later(before.group),
        roles | chosen,
        given.decimal or before.decimal,
        given.predictions or later(before.predictions),
        *_scale(previous, given),
        given.text_model or before.text_model,
    )
    key = key or later(chosen_key(previous))
    return plan, None if key is None else checked_key(cells, key, label)


def _scale(previous: SavedAudit, given: Plan) -> tuple[str | None, Sequence[str]]:
    """The label's kind and order. Decisions hold a word as its place, so the earlier order stays."""
    if previous.label_type.is_class and (previous.label_type.words or not (given.kind or given.order)):
        if given.order or given.kind not in (None, CLASS):
            raise InputError(
                f"{previous.name!r} audited classes. Keep that kind, or leave the previous audit out."
            )
        # Among two classes that are numbers, any other is still a stray.
        is_open = not previous.label_type.words and len(previous.label_type.values) == 2
        return previous.run.inputs.plan.kind if is_open else CLASS, previous.label_type.words
    if words := previous.label_type.words:
        if given.order and list(map(word_key, given.order)) != list(map(word_key, words)):
            raise InputError(
                f"{previous.name!r} has the grades {listed(words, len(words))}. "
                "Keep that order, or leave the previous audit out."
            )
        return None, words
    before = previous.run.inputs.plan
    return (given.kind, given.order) if given.kind or given.order else (before.kind, before.order)


def _runs_from_0_to_1(cells: pd.Series) -> bool:
    values = read_numbers(cells).values
    return bool(np.nanmin(values, initial=0) >= 0 and np.nanmax(values, initial=0) == 1)


def without_key(plan: Plan, key: str | None, image_column: str | None) -> Plan:
    """A key is no feature, unless the user says so."""
    if key is None or key == image_column or key in plan.roles or key in plan.ignore:
        return plan
    return replace(plan, ignore=(*plan.ignore, key))
