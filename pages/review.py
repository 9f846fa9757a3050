"""The review workbench: shared causes, a focus view, the gallery, and a map to pick rows from."""

import pandas as pd
import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.causes import show_causes
from pages.widgets.charts import draw
from pages.widgets.review_screen import review_screen, wanted_row
from pages.widgets.reviewer import name_box, needs_name
from pages.widgets.text import literal, message
from rnf_core.audits.audit import Audit
from rnf_core.base.permissions import is_owner
from rnf_core.base.wording import counted
from rnf_core.explain.feature_map import MAP_ROWS
from rnf_core.report import figures
from rnf_core.store.row_names import in_file_terms


def lassoed_rows(audit: Audit) -> list[int] | None:
    """The map gives way to the rows picked from it, so that they are in sight."""
    key = f"lasso {audit.id}"
    if rows := st.session_state.get(key):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Showing {counted(len(rows), 'row')} from the map.", width="content")
            st.button("Pick others", on_click=st.session_state.pop, args=(key, None), type="tertiary")
        return rows
    if (points := audit.study("map")) is None:
        st.write("The map lays the rows out by similarity, so that you can review one region of the data.")
        if st.button("Draw the map", type="primary", disabled=jobs.is_running()):
            jobs.start("study", audit=audit.id, question="map")
    elif rows := draw_map(audit, points):
        st.session_state[key] = rows
        st.rerun()
    return None


def draw_map(audit: Audit, points: pd.DataFrame) -> list[int]:
    ranking = audit.chosen_ranking()
    points = points.set_index("row").join(ranking.rows)
    points["suspicion"] = (
        points["probability"] if "probability" in points else (1 - points["place"] / ranking.scored) ** 12
    )
    points["label"] = points["label"].map(audit.style.show)
    sampled = f" ({MAP_ROWS:,} are drawn)" if ranking.scored > MAP_ROWS else ""
    st.caption(f"Similar rows lie together{sampled}. Draw a lasso around some to review them.")
    event = draw(
        figures.feature_map(points),
        key=f"map {audit.state.run}",
        on_select="rerun",
        selection_mode=("lasso", "box"),
    )
    return sorted(int(point["customdata"][0]) for point in event.selection.points)


opened = session.require_audit()
with st.container(horizontal=True, vertical_alignment="center"):
    st.subheader(literal(opened.name), anchor=False, width="stretch")
    # Notes and the map tell of labels. Drawing the map is a job, which only an owner can start.
    if not opened.team.blind and (warnings := opened.current_ranking.warnings):
        with st.popover(f"Notes ({len(warnings)})", icon=":material/warning:"):
            for warning in warnings:
                st.warning(message(in_file_terms(opened, warning)))
    has_map = not opened.team.blind and (is_owner() or opened.study("map") is not None)
    shows_map = has_map and st.toggle(
        "Map", on_change=st.session_state.pop, args=(f"lasso {opened.id}", None)
    )
    name_box(opened)
# Always there, so that what comes and goes in it does not rebuild the screen below.
with st.container():
    row, only = wanted_row(opened), None
    if shows_map:
        only = lassoed_rows(opened)
    elif row is None and is_owner() and not needs_name(opened):
        only = show_causes(opened)
if only or not shows_map:
    review_screen(opened, only, row)
