"""Disputes between reviewers, and the rulings that settled them."""

import time
import uuid
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pages.widgets import session
from pages.widgets.causes import DOUBLE_CLICK_SECONDS, telling_refusals
from pages.widgets.reviewer import needs_name
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError
from rnf_core.review.agreement import outcomes
from rnf_core.review.decisions import Action, Decision, described, last_seen, standing, withdrawals
from rnf_core.review.usual_values import is_unusual
from rnf_core.screens.cards import cards
from rnf_core.store.intake import unusual_value_message
from rnf_core.store.row_names import row_names

_PAGE = 10


def show_disputes(audit: Audit, log: pd.DataFrame) -> None:
    """The rows on which reviewers differ, and then those on which all who looked were unsure."""
    verdicts, decided = standing(log), outcomes(log, audit.team.tolerance)
    disputed, unsure = (
        decided.index[decided["action"] == each].tolist() for each in (Action.DISPUTED, Action.UNSURE)
    )
    asks = " Type your name above to settle one." if needs_name(audit) else ""
    if disputed or verdicts["reviewer"].nunique() > 1:
        st.subheader(f"Disputes ({len(disputed):,})", anchor=False)
        if disputed:
            st.caption(f"Until a dispute is settled, the export leaves its label as it was.{asks}")
        else:
            session.next_step("export", "None to settle: go to Export")
    for row in _page_of(disputed, "disputes"):
        _show_dispute(audit, row, verdicts[verdicts["row"] == row], last_seen(log))
    if unsure:
        st.subheader(f"Unsure ({len(unsure):,})", anchor=False)
        st.caption(f"Nobody who looked at these could tell, so the export leaves them as they were.{asks}")
    for row in _page_of(unsure, "unsure rows"):
        _show_dispute(audit, row, verdicts[verdicts["row"] == row], last_seen(log))


def show_rulings(audit: Audit, log: pd.DataFrame) -> None:
    verdicts = standing(log)
    rulings = verdicts[verdicts["settles"]].drop_duplicates("row", keep="last").iloc[::-1].set_index("row")
    if rulings.empty:
        return
    st.subheader(f"Rulings ({len(rulings):,})", anchor=False)
    st.caption(
        "The export follows a ruling, whatever is answered later. Withdraw it to decide the row again."
    )
    rows = _page_of(rulings.index.tolist(), "rulings")
    for row, name in zip(rows, row_names(audit, rows), strict=True):
        ruling, answers = rulings.loc[row], verdicts[(verdicts["row"] == row) & ~verdicts["settles"]]
        ruled = described(ruling["action"], ruling["value"], audit.style.show, ruling["cells"])
        with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"ruling-{row}"):
            text = f"{name}: {ruling['reviewer']} ruled: {ruled}.\n{'; '.join(_answers(audit, answers))}"
            st.text(text, width="stretch")
            st.button(
                "Withdraw",
                key=f"withdraw {audit.id} {ruling['id']} {row}",
                icon=":material/undo:",
                disabled=needs_name(audit),
                on_click=_record,
                args=(audit, withdrawals(log, row, session.reviewer()), last_seen(log)),
            )


def _page_of(rows: list[int], name: str) -> list[int]:
    pages, page = -(-len(rows) // _PAGE), 1
    if pages > 1:
        page = st.number_input(f"Page of {name}, of {pages:,}", 1, pages, width=180)
    return rows[(page - 1) * _PAGE : page * _PAGE]


def _answers(audit: Audit, verdicts: pd.DataFrame) -> list[str]:
    return [
        f"{v.reviewer}: {described(v.action, v.value, audit.style.show, v.cells)}"
        + (f" ({v.note})" if v.note else "")
        for v in verdicts.itertuples()
    ]


def _show_dispute(audit: Audit, row: int, verdicts: pd.DataFrame, seen: int) -> None:
    card = cards(audit, audit.ranking, [row])[0]
    with st.container(border=True, horizontal=True, key=f"dispute-{row}"):
        if card["picture"]:
            st.image(card["picture"], width=150)
        with st.container(gap="xsmall"):
            label = literal(card["text"]["label"] or "nothing")
            st.markdown(f"**{literal(card['name'])}**, labelled {label}. {literal(card['reason'])}")
            st.caption(literal(" · ".join(f"{name}: {value}" for name, value in card["values"])))
            for answer in _answers(audit, verdicts):
                st.text(answer)
            _show_choices(audit, row, verdicts, seen)


def _show_choices(audit: Audit, row: int, verdicts: pd.DataFrame, seen: int) -> None:
    """A button's callback keeps what was `seen` when it was drawn, so a ruling on a stale page is refused."""
    key = f"{audit.id} {row}"

    def offer(text: str, name: str, action: Action, value: float | None = None, **style: Any) -> None:
        # To side with a correction is to take all of it.
        cells = max(verdicts.loc[verdicts["value"] == value, "cells"], default="")
        ruling = Decision(uuid.uuid4().hex, row, session.reviewer(), action, value, settles=True, cells=cells)
        arguments = (audit, [ruling], seen)
        st.button(
            text,
            f"settle {key} {name}",
            on_click=_record,
            args=arguments,
            disabled=needs_name(audit),
            **style,
        )

    with st.container(horizontal=True, vertical_alignment="center"):
        offer("Keep the label", f"{Action.KEEP} None", Action.KEEP)
        for value in verdicts.loc[verdicts["action"] == Action.CORRECT, "value"].unique().tolist():
            offer(
                f"Use {literal(audit.style.show(value))}", f"{Action.CORRECT} {value}", Action.CORRECT, value
            )
        offer("Remove the row", f"{Action.REMOVE} None", Action.REMOVE)
        typed = st.text_input(
            "Another value",
            key=f"value {key}",
            label_visibility="collapsed",
            placeholder="Another value ⏎",
            width=170,
        )
        if not typed.strip():
            return
        try:
            value = audit.style.read(typed)
        except InputError as error:
            st.error(literal(error))
            return
        text = f"Use {literal(audit.style.show(value))}"  # the button says how the value was understood
        if is_unusual(audit.chosen_ranking(), np.array([row]), np.array([value]))[0]:
            st.warning(literal(f"{unusual_value_message(audit, value)} Do you mean it?"))
            offer(f"{text} all the same", f"unusual {value}", Action.CORRECT, value)
        else:
            offer(text, "typed", Action.CORRECT, value, type="primary")


@telling_refusals()
def _record(audit: Audit, lines: list[Decision], seen: int) -> None:
    """The next row's button moves under the pointer, so the second click of a double click is ignored."""
    if time.monotonic() > st.session_state.get("ruled at", 0) + DOUBLE_CLICK_SECONDS:
        # Every value on a button was asked about: when a reviewer gave it, or beside that button.
        audit.record([replace(line, reviewer=session.reviewer()) for line in lines], seen=seen, confirm=True)
        st.session_state["ruled at"] = time.monotonic()
