"""Compare the filters, on the open audit's data or a demo, or from a results.csv."""

import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd
import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.charts import draw
from pages.widgets.downloads import deliver, download_asked
from pages.widgets.fields import starting_at
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.base.errors import listed
from rnf_core.base.wording import counted
from rnf_core.batch.checking import reference_state
from rnf_core.bench import report, statistics
from rnf_core.bench.runner import Protocol
from rnf_core.bench.titles import title, titled
from rnf_core.demos.catalogue import DEMOS
from rnf_core.server.files import benchmark_results
from rnf_core.server.jobs import Job, JobState, benchmark_runs

FULL = Protocol()
USUAL = Protocol(("uniform-1.5", "normal-1"), (0.1, 0.3), 2, FULL.methods, ("knn", "forest"), 500)


def data_titles() -> dict[str, str]:
    audits = {audit.id: f"Audit: {audit.name}" for audit in Audit.all()}
    return audits | {name: f"Demo: {demo.title}" for name, demo in reversed(DEMOS.items())}


def offer_run(last: Mapping[str, Any]) -> None:
    """The form starts from `last`, the arguments of the latest run, however it ended."""
    sources = data_titles()
    likely = (last.get("audit"), last.get("demo"), session.recall("audit"), next(iter(sources)))
    start = Protocol(**last["protocol"]) if last else USUAL

    def several(label: str, field: str, spelt: Callable[[Any], str], hint: str | None = None) -> list[Any]:
        key = starting_at(f"bench {field}", list(getattr(start, field)))
        return st.multiselect(label, getattr(FULL, field), None, spelt, key, hint, wrap=True)

    left, right = st.columns(2)
    with left:
        key = starting_at("bench data", next(each for each in likely if each in sources))
        hint = "An audit's labels are taken as reviewed: corrected, and without the rows that were removed."
        source = st.selectbox("Data", list(sources), 0, sources.__getitem__, key, hint)
        noises = several("Noises", "noises", title, "Added to labels that are scaled to [−1, 1].")
        rates = several("Noise rates", "rates", "{:.0%}".format)
    with right:
        methods = several("Filters", "methods", title, "The oracle removes exactly the corrupted rows.")
        models = several("Test models", "models", title)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        repeats = st.number_input(
            "Repeats", 1, 20, key=starting_at("bench repeats", start.repeats), width=180
        )
        key = starting_at("bench rows", start.most_rows)
        rows = st.number_input("Rows, at most", 50, 20_000, step=100, key=key, width=180)
        is_complete = all((noises, rates, methods, models))
        is_asked = st.button(
            "Run the benchmark", type="primary", disabled=jobs.is_running() or not is_complete
        )
        if not is_complete:
            st.caption("Choose at least one of each.")
    if is_asked:
        audit, demo = (None, source) if source in DEMOS else (source, None)
        protocol = asdict(Protocol(noises, rates, repeats, methods, models, rows, sweep_noises=()))
        # The same choices lead to the same folder, so a cancelled run resumes.
        scoring = audit and reference_state(Audit.with_id(audit))
        folder = hashlib.sha256(repr((protocol, source, scoring)).encode()).hexdigest()[:16]
        jobs.start("benchmark", protocol=protocol, audit=audit, demo=demo, folder=folder)


def chosen_run(finished: Sequence[Job]) -> str:
    """The folder of the results to show: the newest, unless the user picks others."""
    sources, titles = data_titles(), {}
    for job in finished:
        protocol, data = job.arguments["protocol"], job.arguments["audit"] or job.arguments["demo"]
        counts = [counted(len(protocol[f"{name}s"]), name) for name in ("method", "noise", "rate", "model")]
        started = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(job.started))
        titles[job.result] = " · ".join([started, sources.get(data, "A deleted audit"), ", ".join(counts)])
    return st.selectbox("Finished runs", list(titles), 0, titles.__getitem__, f"run after {finished[0].id}")


@st.cache_data(max_entries=4, show_spinner="Reading the results")
def results_in(content: bytes) -> pd.DataFrame:
    return statistics.read_results(content)


