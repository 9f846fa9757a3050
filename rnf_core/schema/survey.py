"""What a table's columns hold, and the roles that they get once the user has had a say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.base.parallel import for_each_column
from rnf_core.io.cells.numbers import NumberColumn, read_numbers
from rnf_core.io.table import Table, find_column, find_columns
from rnf_core.schema.angles import is_angle
from rnf_core.schema.classes import chosen_classes, could_be_codes, look_unordered, proposed_classes
from rnf_core.schema.dates import date_order
from rnf_core.schema.grades import chosen_grades, holds_words, proposed_grades
from rnf_core.schema.label_copies import find_copy, renames_classes
from rnf_core.schema.label_types import (
    CLASS,
    GRADE,
    KINDS,
    LABEL_TYPES,
    NUMBER,
    recognised_type,
    type_of_label,
)
from rnf_core.schema.roles import (
    DATE_ORDERS,
    FEATURE_ROLES,
    MEASURED_ROLES,
    SETTABLE_ROLES,
    TIME,
    Column,
    Role,
    counts_rows,
    holds_vectors,
    infer_role,
)
from rnf_core.schema.study_design import propose
from rnf_core.schema.timeline import read_time

_CHOSEN = {
    Role.LABEL: "The values being audited",
    Role.GROUP: "Rows that share a value never predict each other",
    Role.IMAGE: "Names each row's picture",
    Role.PREDICTIONS: "Your own out-of-fold predictions",
}
_YOUR_CHOICE = "Your choice"
_COPY = "It copies the label, so it would repeat the label's errors and hide them"
_MOST_NAMED = 8


@dataclass(frozen=True)
class Plan:
    """The user's choices about columns. Names may be typed loosely, or be positions."""

    label: str
    ignore: Sequence[str] = ()
    group: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    decimal: str | None = None
    predictions: str | None = None
    kind: str | None = None  # of the label. None leaves it to be proposed
    order: Sequence[str] = ()  # its grades, lowest first; or the classes that come before the rest
    text_model: str | None = None


@dataclass(frozen=True)
class Survey:
    """What each column holds. The Data page shows it before anything is encoded."""

    columns: Sequence[Column]
    numbers: Mapping[str, NumberColumn]
    decimal: str
    notes: Sequence[str]
    cells: pd.DataFrame
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by column, as the file declares them


def survey_columns(table: Table, decimal: str | None = None) -> Survey:
    cells = table.cells
    vectors = {name for name in cells if holds_vectors(cells[name])}
    numbers = {name: read_numbers(cells[name], decimal) for name in cells if name not in vectors}
    marks = [column.decimal for column in numbers.values()]
    # In a comma-separated file, quoted decimal commas in one column say little about the others.
    commas_rule = marks.count(",") > marks.count(".") and table.reading.separator not in (",", None)
    if commas_rule and not decimal:
        for name in [name for name, column in numbers.items() if column.decimal is None]:
            numbers[name] = read_numbers(cells[name], fallback=",")

    def surveyed(name: str) -> Column:
        if name in vectors:
            return Column(name, Role.VECTOR, "Each cell is a list of numbers")
        return infer_role(name, cells[name], numbers[name])

    columns = for_each_column(surveyed, cells, len(cells))
    mark = decimal or ("," if commas_rule else ".")
    notes = []
    for name, column in numbers.items():
        if column.remark and column.unreadable.mean() < 0.5:
            notes.append(f"In {name!r}, {column.remark}.")
        if column.ambiguous and column.unreadable.mean() < 0.5:
            used = "comma" if (column.decimal or mark) == "," else "point"
            notes.append(
                f"{column.ambiguous!r} in {name!r} can be read two ways. A decimal {used} was assumed; "
                "if that is wrong, set the decimal mark (--decimal)."
            )
    return Survey(columns, numbers, mark, notes, cells, table.reading.orders)


