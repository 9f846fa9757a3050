"""The method, step by step, beside the paper's simulation."""

import streamlit as st

from pages.widgets.charts import draw
from rnf_core.base.wording import counted
from rnf_core.bench.simulation import peak, simulate
from rnf_core.demos.walkthrough import STEPS, Walkthrough
from rnf_core.report.peak_figure import curves_with_peak

NAMES = list(STEPS)
CHART_HEIGHT = 320  # with its sliders, it fits a laptop's window


def advance() -> None:
    st.session_state["step"] = NAMES[(NAMES.index(st.session_state["step"]) + 1) % len(NAMES)]


@st.fragment
def walk_through() -> None:
    st.subheader("How the filter works, step by step")
    st.session_state.setdefault("step", NAMES[0])
    step = st.pills("Step", NAMES, key="step", required=True, label_visibility="collapsed") or NAMES[0]
    words, forward = st.columns([5, 1], vertical_alignment="center")
    forward.button(
        "Start again" if step == NAMES[-1] else "Next step", type="primary", on_click=advance, width="stretch"
    )
    left, right = st.columns(2)
    share = left.slider("Share of labels corrupted", 0, 40, 15, format="%d%%")
    walk = Walkthrough.of(share / 100, right.slider("Size of the corruption", 0.1, 2.0, 1.0, 0.1))
    words.markdown(f"**{NAMES.index(step) + 1}.** {walk.words(step)}")
    if step == "Choosing γ":
        figure = curves_with_peak(walk.curve, walk.selection.gamma)
    else:
        figure = walk.ranking_figure() if step == "A ranking" else walk.scatter_figure(step)
    draw(figure.update_layout(height=CHART_HEIGHT))
    st.caption(outcome(walk))


def outcome(walk: Walkthrough) -> str:
    removed, corrupted = walk.selection.removed, walk.corrupted
    drops, right = f"γ = {walk.selection.gamma:.0%} drops", int((removed & ~corrupted).sum())
    if not corrupted.any():
        return f"No label is corrupted. {drops} {counted(right, 'right row')}."
    caught = f"{(removed & corrupted).sum()} of the {counted(int(corrupted.sum()), 'corrupted row')}"
    return f"{drops} {caught}, and {counted(right, 'right one')}."


@st.fragment
def simulation() -> None:
    st.subheader("Why that γ? The paper's Figure 1")
    st.markdown(
        "A thousand rows, some noisy, and a ranking that finds only part of them. γ stops where the ranking "
        "stops paying off. At the starting values the paper reports about 16%."
    )
    left, right = st.columns(2)
    noisy = left.slider("Share of noisy labels", 5, 60, 25, format="%d%%")
    ranked = right.slider("Noise ranked correctly", 0, 100, 75, format="%d%%")
    curve = simulate(noisy_share=noisy / 100, ranked_share=ranked / 100)
    draw(curves_with_peak(curve, peak(curve), height=CHART_HEIGHT), key="simulation")


steps, why = st.columns([3, 2], gap="large")
with steps:
    walk_through()
with why:
    simulation()
st.caption(
    "This is the relative noise filter (RNF) of Jiang and Wang, 2022; d · √s and "
    "the squared noise level are our reading of their text. "
    "The default detector keeps the idea, with stronger models and a probability in place of the score."
)
