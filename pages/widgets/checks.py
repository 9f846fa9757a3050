"""What to know about an audit before trusting its suspects."""

from collections import Counter
from collections.abc import Sequence

import streamlit as st

from pages.widgets.charts import draw
from pages.widgets.text import message
from rnf_core.base.checks import Check, CheckName, Status
from rnf_core.base.wording import counted
from rnf_core.report import figures

_NOTES_IN_VIEW = 2
_BADGES: dict[str, str] = {
    Status.PASS: ":blue-badge[:material/check: Pass]",
    Status.WARNING: ":orange-badge[:material/warning: Warning]",
    Status.NOT_RUN: ":gray-badge[:material/remove: Not run]",
}


def fold_checks(checks: Sequence[Check], notes: Sequence[str], label: str) -> None:
    """One line that counts them, and opens on all that they say."""
    counts = Counter(check.status for check in checks)
    parts = [
        counted(counts[Status.PASS], "check passes", "checks pass"),
        counts[Status.WARNING] and counted(counts[Status.WARNING], "warns", "warn"),
        counts[Status.NOT_RUN] and f"{counts[Status.NOT_RUN]} not run",
        len(notes) > _NOTES_IN_VIEW and counted(len(notes) - _NOTES_IN_VIEW, "more note"),
    ]
    line = ", ".join(str(part) for part in parts if part)
    folded = st.popover(line, icon=":material/checklist:", type="tertiary", key="checks", on_change="rerun")
    if not folded.open:
        return
    with folded, st.container(width=620, gap="xsmall"):
        for note in notes[_NOTES_IN_VIEW:]:
            _note(note)
        for check in checks:
            st.markdown(f"{_BADGES[check.status]} **{check.name}.** {message(check.message)}")
        for check in checks:
            if check.name == CheckName.BANDS and check.figures:
                draw(figures.removal_by_band(check.figures["bands"], label))
            elif "caught" in check.figures:
                draw(figures.planted_errors_caught(check.figures))


def show_warnings(checks: Sequence[Check], notes: Sequence[str]) -> None:
    for check in checks:
        if check.status == Status.WARNING:
            st.markdown(f"{_BADGES[check.status]} **{check.name}.** {message(check.message)}")
    for note in notes[:_NOTES_IN_VIEW]:
        _note(note)


def _note(note: str) -> None:
    st.markdown(f":gray-badge[:material/info: Note] {message(note)}")
