"""The review workbench: a focus view, the gallery, and a map to pick rows from."""

import numpy as np
import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.charts import draw
from pages.widgets.desk import review_screen
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.findings.feature_map import MAP_ROWS
from rnf_core.report import figures
from rnf_core.review.stopping import SPOT_CHECK_ROWS


def add_spot_check(audit: Audit) -> None:
    audit.add_spot_check()
    st.session_state[f"list {audit.id}"] = ("spot check", len(audit.state.spot_check))


def lassoed_rows(audit: Audit) -> list[int] | None:
    points = audit.study("map")
    if points is None:
        if st.button("Draw the map", type="primary", disabled=jobs.is_running()):
            jobs.start("study", audit=audit.id, question="map")
        return None
    ranking = audit.chosen_ranking()
    points = points.set_index("row").join(ranking.rows)
    points["suspicion"] = (
        points["probability"] if "probability" in points else (1 - points["place"] / ranking.scored) ** 12
    )
    if audit.team.blind:
        points["label"] = np.nan
    st.caption(
        f"Similar rows lie together (at most {MAP_ROWS:,} are drawn). Draw a lasso "
        "to fill the gallery below; double-click to clear it."
    )
    event = draw(
        figures.feature_map(points),
        key=f"map {audit.state.run}",
        on_select="rerun",
        selection_mode=("lasso", "box"),
    )
    return sorted(int(point["customdata"][0]) for point in event.selection.points) or None


opened = session.require_audit()
with st.container(horizontal=True, vertical_alignment="center"):
    st.subheader(literal(opened.name), anchor=False, width="stretch")
    if warnings := opened.chosen_ranking().warnings:
        with st.popover(f"Notes ({len(warnings)})", icon=":material/warning:"):
            for warning in warnings:
                st.warning(literal(warning))
    shows_map = st.toggle("Map")
    st.button(
        "Spot check",
        on_click=add_spot_check,
        args=(opened,),
        help=f"Review {SPOT_CHECK_ROWS} random rows below the suspects, to firm up how many errors remain.",
    )
    if st.button(
        "Learn from verdicts",
        disabled=jobs.is_running(),
        help="Score again with corrected labels in place and kept ones trusted.",
    ):
        jobs.start("rescore", audit=opened.id, learn=True)
    st.session_state["reviewer name"] = session.reviewer()
    st.text_input(
        "Reviewer",
        key="reviewer name",
        label_visibility="collapsed",
        icon=":material/person:",
        width=170,
        max_chars=80,
        disabled=session.signed_in_name() is not None,
        on_change=lambda: session.remember("reviewer", st.session_state["reviewer name"].strip() or None),
    )
with st.container():
    only = lassoed_rows(opened) if shows_map else None
review_screen(opened, session.reviewer(), only, st.session_state.get(f"list {opened.id}", ("ranked", 0)))