def assign_roles(survey: Survey, plan: Plan, *, has_matrix: bool = False) -> list[Column]:
    """The surveyed roles, overruled by the user's choices; and proposals for what those leave open."""
    chosen = _choices([column.name for column in survey.columns], plan)
    typed = {each: role for name, role in plan.roles.items() for each in find_columns(survey.cells, name)}
    columns = [
        _with_type(_as_chosen(c, chosen.get(c.name)), c, survey, typed.get(c.name)) for c in survey.columns
    ]
    columns = [
        _with_kind(c, survey, plan, typed.get(c.name), columns) if c.role is Role.LABEL else c
        for c in columns
    ]
    survey = with_label_read(survey, columns, plan.decimal)
    columns = [_with_date_order(column, survey, typed.get(column.name)) for column in columns]
    counters = {
        c.name
        for c in survey.columns
        if c.role is Role.IGNORED and counts_rows(c.name, survey.numbers[c.name].values)
        if chosen.get(c.name, TIME) == TIME
    }
    if not has_matrix and not any(column.role in FEATURE_ROLES for column in columns):
        # With nothing else to go on, a counter is the position in a series.
        columns = [
            replace(c, role=Role.NUMBER, reason="The position in the series") if c.name in counters else c
            for c in columns
        ]
    return _with_proposals(survey, _without_copies(survey, columns, chosen, has_matrix), chosen)


def with_label_read(survey: Survey, columns: Sequence[Column], decimal: str | None) -> Survey:
    """With the label's cells read as its type reads them."""
    if (label_type := type_of_label(columns)) is NUMBER:
        return survey
    label = next(column.name for column in columns if column.role is Role.LABEL)
    mark = decimal or survey.numbers[label].decimal or survey.decimal
    return replace(survey, numbers={**survey.numbers, label: label_type.read(survey.cells[label], mark)})


def group_notes(survey: Survey, plan: Plan) -> list[str]:
    """A subject given as the group hides the very rows that could show its mistakes."""
    if plan.group is None:
        return []
    name = find_column(survey.cells, plan.group)
    ungrouped = assign_roles(survey, replace(plan, group=None))
    if not any(column.name == name and column.role is Role.SUBJECT for column in ungrouped):
        return []
    return [
        f"{name!r} is the group, so its rows are never compared with each other, but it looks like a subject "
        "that was measured more than once. If each label was measured afresh, give it the role subject "
        "(--role) in place of the group (--group). A group is for rows that would share one mistake, such "
        "as copies."
    ]


def date_notes(survey: Survey, columns: Sequence[Column], plan: Plan) -> list[str]:
    answered = [name for name, role in plan.roles.items() if role in DATE_ORDERS]
    settled = {each for name in answered for each in find_columns(survey.cells, name)}
    return [
        f"Is {ambiguous!r} in {column.name!r} {'day' if column.day_first else 'month'} first, as "
        f"assumed? If not, give the column the role {'month' if column.day_first else 'day'}-first (--role)."
        for column in columns
        if column.role is Role.DATE and column.name not in settled
        if (ambiguous := date_order(survey.cells[column.name])[1])
    ]


def code_notes(columns: Sequence[Column]) -> list[str]:
    found = [f"{column.listed_codes} in {column.name!r}" for column in columns if column.codes]
    more = f"; and others in {len(found) - _MOST_NAMED:,} more columns" if len(found) > _MOST_NAMED else ""
    return (
        [f"Taken as codes for unknown, and so as blank: {'; '.join(found[:_MOST_NAMED])}{more}."]
        if found
        else []
    )


