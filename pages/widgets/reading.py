"""Showing how a file was read, and letting the user overrule it."""

from dataclasses import replace

import streamlit as st

from pages.widgets.columns import Surveyed
from pages.widgets.fields import starting_at
from pages.widgets.text import literal, message
from rnf_core.base.errors import listed
from rnf_core.base.wording import counted
from rnf_core.features.inputs import Inputs
from rnf_core.io.panels import added_columns
from rnf_core.io.source import Source
from rnf_core.io.table import SEPARATORS

_OPTIONS = ("encoding", "separator", "header_row", "sheet", "raters")
_MARKS = {".": "point", ",": "comma"}
_NOTES_SHOWN = 2


class ReadingForm:
    """`inputs` has the user's choices before the form is drawn, since some of its options come from the
    file as read with them."""

    def __init__(self, start: Inputs, key: str) -> None:
        kept = {name: getattr(start.reading, name) for name in _OPTIONS}
        kept |= {
            "raters": list(start.reading.raters or ()),
            "decimal": start.plan.decimal,
            "image_column": start.pictures.column,
        }
        self._keys = {name: starting_at(f"reading {name} {key}", value) for name, value in kept.items()}
        chosen = {name: None if (v := st.session_state[key]) == "" else v for name, key in self._keys.items()}
        self.inputs = replace(
            start,
            plan=replace(start.plan, decimal=chosen["decimal"]),
            reading=replace(start.reading, **{name: chosen[name] for name in _OPTIONS}),
            pictures=replace(start.pictures, column=chosen["image_column"]),
        )

    def choose_sheet(self, source: Source | None) -> None:
        """Here and in `draw`, `source` may have been read with other choices, where these fail."""
        if source and len(sheets := source.table.reading.sheets) > 1:
            st.selectbox(
                "Sheet", sheets, None, key=self._keys["sheet"], placeholder=source.table.reading.sheet
            )

    def draw(self, source: Source | None) -> None:
        keys = self._keys
        with st.container(horizontal=True):
            st.text_input("Encoding", None, key=keys["encoding"], placeholder="Detect")
            st.selectbox(
                "Separator",
                list(SEPARATORS),
                None,
                key=keys["separator"],
                placeholder="Detect",
                accept_new_options=True,
            )
            st.selectbox(
                "Decimal mark", list(_MARKS), None, _MARKS.__getitem__, keys["decimal"], placeholder="Detect"
            )
            st.number_input(
                "Header row (0 for none)", 0, value=None, key=keys["header_row"], placeholder="Detect"
            )
            if source and source.files:
                names = source.table.cells.columns
                st.selectbox("Picture column", names, None, key=keys["image_column"], placeholder="Detect")
        if source:
            own, raters = (
                source.table.cells.columns.drop(added_columns(source.table)),
                source.table.reading.raters,
            )
            st.multiselect(
                "Raters' columns",
                sorted({*own, *raters, *st.session_state[keys["raters"]]}, key=str.casefold),
                key=keys["raters"],
                placeholder="None",
                help="For a sheet with a column for each rater, or with a list of ratings in each cell.",
            )


def describe_reading(table: Surveyed) -> None:
    source, survey = table.source, table.survey
    reading, (rows, columns) = source.table.reading, source.table.cells.shape
    rows = sum(source.folder.sizes) if source.folder else rows
    separators = {mark: name for name, mark in SEPARATORS.items()}
    facts = [
        f"{counted(rows, 'row')} and {counted(columns, 'column')}",
        source.files and f"{counted(len(source.files.images), 'picture')}, named in {source.image_column!r}",
        source.matrix is not None and f"{counted(source.matrix.shape[1], 'feature')} from {reading.matrix}",
        reading.raters and f"a row for each rating in {listed(map(repr, reading.raters))}",
        reading.sheet and f"sheet {reading.sheet!r}",
        reading.encoding,
        reading.separator and f"{separators.get(reading.separator, reading.separator)}-separated",
        reading.header_row is not None
        and (f"header on row {reading.header_row}" if reading.header_row else "no header"),
        reading.format == "text" and f"decimal {_MARKS[survey.decimal]}",
    ]
    st.success(literal(" · ".join(fact for fact in facts if isinstance(fact, str))), icon=":material/check:")
    notes = [*table.notes, *reading.notes, *survey.notes]
    if missing := source.without_picture:
        notes.append(f"Rows with no picture ({len(missing):,}): {listed(missing.values(), 3)}")
    shown, rest = notes[:_NOTES_SHOWN], notes[_NOTES_SHOWN:]
    if shown:
        st.info("  \n".join(map(message, shown)), icon=":material/info:")
    if rest:
        st.expander(counted(len(rest), "more note")).markdown("  \n".join(map(message, rest)))
