"""Upload, check how the file was read, choose the label, and run."""

import os
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.method import choose_method
from pages.widgets.reading import choose_reading, describe_reading
from pages.widgets.text import literal
from pages.widgets.uploads import upload
from rnf_core.base.errors import InputError, listed
from rnf_core.data.dataset import Survey, assign_roles, survey_columns
from rnf_core.data.inputs import Inputs, PictureOptions
from rnf_core.data.pictures import network
from rnf_core.data.pictures.album import CLASSICAL
from rnf_core.data.roles import Role
from rnf_core.read.source import Source
from rnf_core.score.settings import Settings
from rnf_core.server.access import DATA_ROOT, server_path
from rnf_core.server.tasks import as_request

PREVIEW_ROWS, PREVIEW_COLUMNS = 100, 60


@st.cache_resource(max_entries=3, ttl=1800, show_spinner="Reading the file…")
def inspect(inputs: Inputs, changed: float) -> tuple[Source, Survey]:
    """`changed` is the file's time stamp, so that an edited server file is read again."""
    source = inputs.open()
    return source, survey_columns(source.table, inputs.plan.decimal)


def choose_files() -> Inputs | None:
    data = upload(
        "A table (CSV, TSV, Excel, Parquet, JSON, ARFF, LIBSVM), features (NPY, NPZ), or a zip of photos",
        "data file",
    )
    if os.environ.get(DATA_ROOT) and (
        typed := st.text_input("Or a file or folder in the server's data folder")
    ):
        data = str(server_path(typed))
    with st.expander("Add pictures or a feature matrix to a table"):
        left, right = st.columns(2)
        with left:
            images = upload("A zip of the pictures that the table names", "images file")
        with right:
            features = upload(
                "Features from your own network, a row for each row of the table", "features file"
            )
    return None if data is None else Inputs(data, pictures=PictureOptions(images), features=features)


def choose_columns(inputs: Inputs, source: Source, survey: Survey) -> Inputs:
    names = [name for name in source.table.cells.columns if name != source.image_column]
    numeric = [
        name for name in names if name in survey.numbers and (~pd.isna(survey.numbers[name].values)).any()
    ]
    if not numeric:
        raise InputError(
            "No column holds numbers, so there is no label to audit. "
            "Check the separator and header row above."
        )
    by_name = {name.lower(): name for name in numeric}
    usual = [by_name[name] for name in ("target", "label", "age", "price", "rating") if name in by_name]
    proper = [
        column.name for column in survey.columns if column.role is Role.NUMBER and column.name in numeric
    ]
    likely = source.likely_label or next(iter(usual), (proper or numeric)[-1])
    first, second, third = st.columns(3)
    label = first.selectbox("Label to audit", numeric, numeric.index(likely))
    others = [name for name in names if name != label]
    ignore = second.multiselect("Columns to ignore", others, placeholder="None")
    group = third.selectbox(
        "Group",
        others,
        None,
        placeholder="None",
        help="Rows of one person or item never vouch for each other.",
    )
    return replace(inputs, plan=replace(inputs.plan, label=label, ignore=ignore, group=group))


def choose_roles(inputs: Inputs, source: Source, survey: Survey) -> Inputs:
    has_matrix = source.files is not None or inputs.features is not None
    columns = assign_roles(survey, inputs.plan_for(source), has_matrix=has_matrix)
    fixed = (Role.LABEL, Role.GROUP, Role.IMAGE)

    def strays(name: str, role: Role) -> str:
        if role not in (Role.NUMBER, Role.LABEL) or not (unreadable := survey.numbers[name].unreadable).any():
            return ""
        return (
            f"{unreadable.sum():,}: {listed(source.table.cells[name][unreadable].astype('str').unique(), 3)}"
        )

    roles = pd.DataFrame(
        [(c.name, str(c.role), c.reason, strays(c.name, c.role)) for c in columns],
        columns=["Column", "Used as", "Why", "Cells that are not numbers"],
    )
    options = st.column_config.SelectboxColumn(
        options=[*map(str, Role)],
        required=True,
        help="Double-click to change. The label and the group are chosen above.",
    )
    edited = st.data_editor(
        roles,
        hide_index=True,
        disabled=["Column", "Why", "Cells that are not numbers"],
        column_config={"Used as": options},
        height="auto",
    )
    changed = {
        c.name: role
        for c, role in zip(columns, edited["Used as"], strict=True)
        if role != c.role and {c.role, Role(role)}.isdisjoint(fixed)
    }
    predictions = next((name for name, role in changed.items() if role == Role.PREDICTIONS), None)
    return replace(
        inputs,
        plan=replace(
            inputs.plan,
            roles={n: r for n, r in changed.items() if r != Role.PREDICTIONS},
            predictions=predictions,
        ),
    )


def choose_picture_options(inputs: Inputs, method: str) -> Inputs:
    typed = st.text_input(
        "Image model",
        placeholder=network.DEFAULT_MODEL,
        help=f"A Hugging Face name, a folder in the server's data folder, or {CLASSICAL}.",
    ).strip()
    is_name = typed == CLASSICAL or re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", typed)
    in_data_folder = typed and os.environ.get(DATA_ROOT) and server_path(typed).is_dir()
    model = str(server_path(typed)) if in_data_folder or (typed and not is_name) else typed or None
    flips = method in ("rnf", "cdf") and st.checkbox(
        "Add mirror images, as the paper does (twice the embedding time)"
    )
    return replace(inputs, pictures=replace(inputs.pictures, model=model, flips=flips))


def prepare_audit(inputs: Inputs) -> None:
    summary = st.container()
    inputs, reading_form = choose_reading(inputs)
    changed = Path(inputs.data).stat().st_mtime if Path(inputs.data).exists() else 0
    try:
        source, survey = inspect(inputs, changed)
    except InputError:
        reading_form(None)
        raise
    reading_form(source)
    with summary:
        describe_reading(source, survey)
    inputs = choose_columns(inputs, source, survey)
    launch = st.container(horizontal=True, vertical_alignment="bottom")

    roles_tab, preview_tab, method_tab = st.tabs(["How each column will be used", "Preview", "Method"])
    with roles_tab:
        inputs = choose_roles(inputs, source, survey)
    preview_tab.dataframe(source.table.cells.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS].astype("str"))
    with method_tab:
        settings = choose_method(Settings())
        if source.files is not None and inputs.features is None:
            inputs = choose_picture_options(inputs, settings.method)
            if not network.is_installed():
                summary.warning(
                    literal(
                        "No pretrained network is installed, so pictures will be "
                        "described by edges and colours, which is "
                        f"much weaker. To upgrade, run {network.INSTALL_HINT} in the project's folder."
                    )
                )
    name = launch.text_input(
        "Save as", Path(inputs.data).name.partition(".")[0] or "audit", max_chars=110, width=340
    )
    if launch.button(
        "Run the audit",
        type="primary",
        icon=":material/play_arrow:",
        disabled=jobs.is_running() or not name.strip(),
    ):
        jobs.start("new_audit", request=as_request(inputs, settings), name=name)


with st.container(key="narrow"):
    st.header("Data")
    if chosen := choose_files():
        prepare_audit(chosen)
    else:
        st.caption(
            "Photos need their labels in a table inside the zip, or in their file or folder "
            "names. Your data stays on the machine that runs this page."
        )
        session.next_step("home", "No file at hand? Try a demo", primary=False)
