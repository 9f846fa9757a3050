"""Choosing what each column is for. Every control edits one plan, so each shows what the others did."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import streamlit as st

from pages.widgets.fields import showing, starting_at
from pages.widgets.text import literal, message
from rnf_core.base.errors import InputError, listed
from rnf_core.base.wording import counted
from rnf_core.features.inputs import Inputs
from rnf_core.features.texts.presets import BEST, CLASSICAL, QUICK
from rnf_core.io.cells.numbers import NumberColumn
from rnf_core.io.source import Source
from rnf_core.io.table import folded
from rnf_core.schema.classes import could_be_classes, could_be_codes
from rnf_core.schema.column_titles import column_title
from rnf_core.schema.grades import MOST_GRADES, could_be_grades, is_whole_order, proposed_grades, spellings
from rnf_core.schema.label_types import CLASS, GRADE, KINDS, NUMBER, recognised_type, type_of_label
from rnf_core.schema.plan_edits import applicable, chosen_roles, with_role
from rnf_core.schema.roles import MEASURED_ROLES, SETTABLE_ROLES, TIME, Column, Role
from rnf_core.schema.survey import Plan, Survey, assign_roles, date_notes, group_notes

_USUAL_LABELS = (
    "target",
    "label",
    "labels",
    "class",
    "age",
    "price",
    "rating",
    "y",
)  # a y may be a coordinate
_SET_ELSEWHERE = (Role.LABEL, Role.GROUP, Role.IMAGE, Role.PREDICTIONS)
_FIELDS = {
    Role.IGNORED: ("Columns to ignore", "Ignore what was computed from the label: it repeats its errors."),
    Role.SOURCE: ("Sources", "Who or what gave the label: a site, a rater, a device. They are compared."),
    Role.SUBJECT: ("Subject", "A person or item measured more than once. Its values are compared."),
    TIME: ("Time", "When each label was measured. It shows drifts and stuck stretches."),
    Role.GROUP: ("Group", "For copies that would share one mistake. They never predict each other."),
    Role.PREDICTIONS: ("Your own predictions", "Made out of fold. They replace the built-in models."),
}
_KIND_TITLES = {NUMBER.name: "Numbers", GRADE: "Grades, in an order", CLASS: "Classes, with no order"}
_TEXT_MODELS = {
    BEST: "One download of 90 MB, or 480 MB for other languages",
    QUICK: "A smaller download for English, of 23 MB",
    CLASSICAL: "Words and letters only, with no download",
}
_MAIN_WIDTHS = {Role.IGNORED: 3, Role.SOURCE: 3, Role.SUBJECT: 2, TIME: 2, Role.GROUP: 2}
_FOR_SEVERAL = (Role.IGNORED, Role.SOURCE)
_LONGEST_UNSCROLLED, _REASON_WIDTH = 40, 600


@dataclass(frozen=True)
class Surveyed:
    """A table to choose for. `stamp` is different for any other table."""

    source: Source
    survey: Survey
    has_matrix: bool
    stamp: str
    notes: Sequence[str] = ()

    def numeric(self) -> list[str]:
        """The columns that can be a label as they are."""
        numbers, image = self.survey.numbers, self.source.image_column
        return [
            name
            for name, column in numbers.items()
            if name != image
            if not np.isnan(column.values).all()
            or recognised_type(name, self.survey.cells[name], column.values) is not NUMBER
            or name in self._graded
        ]

    @cached_property
    def labels(self) -> list[str]:
        """Those, and the columns whose words are classes, in the file's order."""
        usable = {*self.numeric(), *self._worded}
        return [name for name in self.survey.cells if name in usable]

    @cached_property
    def _worded(self) -> list[str]:
        return [
            c.name
            for c in self.survey.columns
            if c.role in (Role.CATEGORY, Role.TEXT) and c.name != self.source.image_column
            if could_be_classes(self.survey.cells[c.name])
        ]

    @cached_property
    def _graded(self) -> list[str]:
        survey = self.survey
        return [
            name
            for name in self._worded
            if proposed_grades(
                name, survey.cells[name], survey.numbers[name].values, survey.orders.get(name, ())
            )
        ]

    def likely_label(self, audited: Sequence[str] = ()) -> str:
        """`audited` are the labels of saved audits that have these columns, newest first."""
        if not (labels := self.labels):
            raise InputError(
                "No column holds numbers or classes, so there is no label to audit. Check the separator."
            )
        by_name, last = {folded(name): name for name in labels}, self.survey.columns[-1].name
        numeric = self.numeric()
        proper = [c.name for c in self.survey.columns if c.role is Role.NUMBER and c.name in numeric]
        worded = [name for name in numeric if np.isnan(self.survey.numbers[name].values).all()]
        proper += [name for name in worded if not proper or name not in self._worded or name == last]
        usual = [by_name[name] for name in (*map(folded, audited), *_USUAL_LABELS) if name in by_name]
        # One column of words after columns that are all numbers is how a table of classes is laid out.
        closing = [last] * (self._worded == [last] and len(proper) > 1)
        likely = [self.source.likely_label, *usual, *closing, (proper or numeric or labels)[-1]]
        return next(name for name in likely if name in labels)


