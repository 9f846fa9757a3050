"""The results: the verdict, the curves and γ, the samples at the cut, and what cleaning gains."""

import streamlit as st

from pages.widgets import session
from pages.widgets.causes import cause_notices
from pages.widgets.checks import fold_checks, show_warnings
from pages.widgets.cut import cut_chart
from pages.widgets.later import show_comparison
from pages.widgets.settings import show_settings
from pages.widgets.studies import show_gain, show_methods
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.findings.checks import Check
from rnf_core.report.overview import current_checks
from rnf_core.review.tally import Tally
from rnf_core.score.methods import METHODS


@st.cache_resource(max_entries=8, show_spinner=False)
def checks_at(run: str, count: int, _audit: Audit) -> list[Check]:
    return current_checks(_audit.chosen_ranking(run), count)


def verdict(audit: Audit, tally: Tally) -> str:
    ranking = audit.chosen_ranking()
    sentences = [f"**{tally.total_sentence()}**" if tally.total else tally.total_sentence()]
    if tally.reviewed:
        sentences += [tally.found_sentence(), tally.remaining_sentence() if tally.remaining else ""]
    scored = f"scored {ranking.scored:,} labels in {literal(repr(audit.origin.label))}."
    return " ".join([*sentences, METHODS[ranking.method].title, scored])


def review_title(tally: Tally) -> str:
    if not tally.suspects:
        return "Review the top of the ranking"
    return f"Review the {tally.suspects:,} suspects" if tally.suspects > 1 else "Review the suspect"


@st.fragment
def tune(audit: Audit) -> None:
    """All that depends on γ is in this fragment, so it follows each γ that the chart saves."""
    tally, notes = audit.tally, audit.chosen_ranking().notes
    checks = checks_at(audit.state.run, tally.gamma_rows, audit)
    with st.container(key="verdict", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(literal(audit.name), anchor=False, width="stretch")
            fold_checks(checks, notes, audit.origin.label)
            session.next_step("review", review_title(tally), key="review the suspects")
        st.markdown(verdict(audit, tally))
        with st.container(key="warnings", gap="xsmall"):
            cause_notices(audit)
            show_warnings(checks, notes)
        cut_chart(audit)
    if planted := audit.origin.planted:
        st.caption(literal(planted.credit))
    gain, methods = st.tabs(["Did cleaning help?", "Compare methods"])
    with gain:
        show_gain(audit)
    with methods:
        show_methods(audit)


st.html(session.ASSETS / "tune.css")
opened = session.require_audit()
tune(opened)
show_comparison(opened)
show_settings(opened)
