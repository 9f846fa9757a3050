"""How a team shares the queue, how far it agrees, and its disputes."""

import uuid

import pandas as pd
import streamlit as st

from pages.widgets import session
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.audits.cards import cards
from rnf_core.base.wording import shown
from rnf_core.review.agreement import Team, agreement, outcomes, reviewer_table
from rnf_core.review.decisions import Decision, described, standing

DISPUTES_SHOWN = 10


def choose_rules(audit: Audit) -> None:
    team = audit.team
    with st.form("rules"):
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
        tolerance = third.number_input(
            "Two values agree within", 0.0, value=float(team.tolerance), format="%g"
        )
        if st.form_submit_button("Save for everyone"):
            audit.set_team(Team(tolerance, overlap / 100 if is_split else None, blind))
            st.rerun()


def settle(audit: Audit, row: int, action: str, value: float | None) -> None:
    audit.record([Decision(uuid.uuid4().hex, row, session.reviewer(), action, value, settles=True)])
    st.rerun()


def show_dispute(audit: Audit, row: int, verdicts: pd.DataFrame) -> None:
    card = cards(audit, audit.ranking, [row])[0]
    with st.container(border=True, horizontal=True, key=f"dispute-{row}"):
        if card["picture"]:
            st.image(card["picture"], width=150)
        with st.container(gap="xsmall"):
            st.markdown(
                f"**Row {row}**, labelled "
                f"{literal(card['text'].get('label', 'nothing'))}. "
                f"{literal(card['reason'])}"
            )
            st.text("   ".join(f"{name}: {value}" for name, value in card["values"]))
            for verdict in verdicts.itertuples():
                st.text(
                    f"{verdict.reviewer}: {described(verdict.action, verdict.value)}"
                    + (f" ({verdict.note})" if verdict.note else "")
                )
            with st.container(horizontal=True, vertical_alignment="center"):
                proposed = verdicts.loc[verdicts["action"] == "correct", "value"].unique()
                choices = [
                    ("Keep the label", "keep", None),
                    *((f"Use {shown(v)}", "correct", float(v)) for v in proposed),
                    ("Remove the row", "remove", None),
                ]
                for text, action, value in choices:
                    if st.button(text, key=f"settle {row} {action} {value}"):
                        settle(audit, row, action, value)
                typed = st.number_input(
                    "Another value",
                    value=None,
                    format="%g",
                    key=f"value {row}",
                    label_visibility="collapsed",
                    placeholder="Another value",
                    width=210,
                )
                if st.button("Use it", key=f"settle {row} typed", disabled=typed is None):
                    settle(audit, row, "correct", typed)


opened = session.require_audit()
log, labels = opened.log(), opened.dataset.labels
verdicts_now = standing(log)
with st.container(key="narrow"):
    st.header("Team")
    st.caption("Each reviewer opens the Review page of this audit and types their name at its top right.")
    choose_rules(opened)
    if verdicts_now.empty:
        st.write("Nobody has decided a row yet.")
        session.next_step("review", "Start reviewing")
        st.stop()

    st.subheader("Agreement")
    pairs, share = agreement(log, labels, opened.team.tolerance)
    st.write(
        f"**{share:.0%}** of {pairs:,} pairs of answers on the same row "
        f"agree within {shown(opened.team.tolerance)}."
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
    st.dataframe(reviewer_table(log, labels), hide_index=True, column_config=titles, placeholder="")

    settled = outcomes(log, opened.team.tolerance)
    disputed = settled.index[settled["action"] == "disputed"].tolist()
    st.subheader(f"Disputes ({len(disputed):,})")
    if disputed:
        st.caption("Until a dispute is settled, the export leaves its label as it was.")
    else:
        session.next_step("export", "None to settle: go to Export")
    for each in disputed[:DISPUTES_SHOWN]:
        show_dispute(opened, each, verdicts_now[verdicts_now["row"] == each])