class ColumnForm:
    """`choices` is all that the user chose, also for other sheets; `plan` is what applies to this table.

    The choices start from `start`, and are then held in the session under `key`. `label` is one that was
    picked outside the form. While the user has picked none, the plan's is a guess, helped by `audited`.
    """

    def __init__(
        self, table: Surveyed, start: Plan, key: str, *, label: str | None = None, audited: Sequence[str] = ()
    ) -> None:
        self._table, self._key = table, key
        wanted = st.session_state.setdefault(key, start)
        wanted, refusal = replace(wanted, label=label or wanted.label), None
        # A choice that cannot be met is taken back, since an error alone would leave no way to change it.
        for choices in (wanted, st.session_state.get(f"{key} met", wanted), bare := Plan(wanted.label)):
            label = choices.label if choices.label in table.labels else table.likely_label(audited)
            own = choices if label == choices.label else replace(choices, kind=None, order=())
            self.plan: Plan = applicable(replace(own, label=label), list(table.survey.cells))
            try:
                self._columns, self._notes = _resolved(table.stamp, repr(self.plan), table, self.plan)
                break
            except InputError as error:
                if choices is bare:
                    raise
                refusal = refusal or error
        self.choices: Plan = choices
        self._refusal = refusal
        st.session_state[key] = st.session_state[f"{key} met"] = choices

    def choose_label(self) -> None:
        key = showing(f"{self._key} label", self.plan.label)
        st.selectbox(
            "Label to audit",
            self._table.labels,
            format_func=self._title,
            key=key,
            on_change=lambda: self._keep(
                replace(self._held(), label=st.session_state[key], kind=None, order=())
            ),
        )

    def mention_guess(self) -> None:
        if self.choices.label != self.plan.label and len(self._table.labels) > 1:
            label = literal(repr(self._title(self.plan.label)))
            st.markdown(
                f":orange-badge[:material/help: A guess] Is {label} the column whose mistakes you want "
                "to find? If not, choose another label."
            )

    def choose_order(self) -> None:
        """Only for a label in words. While the order lacks a word, the one that is proposed holds."""
        label, survey = self._label(), self._table.survey
        if not np.isnan(survey.numbers[label.name].values).all() or label.label_type not in KINDS:
            return
        if label.label_type == CLASS and not st.session_state.get(self._ordering(label)):
            return
        grades = list(label.grades) if label.label_type == GRADE else []
        key = starting_at(f"{self._key} order {self._table.stamp} {label.name}", grades)
        words = list(dict.fromkeys([*grades, *spellings(survey.cells[label.name]).values()]))

        def change() -> None:
            is_whole = is_whole_order(survey.cells[label.name], st.session_state[key])
            self._keep(
                replace(
                    self._held(), label=label.name, kind=None, order=tuple(st.session_state[key]) * is_whole
                )
            )

        order = st.multiselect(
            "Its grades, lowest first", words, key=key, on_change=change, placeholder="Pick each in turn"
        )
        if not grades:
            st.caption("Until every grade is picked, they count as classes.")
        elif grades != order:
            st.caption(
                literal(
                    f"Until every grade is picked, the order is {listed(label.grades, len(label.grades))}."
                )
            )

    def _title(self, name: str) -> str:
        return column_title(name, self._table.source.table.reading)

    def choose_main_roles(self) -> None:
        for place, role in zip(st.columns(list(_MAIN_WIDTHS.values())), _MAIN_WIDTHS, strict=True):
            with place:
                self._choose(role)
        with st.container():
            self._show_remarks()

    def _choose(self, role: str) -> None:
        """The columns that have this role, chosen or proposed."""
        roles = (
            chosen_roles(self.plan) if role == Role.IGNORED else {c.name: c.used_as for c in self._columns}
        )
        held = [name for name in roles if roles[name] == role]
        names = [c.name for c in self._columns if c.role not in (Role.LABEL, Role.IMAGE)]
        key, (title, hint) = f"{self._key} {role}", _FIELDS[role]

        def change() -> None:
            value = st.session_state[key]
            wanted = value if role in _FOR_SEVERAL else [value] * (value is not None)
            self._give((name, self._without(name, role)) for name in held if name not in wanted)
            self._give((name, role) for name in wanted if name not in held)

        if role in _FOR_SEVERAL:
            st.multiselect(
                title, names, key=showing(key, held), help=hint, on_change=change, placeholder="None"
            )
        else:
            # A date is the time until another column is, so there its field cannot be emptied.
            is_needed = role == TIME and any(c.is_time and c.role is Role.DATE for c in self._columns)
            key = showing(key, next(iter(held), None))
            st.selectbox(
                title,
                names,
                0 if is_needed else None,
                key=key,
                help=hint,
                on_change=change,
                placeholder="None",
            )

    def _show_remarks(self) -> None:
        if self._refusal:
            st.error(f"That choice was taken back. {message(self._refusal)}", icon=":material/error:")
        for note in self._notes:
            st.warning(message(note), icon=":material/warning:")
        label_type = type_of_label(self._columns)
        what = "classes" if label_type.is_class else "grades" if label_type.words else "numbers"
        if strays := self._strays(self._label()):
            st.info(message(f"Labels that are not {what}, and so are not scored: {strays}"))
        if blanks := int(self._read(self._label()).blank.sum()):
            st.info(f"{counted(blanks, 'row has', 'rows have')} a blank label, and will not be scored.")

    def choose_roles(self) -> None:
        columns = [column for column in self._columns if column.role not in _SET_ELSEWHERE]
        table = pd.DataFrame(
            [(self._title(c.name), c.used_as, c.reason, self._strays(c)) for c in columns],
            columns=["Column", "Used as", "Why", "Cells that are not numbers"],
        )
        # The editor lays its edits over the table. A new key clears them once they are in the plan.
        key = f"{self._key} roles {self._table.stamp} {st.session_state.get(f'{self._key} edits', 0)}"

        def change() -> None:
            edits = st.session_state[key]["edited_rows"]
            self._give((columns[int(row)].name, edit["Used as"]) for row, edit in edits.items())

        hint = "Double-click to change. Delete takes your choice back."
        used_as = st.column_config.SelectboxColumn(options=SETTABLE_ROLES, help=hint)
        st.data_editor(
            table if table.iloc[:, -1].any() else table.iloc[:, :-1],
            key=key,
            on_change=change,
            hide_index=True,
            disabled=table.columns.drop("Used as").tolist(),
            column_config={"Used as": used_as, "Why": st.column_config.Column(width=_REASON_WIDTH)},
            height="content" if len(table) <= _LONGEST_UNSCROLLED else "auto",
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            with st.container(width=300):
                self._choose(Role.PREDICTIONS)
            self._choose_angle()
        if any(column.role is Role.TEXT for column in self._columns):
            self._choose_text_model()

    def choose_kind(self) -> None:
        """Only where the label could be of more than one kind."""
        label, survey = self._label(), self._table.survey
        cells, numbers = survey.cells[label.name], survey.numbers[label.name].values
        is_worded, distinct = bool(np.isnan(numbers).all()), pd.Series(numbers).nunique()
        possible = {
            NUMBER.name: not is_worded,
            GRADE: could_be_grades(cells) if is_worded else 2 <= distinct <= MOST_GRADES,
            CLASS: is_worded or 2 <= distinct <= MOST_GRADES or could_be_codes(numbers),
        }
        kinds = [kind for kind in KINDS if possible[kind] or kind == label.label_type]
        if label.label_type not in KINDS or len(kinds) < 2:
            return
        is_ordering = st.session_state.get(self._ordering(label))
        key = showing(f"{self._key} kind", GRADE if is_ordering else label.label_type)

        def change() -> None:
            # Words become grades only once they have an order.
            waits = st.session_state[self._ordering(label)] = is_worded and st.session_state[key] == GRADE
            kind = None if waits else st.session_state[key]
            st.session_state.pop(f"{self._key} order {self._table.stamp} {label.name}", None)
            self._keep(replace(self._held(), label=label.name, kind=kind, order=()))

        st.selectbox(
            "Its kind", kinds, format_func=_KIND_TITLES.__getitem__, key=key, on_change=change, width=230
        )

    def _ordering(self, label: Column) -> str:
        return f"{self._key} ordering {self._table.stamp} {label.name}"

    def _choose_text_model(self) -> None:
        chosen = self.plan.text_model or BEST
        key, names = showing(f"{self._key} text model", chosen), list(dict.fromkeys([*_TEXT_MODELS, chosen]))
        st.radio(
            "Text model",
            names,
            format_func=lambda name: name.capitalize() if name in _TEXT_MODELS else literal(name),
            captions=[_TEXT_MODELS.get(name, "") for name in names],
            key=key,
            on_change=lambda: self._keep(replace(self._held(), text_model=st.session_state[key])),
            horizontal=True,
        )

    def _choose_angle(self) -> None:
        if (label := self._label()).grades:
            return
        key = showing(f"{self._key} angle", label.label_type == Role.ANGLE)
        st.checkbox(
            "The label is an angle in degrees, so 359 is next to 1",
            key=key,
            on_change=lambda: self._give(
                [(label.name, Role.ANGLE if st.session_state[key] else Role.NUMBER)]
            ),
        )

    def _label(self) -> Column:
        return next(column for column in self._columns if column.role is Role.LABEL)

    def _without(self, name: str, role: str) -> str | None:
        """What a column becomes when it loses a role. One that could be proposed again needs another."""
        if role not in (Role.SOURCE, Role.SUBJECT, TIME):
            return None
        return next(column.role for column in self._table.survey.columns if column.name == name)

    def _read(self, column: Column) -> NumberColumn:
        survey = self._table.survey
        is_spelt = column.grades and (scale := type_of_label([column])).words
        return scale.read(survey.cells[column.name], None) if is_spelt else survey.numbers[column.name]

    def _strays(self, column: Column) -> str:
        if (
            column.role not in (*MEASURED_ROLES, Role.LABEL)
            or np.isnan((read := self._read(column)).values).all()
        ):
            return ""
        cells = self._table.survey.cells[column.name][read.unreadable]
        return f"{len(cells):,}, such as {listed(cells.astype('str').unique()[:3])}" if len(cells) else ""

    def _give(self, roles: Iterable[tuple[str, str | None]]) -> None:
        for name, role in roles:
            self._keep(with_role(self._held(), name, role))

    def _held(self) -> Plan:
        return st.session_state[self._key]

    def _keep(self, choices: Plan) -> None:
        st.session_state[self._key] = choices
        st.session_state[f"{self._key} edits"] = st.session_state.get(f"{self._key} edits", 0) + 1


@st.cache_resource(max_entries=32, ttl=1800, show_spinner="Looking at the columns…")
def _resolved(stamp: str, plan: str, _table: Surveyed, _plan: Plan) -> tuple[Sequence[Column], list[str]]:
    completed = Inputs("", _plan).plan_for(_table.source)
    columns = assign_roles(_table.survey, completed, has_matrix=_table.has_matrix)
    return columns, [*date_notes(_table.survey, columns, completed), *group_notes(_table.survey, completed)]
