"""Showing how a file was read, and letting the user overrule it."""

from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path

import streamlit as st

from pages.widgets.text import literal
from rnf_core.base.errors import listed
from rnf_core.data.dataset import Survey
from rnf_core.data.inputs import Inputs
from rnf_core.read.source import Source
from rnf_core.read.table import SEPARATORS, ReadOptions

_FIELDS = ("encoding", "separator", "decimal", "header_row", "sheet", "image_column")
_MARKS = {".": "point", ",": "comma"}


def choose_reading(inputs: Inputs) -> tuple[Inputs, Callable[[Source | None], None]]:
    """The inputs with the user's choices, and a function that draws the form once the file has been
    read with them: some of its options come from the file, and it is needed most when reading fails."""
    keys = {field: f"reading {field} {Path(inputs.data).parent.name}" for field in _FIELDS}
    chosen = {
        field: value for field, key in keys.items() if (value := st.session_state.get(key)) not in (None, "")
    }

    def form(source: Source | None) -> None:
        with (
            st.expander("Change how the file is read", expanded=source is None or bool(chosen)),
            st.container(horizontal=True),
        ):
            st.text_input("Encoding", key=keys["encoding"], placeholder="Detect")
            st.selectbox(
                "Separator",
                list(SEPARATORS),
                None,
                key=keys["separator"],
                placeholder="Detect",
                accept_new_options=True,
            )
            st.selectbox(
                "Decimal mark",
                list(_MARKS),
                None,
                _MARKS.__getitem__,
                key=keys["decimal"],
                placeholder="Detect",
            )
            st.number_input(
                "Header row (0 for none)", 0, value=None, key=keys["header_row"], placeholder="Detect"
            )
            if source and len(source.table.reading.sheets) > 1:
                st.selectbox(
                    "Sheet", source.table.reading.sheets, None, key=keys["sheet"], placeholder="Detect"
                )
            if source and source.files:
                st.selectbox(
                    "Picture column",
                    source.table.cells.columns,
                    None,
                    key=keys["image_column"],
                    placeholder="Detect",
                )

    plan = replace(inputs.plan, decimal=chosen.get("decimal"))
    pictures = replace(inputs.pictures, column=chosen.get("image_column"))
    reading = ReadOptions(**{field.name: chosen.get(field.name) for field in fields(ReadOptions)})
    return replace(inputs, plan=plan, reading=reading, pictures=pictures), form


def describe_reading(source: Source, survey: Survey) -> None:
    reading, (rows, columns) = source.table.reading, source.table.cells.shape
    separators = {mark: name for name, mark in SEPARATORS.items()}
    facts = [
        f"{rows:,} rows and {columns:,} columns",
        source.files and f"{len(source.files.images):,} pictures, named in {source.image_column!r}",
        reading.sheet and f"sheet {reading.sheet!r}",
        reading.encoding,
        reading.separator and f"{separators.get(reading.separator, reading.separator)}-separated",
        reading.header_row is not None
        and (f"header on row {reading.header_row}" if reading.header_row else "no header"),
        reading.format == "text" and f"decimal {_MARKS[survey.decimal]}",
    ]
    st.success(literal(" · ".join(fact for fact in facts if isinstance(fact, str))), icon=":material/check:")
    notes = [*reading.notes, *survey.notes[:3]]
    if source.without_picture:
        notes.append(
            f"Rows with no picture ({len(source.without_picture):,}): "
            f"{listed(source.without_picture.values(), 3)}"
        )
    if source.unlabelled:
        notes.append(f"Pictures with no label ({len(source.unlabelled):,}): {listed(source.unlabelled, 5)}")
    for note in notes:
        st.info(literal(note), icon=":material/info:")
