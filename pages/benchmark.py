"""Compare the filters, on the open audit's data or a demo, or from a results.csv."""

import hashlib
import re
from dataclasses import asdict

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.charts import draw
from pages.widgets.text import literal
from rnf_core.bench import report, statistics
from rnf_core.bench.models import MODELS
from rnf_core.bench.runner import Protocol
from rnf_core.demos.catalogue import DEMOS
from rnf_core.review.workspace import Workspace

FULL = Protocol()


def offer_run() -> None:
    sources: dict[str, tuple[str | None, str | None]] = {
        f"Audit: {name}": (name, None) for name in Workspace().created()
    }
    sources |= {f"Demo: {demo.title}": (None, name) for name, demo in reversed(DEMOS.items())}
    default = list(sources).index(opened) if (opened := f"Audit: {session.recall('audit')}") in sources else 0
    left, right = st.columns(2)
    name, demo = sources[left.selectbox("Data", list(sources), default)]
    noises = left.multiselect("Noises", FULL.noises, ["uniform-1.5", "normal-1"])
    rates = left.multiselect("Noise rates", FULL.rates, [0.1, 0.3], "{:.0%}".format)
    methods = right.multiselect(
        "Filters",
        FULL.methods,
        FULL.methods,
        help="nof is no filtering; oracle removes exactly the corrupted rows.",
    )
    models = right.multiselect("Test models", FULL.models, ["knn", "forest"], MODELS.__getitem__)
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
        folder = hashlib.sha256(repr((protocol, name, demo)).encode()).hexdigest()[:16]
        jobs.start("benchmark", protocol=protocol, name=name, demo=demo, folder=folder)


def latest_results() -> bytes | None:
    folder = session.recall("results") or ""
    path = Workspace().root / "benchmarks" / folder / "results.csv"
    return path.read_bytes() if re.fullmatch("[0-9a-f]{16}", folder) and path.exists() else None


def show_results(content: bytes) -> None:
    results = statistics.read_results(content)
    st.subheader("Results")
    st.caption(literal(report.scope(results)))
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown("**Mean rank by test error**", help="A grey bar joins filters that cannot be told apart.")
        if ranks := statistics.ranks(results):
            draw(report.difference_diagram(ranks))
            st.caption(ranks.verdict)
        else:
            st.caption("Ranks need at least two filters.")
        st.markdown("**Time**")
        draw(report.run_times(results))
    with right:
        st.markdown(
            "**Test MSE**" + (", as a share of the unfiltered" if "nof" in set(results["method"]) else "")
        )
        st.dataframe(statistics.relative_errors(results).round(3), placeholder="")
        st.markdown("**Finding the corrupted rows**")
        st.dataframe(statistics.detection(results).round(3), placeholder="")
    with st.container(horizontal=True):
        st.download_button(
            "Results table", content, "results.csv", on_click="ignore", icon=":material/download:"
        )
        st.download_button(
            "Report",
            lambda: report.report_bytes(results, None),
            "report.html",
            on_click="ignore",
            icon=":material/download:",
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
    uploaded = open_tab.file_uploader("A results.csv written by `rnf bench`")
    if (shown := uploaded.getvalue() if uploaded else latest_results()) is not None:
        show_results(shown)