def chosen_part(results: pd.DataFrame, key: str) -> pd.DataFrame:
    """The lines for one table, noise, rate or model, where the user asks for that."""
    labels = {"table": "Table", "noise": "Noise", "rate": "Noise rate", "model": "Test model"}
    spellings: dict[str, Callable[[Any], str]] = {"table": str, "rate": "{:.0%}".format}
    wanted = pd.Series(True, results.index)
    with st.container(horizontal=True):
        for column, label in labels.items():
            if len(values := sorted(results[column].unique())) > 1:
                spelt = spellings.get(column, title)
                value = st.selectbox(label, values, None, spelt, f"{key} {column}", placeholder="All")
                wanted &= value is None or results[column] == value
    return results[wanted]


def show_table(table: pd.DataFrame) -> None:
    columns = {title(name): st.column_config.NumberColumn(format="%.3f") for name in table}
    st.dataframe(
        titled(table), column_config={"_index": st.column_config.Column(width=135), **columns}, placeholder=""
    )


def show_comparison(results: pd.DataFrame, key: str) -> None:
    st.caption(literal(report.scope(results)))
    if finding := report.finding(results):
        st.info(literal(finding), icon=":material/leaderboard:")
    left, right = st.columns([4, 5], gap="medium")
    with left:
        st.markdown("**Mean rank by test error**", help="A grey bar joins filters that cannot be told apart.")
        if ranks := statistics.ranks(results):
            draw(report.difference_diagram(ranks), key=f"{key} ranks")
            st.caption(ranks.verdict)
        else:
            st.caption("Ranks need at least two filters.")
    with right:
        st.markdown(f"**{report.errors_heading(results)}**")
        show_table(statistics.relative_errors(results))
    left, right = st.columns([4, 5], gap="medium")
    with left:
        st.markdown("**Time**")
        draw(report.run_times(results), key=f"{key} times")
    with right:
        st.markdown(
            "**Finding the corrupted rows**",
            help="Precision is the share of removed rows that were corrupted, and recall the share of "
            "corrupted rows that were removed. Average precision judges the whole ranking.",
        )
        show_table(statistics.detection(results).drop(columns="seconds"))


def show_results(content: bytes, key: str) -> None:
    results = results_in(content)
    st.subheader(f"Results for {literal(listed(results['table'].unique(), 3))}", anchor=False)
    if (part := chosen_part(results, key)).empty:
        st.info("No trial has those settings. Clear one of them.")
    else:
        show_comparison(part, key)
    downloads: dict[str, tuple[str, Callable[[], bytes]]] = {
        "Results table": ("results.csv", lambda: content),
        "Report": ("report.html", lambda: report.report_bytes(results, None)),
    }
    with st.container(horizontal=True):
        for label, (name, make) in downloads.items():
            if download_asked(label, key=key):
                deliver(name, make)


with st.container(key="narrow"):
    st.header("Benchmark")
    st.write(
        "The paper's experiment: corrupt some training labels, filter them, "
        "train a model, and test it on untouched rows."
    )
    run_tab, open_tab = st.tabs(["Run one", "Open a results.csv"])
    with run_tab:
        runs = benchmark_runs()
        finished = [job for job in runs if job.state is JobState.DONE]
        is_last_done = bool(finished) and finished[0] is runs[0]
        with st.expander("Run another", expanded=not is_last_done) if finished else st.container():
            offer_run(runs[0].arguments if runs else {})
            if runs and runs[0].state in (JobState.CANCELLED, JobState.FAILED):
                st.caption("The last run did not finish. With the same choices, it goes on where it stopped.")
        # An address may also name a folder of results directly.
        named = benchmark_results(session.recall("results") or "")
        if content := named or (benchmark_results(chosen_run(finished)) if finished else None):
            show_results(content, "run")
    with open_tab:
        if uploaded := st.file_uploader("A results.csv written by `rnf bench`"):
            show_results(uploaded.getvalue(), "opened")