def _choices(names: Sequence[str], plan: Plan) -> dict[str, str]:
    chosen = {each: role for name, role in plan.roles.items() for each in find_columns(names, name)}
    label = find_column(names, plan.label)
    for name, role in chosen.items():
        if role not in (
            *SETTABLE_ROLES,
            Role.IMAGE,
            Role.PREDICTIONS,
            *(LABEL_TYPES if name == label else ()),
        ):
            raise InputError(f"{role!r} is not a role. Choose one of {listed(SETTABLE_ROLES, 20)}.")
    chosen |= {name: Role.DATE for name, role in chosen.items() if role in DATE_ORDERS}
    chosen |= {each: Role.IGNORED for name in plan.ignore for each in find_columns(names, name)}
    if plan.group is not None:
        chosen[find_column(names, plan.group)] = Role.GROUP
    if plan.predictions is not None:
        chosen |= dict.fromkeys(find_columns(names, plan.predictions), Role.PREDICTIONS)
    if chosen.get(label) in (Role.GROUP, Role.PREDICTIONS, Role.IMAGE, Role.SOURCE, Role.SUBJECT, TIME):
        raise InputError(
            f"{label!r} cannot be both the label and the {chosen[label]}. Choose another column."
        )
    for role in (Role.SUBJECT, TIME):
        if len(given := [repr(name) for name in chosen if chosen[name] == role]) > 1:
            raise InputError(f"Only one column can be the {role}. Choose one of {listed(given)}.")
    return chosen | {label: Role.LABEL}


def _as_chosen(column: Column, choice: str | None) -> Column:
    if choice is None:
        return column
    if (choice == Role.VECTOR) != (column.role is Role.VECTOR) and choice not in (
        Role.IGNORED,
        Role.PREDICTIONS,
    ):
        holds = "holds lists" if column.role is Role.VECTOR else "does not hold lists of numbers"
        raise InputError(f"{column.name!r} {holds}, so it cannot be a {choice}. Choose another column.")
    if choice == TIME:
        return replace(column, is_time=True).because(_YOUR_CHOICE)
    role = Role(choice)
    return column if role is column.role else column.used_for(role, _CHOSEN.get(role, _YOUR_CHOICE))


def _with_type(column: Column, surveyed: Column, survey: Survey, choice: str | None) -> Column:
    """The label gets its type, and a feature may be an angle. `choice` is the role that the user gave."""
    if column.role is not Role.LABEL and (choice or column.role is not Role.NUMBER):
        return column
    name = column.name
    values = surveyed.without_codes(survey.numbers[name].values)
    if column.role is Role.LABEL:
        found = LABEL_TYPES.get(choice or "") or recognised_type(name, survey.cells[name], values)
        reason = ": ".join(filter(None, [column.reason, found.description]))
        return replace(column, label_type=found.name, reason=reason)
    is_direction = is_angle(name, values)
    return (
        column.used_for(Role.ANGLE, "A direction in degrees, so 359 is next to 1") if is_direction else column
    )


def _with_kind(
    label: Column, survey: Survey, plan: Plan, role: str | None, others: Sequence[Column]
) -> Column:
    """A label is proposed as a grade or a class only if nothing else was asked for or recognised."""
    if plan.kind not in (None, *KINDS):
        raise InputError(f"{plan.kind!r} is not a kind of label. Choose one of {listed(KINDS)}.")
    if plan.order and plan.kind == NUMBER.name:
        raise InputError("Only a grade has an order. Leave it out, or choose the kind grade (--kind).")
    name = label.name
    cells, read, declared = survey.cells[name], survey.numbers[name], survey.orders.get(name, ())
    are_several = sum(column.role is Role.PREDICTIONS for column in others) > 1  # as only classes have
    if plan.kind == CLASS or (are_several and not plan.kind and not plan.order):
        return with_values(label, CLASS, chosen_classes(name, cells, read, plan.order))
    if plan.kind == GRADE or plan.order:
        return with_values(label, GRADE, chosen_grades(name, cells, read.values, plan.order, declared))
    if plan.kind or role or label.label_type != NUMBER.name:
        return label
    grades = proposed_grades(name, cells, read.values, declared)
    is_ordered = bool(grades) and (
        declared or holds_words(cells, read.values) or getattr(cells.dtype, "ordered", False)
    )
    if not is_ordered and (classes := proposed_classes(name, cells, read)):
        return with_values(label, CLASS, classes)
    measured = [survey.numbers[c.name].values for c in others if c.role is Role.NUMBER]
    if (
        not is_ordered
        and measured
        and could_be_codes(read.values)
        and look_unordered(read.values, np.column_stack(measured))
    ):
        return with_values(label, CLASS, chosen_classes(name, cells, read))
    return with_values(label, GRADE, grades)


