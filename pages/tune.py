"""The results: the checks, the curves, and γ."""

import numpy as np
import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.charts import draw
from pages.widgets.checks import show_checks
from pages.widgets.method import choose_method
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.audits.studies import STUDY_ROWS
from rnf_core.base.wording import percent
from rnf_core.report import figures
from rnf_core.score.methods import METHODS
from rnf_core.server.tasks import as_request


@st.cache_resource(max_entries=8, show_spinner=False)
def overview_of(run: str, _audit: Audit) -> figures.Overview:
    return figures.Overview.of(_audit.chosen_ranking())


def show_findings(audit: Audit) -> None:
    ranking = audit.chosen_ranking()
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        st.header(literal(audit.name), anchor=False, width="content")
        session.next_step(
            "review",
            f"Review the {ranking.suspects:,} suspects"
            if ranking.suspects > 1
            else "Review the top of the ranking",
        )
    finding = (
        f"{METHODS[ranking.method].title} scored {ranking.scored:,} labels "
        f"in {literal(repr(audit.origin.label))}. "
    )
    if ranking.error_interval:
        low, high = ranking.error_interval
        finding += (
            f"**About {ranking.estimated_errors:,.0f} are wrong** ({low:,.0f} to "
            f"{high:,.0f}), and {ranking.suspects:,} are flagged as likely errors."
        )
    else:
        finding += "It ranks them, but does not say how many are wrong; the calibrated detector does."
    st.markdown(finding)
    if demo := audit.origin.planted:
        caught = np.isin(demo.rows, ranking.order[: ranking.suspects]).sum()
        st.success(
            f"**{caught} of the {len(demo.rows)} errors planted for this demo "
            f"are among the suspects.** {literal(demo.credit)}",
            icon=":material/science:",
        )
    show_checks(ranking, audit.origin.label)


@st.fragment
def tune_gamma(audit: Audit) -> None:
    chosen, stored = audit.chosen_ranking(), audit.state.gamma
    ranking, overview = chosen.at(stored), overview_of(audit.state.run, audit)
    most = min(99.0, max(50.0, np.ceil(150 * chosen.gamma), np.ceil(100 * (stored or 0))))
    key = f"gamma {audit.state.run} {most}"  # to Streamlit, another range is another slider
    # The slider keeps the γ asked for. Snapped to whole rows, it would undo every step smaller than a row.
    position = min(most, 100 * (chosen.gamma if stored is None else stored))
    if not np.isclose(st.session_state.get(key, np.nan), position):
        st.session_state[key] = position

    def move_to(percent: float | None) -> None:
        audit.set_gamma(None if percent is None else min(percent, most) / 100)

    def follow_click() -> None:
        if points := st.session_state[f"{key} chart"].selection.points:
            move_to(100 * points[0]["x"])

    st.subheader("How much to drop for training")
    chart, controls = st.columns([3, 2], gap="large")
    with chart:
        draw(
            figures.curves(overview.curve, chosen.gamma, ranking.gamma),
            key=f"{key} chart",
            on_select=follow_click,
            selection_mode="points",
        )
    with controls:
        st.markdown(
            "**γ is a share of rows to drop for training, not a count of "
            "wrong labels.** Dropping the most suspect "
            "rows lowers the noise but shrinks the data. The chosen γ is "
            "where the gap between the two is widest."
        )
        step = 0.1 if ranking.scored <= 5_000 else 0.01
        st.slider(
            "γ, the share of rows removed",
            0.0,
            float(most),
            step=step,
            format="%.1f%%" if step == 0.1 else "%.2f%%",
            key=key,
            on_change=lambda: move_to(st.session_state[key]),
        )
        st.button(
            f"Back to the chosen γ, {percent(chosen.gamma)}",
            icon=":material/star:",
            on_click=move_to,
            args=(None,),
            disabled=stored is None,
        )
        left, right = st.columns(2)
        left.metric("Rows kept", f"{ranking.scored - ranking.count:,}")
        right.metric("Rows removed", f"{ranking.count:,}")
        if overview.wrong_above is not None:
            wrong = round(overview.wrong_above[ranking.count])
            left.metric("Wrong labels removed, expected", f"{wrong:,}")
            right.metric("Right labels removed, expected", f"{ranking.count - wrong:,}")

    left, right = st.columns(2, gap="large")
    with left:
        st.markdown(
            "**Labels before and after**",
            help="Each whole bar is before; its kept part is after. Wild labels are counted in the end bars.",
        )
        draw(figures.histogram(overview, ranking.count, audit.origin.label))
    with right:
        st.markdown(
            "**Label against prediction**",
            help="The top 500 suspects and an even sample of the rest. Wild labels sit on the edge.",
        )
        draw(figures.label_against_prediction(overview, ranking.count, audit.origin.label))


def offer_studies(audit: Audit) -> None:
    methods, held_out, again = st.tabs(["Compare methods", "Held-out error against γ", "Score again"])
    with methods:
        st.caption(
            f"Every method runs on up to {STUDY_ROWS:,} of your rows, and again "
            "on a copy with 5% more errors planted in it."
        )
        if (table := audit.study("methods")) is not None:
            titles = {
                "gamma": "Rows it removes",
                "caught": "Planted errors removed",
                "average_precision": "Ranking of planted errors (average precision)",
            }
            config = {
                name: st.column_config.ProgressColumn(title, format="percent", min_value=0, max_value=1)
                for name, title in titles.items()
            }
            st.dataframe(
                table.round(3),
                hide_index=True,
                column_config=config | {"method": "Method", "seconds": "Seconds"},
            )
        elif st.button("Compare the methods", disabled=jobs.is_running()):
            jobs.start("study", audit=audit.id, question="methods")
    with held_out:
        st.caption(
            f"Models train on the filtered part of up to {STUDY_ROWS:,} rows. Held-out rows are "
            "never filtered, so their wrong labels add a floor to the error."
        )
        if (table := audit.study("held out")) is not None:
            draw(figures.held_out_error(table, audit.chosen_ranking().gamma))
        elif st.button("Measure held-out error", disabled=jobs.is_running()):
            jobs.start("study", audit=audit.id, question="held out")
    with again:
        settings = choose_method(audit.run.settings)
        if st.button("Score again", help="Every decision is kept.", disabled=jobs.is_running()):
            jobs.start("rescore", audit=audit.id, request=as_request(audit.run.inputs, settings))


opened = session.require_audit()
show_findings(opened)
tune_gamma(opened)
offer_studies(opened)
