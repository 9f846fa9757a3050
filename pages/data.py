"""Upload, check how the file was read, choose the label, and run. All of it is kept as a draft."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.beside import BESIDE, choose_beside
from pages.widgets.columns import ColumnForm, Surveyed
from pages.widgets.contents import show_candidates, show_unused
from pages.widgets.fields import starting_at
from pages.widgets.later import offer_later
from pages.widgets.method import choose_method
from pages.widgets.picture_options import NO_NETWORK, allowed_model, choose_picture_options
from pages.widgets.reading import ReadingForm, describe_reading
from pages.widgets.scan import offer_scan
from pages.widgets.sources import choose_source, choose_table, reachable
from pages.widgets.text import literal, message
from pages.widgets.uploads import upload
from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError
from rnf_core.base.files import file_stem
from rnf_core.features.inputs import Inputs, PictureOptions
from rnf_core.features.pictures import network
from rnf_core.features.pictures.damaged import damaged_note
from rnf_core.io.arrays import flat_arrays
from rnf_core.io.databases.engines import engine_of
from rnf_core.io.panels import holds_lists
from rnf_core.io.source import Source
from rnf_core.io.table import ReadOptions
from rnf_core.schema.roles import Role
from rnf_core.schema.survey import Plan, survey_columns
from rnf_core.server.drafts import Draft, load_draft, save_draft
from rnf_core.server.tasks import as_request
from rnf_core.store.reopening import continued_by

PREVIEW_ROWS, PREVIEW_COLUMNS = 100, 60
LONGEST_NAME = 110
READING, RUN = "How the file is read", "Run the audit"
TABS = ("How each column is used", "Preview", READING, "Method", "Scan every column")


def keep(draft: Draft) -> Draft:
    if session.recall("draft") or draft != Draft():
        session.remember("draft", save_draft(session.recall("draft"), draft))
    return draft


def choose_files(draft: Draft) -> Draft:
    old = draft.inputs
    data = upload("A table, a feature matrix or a zip of photos", "data file", kept=old.data) or ""
    is_uploaded_now = bool(data) and data != old.data
    typed = choose_source(draft.typed_path, is_wanted=not data, is_replaced=is_uploaded_now)
    is_another = (data, typed) != (old.data, draft.typed_path)
    is_replaced = is_another and bool(old.data or draft.typed_path)
    new = replace(choose_beside(old, is_replaced=is_replaced), data=data)
    if new != old or typed != draft.typed_path:
        jobs.forget_failure()
    if is_another:  # how to read the old file says nothing of this one
        return replace(draft, inputs=as_detected(new), name=None, typed_path=typed)
    return replace(draft, inputs=new)


def as_detected(inputs: Inputs) -> Inputs:
    plan, pictures = replace(inputs.plan, decimal=None), replace(inputs.pictures, column=None)
    return replace(inputs, plan=plan, reading=ReadOptions(), pictures=pictures)


def inspect(inputs: Inputs) -> Surveyed:
    pictures = PictureOptions(inputs.pictures.place, inputs.pictures.column)
    inputs = replace(inputs, plan=Plan("", decimal=inputs.plan.decimal), pictures=pictures)
    changed = [path.stat().st_mtime for path in inputs.paths if path.exists()]
    # An edited file on the server is read again, and so is a database for each new visit.
    return inspect_once(f"{inputs} {changed or session.recall('draft')}", inputs)


@st.cache_resource(max_entries=3, ttl=1800, show_spinner="Reading the file…")
def inspect_once(stamp: str, _inputs: Inputs) -> Surveyed:
    source = _inputs.open(may_sample=True)
    has_matrix = source.files is not None or _inputs.features is not None
    notes = damaged_note(source.files, source.pictures) if source.files else []
    table = Surveyed(source, survey_columns(source.table, _inputs.plan.decimal), has_matrix, stamp, notes)
    table.likely_label()
    return table


def explain_failure(error: InputError, reading: ReadingForm, inputs: Inputs) -> None:
    st.error(message(error), icon=":material/error:")
    source = None
    with suppress(InputError):
        source = as_detected(inputs).open(may_sample=True)
    with st.expander(READING, expanded=True):
        reading.choose_sheet(source)
        reading.draw(source)


def label_in_paths(source: Source, earlier: str) -> str | None:
    """Stops the page while the pictures' paths hold several numbers and nothing says which is the label."""
    if len(source.candidates) < 2:
        return None
    if any(candidate.name == earlier for candidate in source.candidates):
        source = replace(source, likely_label=earlier)
    if (label := show_candidates(source, "label in paths")) is None:
        st.button(RUN, disabled=True, help="First say which number is the label.")
        st.stop()
    return label


