"""The results: the verdict, the curves and γ, the samples at the cut, and what cleaning gains."""

from dataclasses import replace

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
from rnf_core.base.checks import Check
from rnf_core.detect.causes.checks import SOURCES, TIME
from rnf_core.detect.methods import METHODS
from rnf_core.report.overview import current_checks
from rnf_core.review.tally import Tally
from rnf_core.screens.tune import version
from rnf_core.store.row_names import in_file_terms


@st.cache_resource(max_entries=8, show_spinner=False)
def checks_at(version: str, count: int, _audit: Audit) -> list[Check]:
    checks = current_checks(_audit.current_ranking, _audit.chosen_ranking().count)
    return [replace(check, message=in_file_terms(_audit, check.message)) for check in checks]


def verdict(audit: Audit, tally: Tally) -> str:
    ranking, outlook = audit.chosen_ranking(), tally.outlook
    sentences = [f"**{outlook.total_sentence()}**", outlook.scope_sentence()]
    if tally.reviewed:
        sentences += [tally.found_sentence(), outlook.remaining_sentence() if outlook.remaining else ""]
    scored = f"scored {ranking.totals.scored:,} labels in {literal(repr(audit.origin.label))}."
    return " ".join(filter(None, [*sentences, METHODS[ranking.method].title, scored]))


def review_title(tally: Tally) -> str:
    if not tally.undecided:
        return "Go on reviewing" if tally.reviewed else "Review the top of the ranking"
    return f"Review the {tally.undecided:,} suspects" if tally.undecided > 1 else "Review the suspect"


@st.fragment
def tune(audit: Audit) -> None:
    """All that depends on γ is in this fragment, so it follows each γ that the chart saves."""
    tally, notes = audit.tally, [in_file_terms(audit, note) for note in audit.chosen_ranking().notes]
    checks = checks_at(version(audit), tally.gamma_rows, audit)
    with st.container(key="verdict", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(literal(audit.name), anchor=False, width="stretch")
            fold_checks(checks, notes, audit.origin.label)
            session.next_step("review", review_title(tally), key="review the suspects")
        st.markdown(verdict(audit, tally))
        with st.container(key="warnings", gap="xsmall"):
            cause_notices(audit)
            # Each shared cause has its own line already.
            show_warnings([check for check in checks if check.name not in (SOURCES, TIME)], notes)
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
