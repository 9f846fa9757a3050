"""Disputes between reviewers, and the rulings that settled them."""

import time
import uuid

import pandas as pd
import streamlit as st

from pages.widgets import session
from pages.widgets.reviewer import needs_name
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.audits.cards import cards
from rnf_core.base.errors import InputError
from rnf_core.export.row_names import row_names
from rnf_core.review.agreement import outcomes
from rnf_core.review.decisions import Action, Decision, described, standing, withdrawals

_PAGE = 10
_DOUBLE_CLICK_SECONDS = 0.8


def show_disputes(audit: Audit, log: pd.DataFrame) -> None:
    verdicts, decided = standing(log), outcomes(log, audit.team.tolerance)
    disputed = decided.index[decided["action"] == Action.DISPUTED].tolist()
    if not disputed and verdicts["reviewer"].nunique() < 2:
        return
    st.subheader(f"Disputes ({len(disputed):,})", anchor=False)
    if not disputed:
        session.next_step("export", "None to settle: go to Export")
        return
    asks = " Type your name above to settle one." if needs_name(audit) else ""
    st.caption(f"Until a dispute is settled, the export leaves its label as it was.{asks}")
    for row in _page_of(disputed, "disputes"):
        _show_dispute(audit, row, verdicts[verdicts["row"] == row])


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
        ruled = described(ruling["action"], ruling["value"], audit.style.show)
        with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"ruling-{row}"):
            text = f"{name}: {ruling['reviewer']} ruled: {ruled}.\n{'; '.join(_answers(audit, answers))}"
            st.text(text, width="stretch")
            st.button(
                "Withdraw",
                key=f"withdraw {audit.id} {ruling['id']} {row}",
                icon=":material/undo:",
                disabled=needs_name(audit),
                on_click=_record,
                args=(audit, withdrawals(log, row, session.reviewer())),
            )


def _page_of(rows: list[int], name: str) -> list[int]:
    pages, page = -(-len(rows) // _PAGE), 1
    if pages > 1:
        page = st.number_input(f"Page of {name}, of {pages:,}", 1, pages, width=180)
    return rows[(page - 1) * _PAGE : page * _PAGE]


def _answers(audit: Audit, verdicts: pd.DataFrame) -> list[str]:
    return [
        f"{v.reviewer}: {described(v.action, v.value, audit.style.show)}" + (f" ({v.note})" if v.note else "")
        for v in verdicts.itertuples()
    ]


def _show_dispute(audit: Audit, row: int, verdicts: pd.DataFrame) -> None:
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
            _show_choices(audit, row, verdicts)


def _show_choices(audit: Audit, row: int, verdicts: pd.DataFrame) -> None:
    key, is_nameless = f"{audit.id} {row}", needs_name(audit)
    proposed = verdicts.loc[verdicts["action"] == Action.CORRECT, "value"].unique()
    choices = [
        ("Keep the label", Action.KEEP, None),
        *((f"Use {audit.style.show(value)}", Action.CORRECT, float(value)) for value in proposed),
        ("Remove the row", Action.REMOVE, None),
    ]
    with st.container(horizontal=True, vertical_alignment="center"):
        offered = st.container(horizontal=True, width="content")
        typed = st.text_input(
            "Another value",
            key=f"value {key}",
            label_visibility="collapsed",
            placeholder="Another value ⏎",
            width=170,
        )
        try:
            if typed.strip():  # its button says how the value was understood
                understood = audit.style.read(typed)
                text, name = f"Use {audit.style.show(understood)}", f"settle {key} typed"
                st.button(
                    text,
                    key=name,
                    type="primary",
                    disabled=is_nameless,
                    on_click=_settle,
                    args=(audit, row, Action.CORRECT, understood),
                )
        except InputError as error:
            st.error(literal(error))
    for text, action, value in choices:
        name = f"settle {key} {action} {value}"
        offered.button(
            text, key=name, disabled=is_nameless, on_click=_settle, args=(audit, row, action, value)
        )


def _settle(audit: Audit, row: int, action: Action, value: float | None) -> None:
    _record(audit, [Decision(uuid.uuid4().hex, row, session.reviewer(), action, value, settles=True)])


def _record(audit: Audit, lines: list[Decision]) -> None:
    """The next row's button moves under the pointer, so the second click of a double click is ignored."""
    if time.monotonic() > st.session_state.get("ruled at", 0) + _DOUBLE_CLICK_SECONDS:
        audit.record(lines)
        st.session_state["ruled at"] = time.monotonic()