def label_in_matrix(table: Surveyed, earlier: str) -> str | None:
    """Stops the page while it has a feature matrix, and nothing to say what its labels are."""
    cells, source = table.source.table, table.source
    if cells.reading.format != "numpy" or flat_arrays(cells) or source.matrix is not None:
        return None
    notice, names = st.container(), table.numeric()
    key = starting_at(f"label in {table.stamp}", earlier if earlier in names else None)
    label = st.selectbox("Column of the matrix that holds the labels", names, None, key=key, width=320)
    if label is None:
        rows, columns = cells.cells.shape
        notice.warning(
            f"This is a matrix of {rows:,} by {columns:,} numbers, with no labels. Upload them under "
            f"“{BESIDE}”, or say which column holds them.",
            icon=":material/warning:",
        )
        st.button(RUN, disabled=True, help="First give the labels.")
        st.stop()
    return label


def choose_name(draft: Draft, data: str) -> str:
    usual = file_stem(data)[:LONGEST_NAME] or "audit"
    key = starting_at(f"name {data}", draft.name or usual)
    return st.text_input("Save as", key=key, max_chars=LONGEST_NAME).strip() or usual


def prepare_audit(draft: Draft, reading: ReadingForm, table: Surveyed, data: str) -> None:
    inputs, source = replace(draft.inputs, data=data), table.source
    is_embedded = source.files is not None and inputs.features is None
    with st.container():
        label = label_in_matrix(table, inputs.plan.label)
    with st.container(gap="xsmall"):
        describe_reading(table)
        if is_embedded and not network.is_installed():
            st.warning(literal(NO_NETWORK))
        show_unused(source)
    with st.container():
        label = label or label_in_paths(source, inputs.plan.label)
    if source.table.reading.raters:
        label = source.likely_label
    earlier = continued_by(source.table.cells, Audit.all())
    form = ColumnForm(table, inputs.plan, "columns", label=label, audited=[a.origin.label for a in earlier])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        reading.choose_sheet(source)
        if label is None:
            form.choose_label()
        form.choose_kind()
        name = choose_name(draft, source.name if source.table.reading.database else data)
        is_asked = st.button(RUN, type="primary", icon=":material/play_arrow:", disabled=jobs.is_running())
    with st.container():
        form.mention_guess()
        form.choose_order()
    with st.container():
        offer_later(inputs, table, earlier, form.plan.label, name)
    form.choose_main_roles()

    roles_tab, preview_tab, reading_tab, method_tab, scan_tab = st.tabs(TABS, key="data tab")
    with roles_tab:
        form.choose_roles()
    preview = source.table.cells.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    preview_tab.dataframe(preview.astype("str"), hide_index=True)
    with reading_tab:
        reading.draw(source)
    with method_tab:
        settings, typed = choose_method(draft.settings), inputs.pictures
        if is_embedded:
            typed = choose_picture_options(typed, settings.method, len(source.pictures))
    choices = replace(form.choices, decimal=inputs.plan.decimal)
    keep(Draft(replace(draft.inputs, plan=choices, pictures=typed), settings, name, draft.typed_path))

    pictures = PictureOptions(typed.place, typed.column)
    if is_embedded:
        try:
            pictures = replace(typed, model=allowed_model(typed.model))
        except InputError as error:
            session.notice("refusal").error(f"The image model cannot be used. {message(error)}")
            return
    inputs = replace(inputs, plan=replace(form.plan, decimal=inputs.plan.decimal), pictures=pictures)
    if is_asked:
        jobs.start("new_audit", request=as_request(inputs, settings), name=name)
    with scan_tab:
        numbers = [column.name for column in table.survey.columns if column.role is Role.NUMBER]
        offer_scan(inputs, settings, name, numbers, table.stamp)


def with_a_whole_panel(inputs: Inputs) -> Inputs:
    """Raters are picked one at a time, and the first alone is no panel unless its cells are lists."""
    if not inputs.reading.raters or len(inputs.reading.raters) > 1:
        return inputs
    plain = replace(inputs, reading=replace(inputs.reading, raters=None))
    cells = inspect(plain).source.table.cells.get(inputs.reading.raters[0])
    return inputs if cells is not None and holds_lists(cells) else plain


def read_file(draft: Draft) -> None:
    data = reachable(draft.typed_path) if draft.typed_path else draft.inputs.data
    reading = ReadingForm(draft.inputs, data)
    draft = keep(replace(draft, inputs=choose_table(reading.inputs, data)))
    if engine_of(data) and not (draft.inputs.reading.table or draft.inputs.reading.query):
        return
    inputs = replace(draft.inputs, data=data)
    try:
        table = inspect(inputs := with_a_whole_panel(inputs))
    except InputError as error:
        explain_failure(error, reading, inputs)
    else:
        prepare_audit(replace(draft, inputs=replace(inputs, data=draft.inputs.data)), reading, table, data)


with st.container(key="narrow"):
    st.header("Data")
    with st.container(gap="xsmall"):
        chosen = keep(choose_files(load_draft(session.recall("draft"))))
    if chosen.inputs.data or chosen.typed_path:
        read_file(chosen)
    else:
        st.caption(
            "Tables may be CSV, Excel, Parquet, SQLite, JSON, SPSS and more. Photos need their labels in "
            "a table inside the zip, or in their file or folder names. Your data stays on the machine that "
            "runs this page."
        )
        session.next_step("home", "No file at hand? Try a demo", primary=False)
