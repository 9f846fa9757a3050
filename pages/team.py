"""How a team shares the queue, how far it agrees, its disputes and their rulings."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from pages.widgets import session
from pages.widgets.disputes import show_disputes, show_rulings
from pages.widgets.reviewer import name_box
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError
from rnf_core.base.wording import counted
from rnf_core.detect.subjects.consensus import has_consensus
from rnf_core.detect.subjects.panel import rater_column, raters
from rnf_core.export.tables import consensus_table
from rnf_core.io.cells.style import NumberStyle
from rnf_core.review.agreement import Team, agreement, reviewer_table
from rnf_core.review.decisions import standing

SHOWN_ITEMS = 10


def gap_style(audit: Audit) -> NumberStyle:
    """For a difference between labels, which between words is a number of steps."""
    return replace(audit.style, words={}, grades=(), is_class=False)


def choose_rules(audit: Audit) -> None:
    team, style = audit.team, gap_style(audit)
    with st.form(f"rules {audit.id}"):
        first, second, third = st.columns(3, gap="large")
        is_split = first.toggle(
            "Split the queue",
            team.overlap is not None,
            help="Off: everyone sees every row. On: a row goes to one reviewer.",
        )
        blind = first.toggle(
            "Blind review",
            team.blind,
            help="Hides the label and the suggestion until the reviewer has typed a value.",
        )
        overlap = second.slider(
            "When split, rows that two reviewers see", 0, 100, round(100 * (team.overlap or 0)), 5, "%d%%"
        )
        typed = (
            "0"
            if audit.style.is_class
            else third.text_input("Two values agree within", style.show(team.tolerance))
        )
        if st.form_submit_button("Save for everyone"):
            try:
                tolerance = abs(style.read(typed))
            except InputError as error:
                st.error(literal(f"Nothing was saved. {error}"))
                return
            audit.set_team(Team(tolerance, overlap / 100 if is_split else None, blind))
            st.session_state["rules saved"] = True
            st.rerun()
        if st.session_state.pop("rules saved", False):
            st.toast("Saved for everyone.", icon=":material/check:")


def show_agreement(audit: Audit, log: pd.DataFrame) -> None:
    st.subheader("Agreement", anchor=False)
    tolerance = audit.team.tolerance
    pairs, share = agreement(log, audit.labels, tolerance)
    within = "" if audit.style.is_class else f" within {literal(gap_style(audit).show(tolerance))}"
    st.write(
        f"**{share:.0%}** of {counted(pairs, 'pair')} of answers on the same row agree{within}."
        if pairs
        else "No row has two reviewers' answers yet."
    )
    titles = {
        "reviewer": "Reviewer",
        "decided": "Rows decided",
        "shared": "Shared with others",
        "bias": "Bias against the others",
        "spread": "Spread",
    }
    table = in_style(audit, reviewer_table(log, audit.labels), ["bias", "spread"])
    st.dataframe(table, hide_index=True, column_config=titles, placeholder="")


@st.cache_data(max_entries=8, show_spinner="Comparing the raters")
def rater_table(_audit: Audit, audit_id: str, encoding: str) -> pd.DataFrame | None:
    return raters(_audit.dataset)


def show_raters(audit: Audit) -> None:
    """Those who gave the file's labels, where several labelled each item."""
    if (table := rater_table(audit, audit.id, audit.run.encoding)) is None:
        return
    st.subheader("The file's raters", anchor=False)
    st.caption(
        "Least reliable first. Reliability is how often they give the others' class."
        if audit.style.is_class
        else "Least reliable first. Bias is how much higher they rate than the others, scatter what is "
        "left after that, and reliability their correlation with the others' consensus."
    )
    titles = {name: name.capitalize() for name in table} | {"rater": rater_column(audit.dataset)}
    shown = in_style(audit, table.drop(columns="weight", errors="ignore"), ["bias", "scatter"]).round(
        {"reliability": 2}
    )
    st.dataframe(shown, hide_index=True, column_config=titles, placeholder="")


@st.cache_data(max_entries=8, show_spinner="Finding the consensus")
def least_sure_items(_audit: Audit, audit_id: str, encoding: str, decisions: int) -> pd.DataFrame:
    return consensus_table(_audit).nsmallest(SHOWN_ITEMS, "rate_next").drop(columns="rate_next").round(2)


def show_items(audit: Audit, log: pd.DataFrame) -> None:
    if not has_consensus(audit.dataset):
        return
    st.subheader("Items that most need one more rating", anchor=False)
    st.caption("Their consensus is the least sure. Export has the consensus of every item.")
    table = least_sure_items(audit, audit.id, audit.run.encoding, len(log))
    titles = {name: name.replace("_", " ").capitalize() for name in table}
    st.dataframe(table, hide_index=True, column_config=titles, placeholder="")


def in_style(audit: Audit, table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    def show(value: float) -> str:
        return gap_style(audit).show(float(f"{value:.3g}"))

    if audit.style.is_class:  # classes have no gaps
        return table.drop(columns=columns, errors="ignore")
    return table.assign(**{name: table[name].map(show, na_action="ignore") for name in columns})


opened = session.require_audit()
with st.container(key="narrow"):
    with st.container(horizontal=True, vertical_alignment="center"):
        st.header("Team", anchor=False, width="stretch")
        name_box(opened)
    st.caption(f"Each reviewer opens Review for {literal(repr(opened.name))} and types their own name.")
    lines = opened.log()
    show_disputes(opened, lines)
    show_rulings(opened, lines)
    st.subheader("Rules", anchor=False)
    choose_rules(opened)
    if standing(lines).empty:
        st.write("Nobody has decided a row yet.")
        session.next_step("review", "Start reviewing")
    else:
        show_agreement(opened, lines)
    show_raters(opened)
    show_items(opened, lines)
