"""Compare the filters, on the open audit's data or a demo, or from a results.csv."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import pandas as pd
import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.charts import draw
from pages.widgets.text import literal
from rnf_core.audits.audit import Audit
from rnf_core.bench import report, statistics
from rnf_core.bench.runner import Protocol
from rnf_core.bench.titles import title, titled
from rnf_core.demos.catalogue import DEMOS
from rnf_core.server.stores import benchmark_results

FULL = Protocol()


def offer_run() -> None:
    sources: dict[str, tuple[str | None, str | None]] = {
        f"Audit: {audit.name}": (audit.id, None) for audit in Audit.all()
    }
    sources |= {f"Demo: {demo.title}": (None, name) for name, demo in reversed(DEMOS.items())}
    default = list(sources).index(opened) if (opened := f"Audit: {session.recall('audit')}") in sources else 0
    left, right = st.columns(2)
    audit, demo = sources[left.selectbox("Data", list(sources), default)]
    noises = left.multiselect(
        "Noises",
        FULL.noises,
        ["uniform-1.5", "normal-1"],
        title,
        help="Added to labels that are scaled to [−1, 1].",
    )
    rates = left.multiselect("Noise rates", FULL.rates, [0.1, 0.3], "{:.0%}".format)
    methods = right.multiselect(
        "Filters",
        FULL.methods,
        FULL.methods,
        title,
        help="The oracle removes exactly the corrupted rows.",
        wrap=True,
    )
    models = right.multiselect("Test models", FULL.models, ["knn", "forest"], title)
    with right.container(horizontal=True):
        repeats = st.number_input("Repeats", 1, 20, 2)
        rows = st.number_input("Rows, at most", 50, 20_000, 500, 100)
    if st.button(
        "Run the benchmark",
        type="primary",
        disabled=jobs.is_running() or not all((noises, rates, methods, models)),
    ):
        protocol = asdict(Protocol(noises, rates, repeats, methods, models, rows, sweep_noises=()))
        # The same choices lead to the same folder, so a cancelled run resumes.
        folder = hashlib.sha256(repr((protocol, audit, demo)).encode()).hexdigest()[:16]
        jobs.start("benchmark", protocol=protocol, audit=audit, demo=demo, folder=folder)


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
        share = ", as a share of the unfiltered" if "nof" in set(results["method"]) else ""
        st.markdown(f"**Test MSE**{share}")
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
    st.subheader("Results")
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
            st.download_button(
                label, make, name, key=f"{key} {name}", on_click="ignore", icon=":material/download:"
            )


with st.container(key="narrow"):
    st.header("Benchmark")
    st.write(
        "The paper's experiment: corrupt some training labels, filter them, "
        "train a model, and test it on untouched rows."
    )
    run_tab, open_tab = st.tabs(["Run one", "Open a results.csv"])
    with run_tab:
        offer_run()
        if (
            latest := benchmark_results(job.result if (job := jobs.finished("benchmark")) else "")
        ) is not None:
            show_results(latest, "run")
    with open_tab:
        if uploaded := st.file_uploader("A results.csv written by `rnf bench`"):
            show_results(uploaded.getvalue(), "opened")
