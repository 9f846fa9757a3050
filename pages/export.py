"""Downloads: the cleaned file, the tables, and the report. Each reads only the stored files that it needs."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.downloads import deliver, download_asked
from pages.widgets.elsewhere import choose_siblings, offer_import
from pages.widgets.text import literal, message
from rnf_core.audits.audit import Audit
from rnf_core.audits.training import plan_training
from rnf_core.base.errors import InputError
from rnf_core.base.files import file_stem
from rnf_core.base.wording import counted
from rnf_core.detect.subjects.consensus import has_consensus
from rnf_core.export.choices import Output, Unreviewed
from rnf_core.export.cleaned import LOSSES, Cleaning, cleaned_name
from rnf_core.export.training import Training
from rnf_core.io.changes import Caveat, Risk
from rnf_core.io.tables import FORMATS, fits_a_sheet
from rnf_core.schema.roles import Role

UNREVIEWED = {
    Unreviewed.LEAVE: "Leave them as they are",
    Unreviewed.DROP: "Drop those that γ removes",
    Unreviewed.SUGGEST: "Use the suggested value",
    Unreviewed.WEIGHT: "Add a weight column",
}
CELLS_AT_ONCE = 300_000  # beyond this, a file is made by a job, which can be cancelled or left to run


@contextmanager
def card(title: str, about: str) -> Iterator[None]:
    """What goes wrong in one card spares the others."""
    with st.container(border=True, height="stretch", gap="xsmall"):
        st.subheader(title, anchor=False)
        st.caption(about)
        try:
            yield
        except InputError as error:
            st.error(message(error), icon=":material/error:")


def offer(
    audit: Audit, label: str, what: Output, name: str, *, disabled: bool = False, **options: Any
) -> None:
    """The file is made at the click, so it holds every decision up to then."""
    if download_asked(label, primary=what is Output.CLEANED, disabled=disabled):
        if what is not Output.DECISIONS and is_large(audit) and not jobs.is_running():
            jobs.start("export", audit=audit.id, name=name, what=what, **options)
        deliver(name, lambda: audit.export(what, **options))


def is_large(audit: Audit) -> bool:
    return audit.run.rows * len(audit.encoding.columns) > CELLS_AT_ONCE


def caveats_of(audit: Audit, cleaning: Cleaning) -> list[Caveat]:
    changes = cleaning.changes
    return caveats_once(
        f"{audit.id} {changes.weights is None} {replace(changes, weights=None)}", audit, cleaning
    )


@st.cache_resource(max_entries=16, ttl=600, show_spinner="Checking what can be kept…")
def caveats_once(stamp: str, _audit: Audit, _cleaning: Cleaning) -> list[Caveat]:
    return _audit.caveats(_cleaning)


def offer_cleaned(audit: Audit, choices: dict[str, Any]) -> None:
    """What the user chooses goes into `choices`, so that the report tells of the same file."""
    choices["unreviewed"] = st.radio(
        "Suspects that nobody has reviewed", list(UNREVIEWED), 0, UNREVIEWED.__getitem__, horizontal=True
    )
    with st.container(gap="xsmall"):
        choices["including"] = choose_siblings(audit)
        cleaning = audit.cleaning(**choices)
        if any(caveat.risk in (Risk.AVOIDABLE, Risk.UNSAFE) for caveat in caveats_of(audit, cleaning)):
            choices["mark"] = st.checkbox("Mark rows in a new column instead of removing them")
            cleaning = audit.cleaning(**choices)
        (st.warning if cleaning.disputed else st.info)(message(cleaning.summary()))
        for note in cleaning.left_out:
            st.warning(message(note))
        for caveat in (caveats := caveats_of(audit, cleaning)):
            (st.caption if caveat.risk is Risk.NOTICE else st.warning)(message(caveat.text))
        is_unsafe = any(caveat.risk is Risk.UNSAFE for caveat in caveats)
        losses = [caveat.text for caveat in caveats if caveat.risk in LOSSES]
        # Its key is what it agrees to, so another loss asks again.
        accepts = (
            bool(losses)
            and not is_unsafe
            and st.checkbox("I accept that in the cleaned file", key=str(losses))
        )
    if audit.run.whole is not None:
        show_command(audit, f"--what cleaned --unreviewed {choices['unreviewed']} --out cleaned")
        return
    with st.container(horizontal=True):
        is_blocked, name = is_unsafe or (bool(losses) and not accepts), cleaned_name(audit)
        offer(
            audit, "Cleaned file", Output.CLEANED, name, disabled=is_blocked, accept_losses=accepts, **choices
        )
        if audit.origin.reading.database.get("table"):
            offer(
                audit, "SQL statements", Output.SQL, f"{name.removesuffix('-cleaned.parquet')}.sql", **choices
            )
        if cleaning.disputed:
            session.next_step("team", "Settle the disputes", primary=False)
        elif not cleaning.changes.corrections and not cleaning.changes.dropped:
            session.next_step("review", "Review some suspects first", primary=False)
    if audit.origin.reading.database.get("table"):
        st.caption("To preview the changes to the database, and then to make them with a way back:")
        st.code(f"rnf apply {shlex.quote(audit.name)} DATABASE", language="sh")


def show_command(audit: Audit, options: str) -> None:
    st.caption("This is too large to download. Write it with:")
    st.code(f"rnf export {shlex.quote(audit.name)} {options}", language="sh", wrap_lines=True)


def offer_tables(audit: Audit, stem: str) -> None:
    formats, tables = list(FORMATS), {"Ranked table": Output.RANKED, "Decision log": Output.DECISIONS}
    with suppress(InputError):  # the log needs none of this
        if audit.run.whole is not None:
            show_command(audit, "--what ranked --out ranked.parquet")
            del tables["Ranked table"]
        formats = [each for each in FORMATS if each != "xlsx" or fits_a_sheet(audit.cells)]
        has_items = any(c.role is Role.SUBJECT or c.names_items for c in audit.encoding.columns)
        if has_items and has_consensus(audit.dataset):
            tables["Raters' consensus"] = Output.CONSENSUS
    with st.container(horizontal=True):
        kind = st.selectbox("Format", formats, label_visibility="collapsed", width=120)
        for label, what in tables.items():
            offer(audit, label, what, f"{stem}-{what}.{kind}", kind=kind)


def offer_to_share(audit: Audit, stem: str, choices: dict[str, Any]) -> None:
    with st.container(horizontal=True):
        offer(audit, "Report", Output.REPORT, f"{stem}-report.html", **choices)
        offer(audit, "Whole audit", Output.AUDIT, f"{stem}.rnf")
        unlabelled = audit.origin.unlabelled
        if unlabelled and download_asked(f"List of the {counted(len(unlabelled), 'unlabelled picture')}"):
            deliver(f"{stem}-unlabelled.txt", "\n".join(unlabelled).encode)
        if audit.has_pictures:
            offer(audit, "Contact sheet of the top 60", Output.CONTACT_SHEET, f"{stem}-top-60.jpg")


@st.cache_resource(max_entries=8, ttl=600, show_spinner="Comparing the treatments…")
def training_once(stamp: str, _audit: Audit) -> Training:
    return plan_training(_audit)


def offer_training(audit: Audit, stem: str) -> None:
    """Nothing is worked out until it is opened."""
    if audit.run.whole is not None:
        return
    folded = st.expander("Train a model on it", key=f"training {audit.id}", on_change="rerun")
    if not folded.open:
        return
    with folded:
        gain, name = audit.study("gain"), f"{stem}-training.csv"
        plan = training_once(f"{audit.id} {audit.state} {None if gain is None else gain.to_json()}", audit)
        st.write(literal(plan.reason))
        st.caption(
            "The decisions apply first. Other labels are a model's estimates, so keep this for training."
        )
        st.code(plan.code(name), language="python", wrap_lines=True)
        offer(audit, "Training table", Output.TRAINING, name, treatment=plan.treatment.value)


def show_counts(audit: Audit) -> None:
    try:
        tally = audit.tally
    except InputError as error:
        st.warning(message(error), icon=":material/warning:")
        return
    counts = (
        tally.suspects_sentence(),
        tally.found_sentence() * bool(tally.reviewed),
        tally.unsettled_sentence(),
    )
    outlook = (tally.outlook.remaining_sentence(), tally.outlook.basis_sentence())
    st.write(" ".join(filter(None, [*counts, *outlook, tally.gamma_sentence()])))


opened = session.require_audit()
with st.container(key="narrow"):
    st.header(f"Export {literal(opened.name)}", anchor=False)
    stem, chosen = file_stem(opened.origin.file) or "audit", dict[str, Any]()
    show_counts(opened)
    with card("Cleaned data", "Your own file, in its own format and order, with the corrections made."):
        offer_cleaned(opened, chosen)
    left, right = st.columns(2)
    with left, card("Tables", "Every row with its rank, score and reason; and who decided what, and when."):
        offer_tables(opened, stem)
    with (
        right,
        card("To share", "A report that opens in any browser, or the whole audit for another machine."),
    ):
        offer_to_share(opened, stem, chosen)
    try:
        offer_training(opened, stem)
    except InputError as error:
        st.error(message(error), icon=":material/error:")
    offer_import(opened)