def with_values(label: Column, kind: str, values: Sequence[str]) -> Column:
    if not values:
        return label
    label = replace(label, label_type=kind, grades=values)
    return replace(label, reason=f"{_CHOSEN[Role.LABEL]}: {type_of_label([label]).description}")


def _with_date_order(column: Column, survey: Survey, choice: str | None) -> Column:
    if column.role is not Role.DATE:
        return column
    day_first = DATE_ORDERS[choice] if choice in DATE_ORDERS else date_order(survey.cells[column.name])[0]
    return replace(column, day_first=day_first)


def _without_copies(
    survey: Survey, columns: Sequence[Column], chosen: Mapping[str, str], has_matrix: bool
) -> Sequence[Column]:
    """A copy that differs on some rows still tells of those: `explain/disagreements.py` hears it."""
    labels = survey.numbers[next(c.name for c in columns if c.role is Role.LABEL)].values
    features = [column for column in columns if column.role in FEATURE_ROLES]
    if (label_type := type_of_label(columns)).is_class:
        classes = label_type.merged(labels)
        return [
            _as_copy(c)
            if c in features
            and c.name not in chosen
            and c.role in (Role.NUMBER, Role.CATEGORY)
            and renames_classes(classes, survey.cells[c.name])
            else c
            for c in columns
        ]
    copies = {
        c.name: copy
        for c in features
        if c.name not in chosen and c.role in (*MEASURED_ROLES, Role.CATEGORY)
        if (copy := find_copy(labels, c.without_codes(survey.numbers[c.name].values)))
    }
    if len(copies) == len(features) and not has_matrix:  # with nothing else to go on, such a one is used
        copies = {name: copy for name, copy in copies.items() if not copy.differs.any()}
    return [_as_copy(c) if c.name in copies else c for c in columns]


def _as_copy(column: Column) -> Column:
    return replace(column, role=Role.IGNORED, reason=_COPY, codes=(), copies_label=True)


def _with_proposals(survey: Survey, columns: Sequence[Column], chosen: Mapping[str, str]) -> list[Column]:
    numbers = {name: column.values for name, column in survey.numbers.items()}
    time = next((column for column in columns if column.is_time), None)
    if time and np.isnan(read_time(survey.cells, time, numbers)).all():
        raise InputError(f"{time.name!r} holds no dates or numbers, so it cannot be the time.")
    proposal = propose(
        survey.cells,
        [c for c in columns if chosen.get(c.name, Role.DATE) == Role.DATE and c.role is not Role.VECTOR],
        numbers,
        time=time,
        sources=[column.name for column in columns if column.role is Role.SOURCE],
    )
    named = {column.name: column for column in columns}
    for name, reason in proposal.sources.items():
        named[name] = named[name].used_for(Role.SOURCE, reason)
    if proposal.subject and Role.SUBJECT not in chosen.values():
        name, reason = proposal.subject
        named[name] = named[name].used_for(Role.SUBJECT, reason)
    if proposal.time and not time:
        name, reason = proposal.time
        named[name] = replace(named[name], is_time=True).because(reason)
    texts = [column for column in named.values() if column.role is Role.TEXT]
    # A text that recurs as a whole was rated several times.
    is_alone = len(texts) == 1 and not any(column.role is Role.SUBJECT for column in named.values())
    if is_alone and survey.cells[texts[0].name].dropna().duplicated(keep=False).mean() > 0.8:
        named[texts[0].name] = replace(texts[0], names_items=True)
    return list(named.values())
