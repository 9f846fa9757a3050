"""The method, step by step, beside the paper's simulation."""

import streamlit as st

from pages.widgets.charts import draw
from rnf_core.bench.simulation import peak, simulate
from rnf_core.demos.walkthrough import STEPS, Walkthrough
from rnf_core.report.figures import curves

NAMES = list(STEPS)


def advance() -> None:
    st.session_state["step"] = NAMES[(NAMES.index(st.session_state["step"]) + 1) % len(NAMES)]


@st.fragment
def walk_through() -> None:
    st.subheader("The filter, step by step")
    st.session_state.setdefault("step", NAMES[0])
    step = st.pills("Step", NAMES, key="step", required=True, label_visibility="collapsed") or NAMES[0]
    words, forward = st.columns([5, 1], vertical_alignment="center")
    words.markdown(f"**{NAMES.index(step) + 1}.** {STEPS[step]}")
    forward.button(
        "Start again" if step == NAMES[-1] else "Next step", type="primary", on_click=advance, width="stretch"
    )
    stage = st.container()
    left, right = st.columns(2)
    share = left.slider("Share of labels corrupted", 0, 40, 15, format="%d%%")
    walk = Walkthrough.of(share / 100, right.slider("Size of the corruption", 0.1, 2.0, 1.0, 0.1))
    with stage:
        if step == "Choosing γ":
            draw(curves(walk.curve, walk.selection.gamma, height=400))
        else:
            draw(walk.ranking_figure() if step == "A ranking" else walk.scatter_figure(step))
    removed = walk.selection.removed
    st.caption(
        f"γ = {walk.selection.gamma:.0%} drops "
        f"{(removed & walk.corrupted).sum()} of the "
        f"{walk.corrupted.sum()} "
        f"corrupted rows, and {(removed & ~walk.corrupted).sum()} right ones."
    )


@st.fragment
def simulation() -> None:
    st.subheader("Why that γ? The paper's Figure 1")
    st.markdown(
        "A thousand rows, some noisy, and a ranking that finds only part of them. γ stops where the ranking "
        "stops paying off. At the starting values the paper reports about 16%."
    )
    stage = st.container()
    left, right = st.columns(2)
    noisy = left.slider("Share of noisy labels", 5, 60, 25, format="%d%%")
    ranked = right.slider("Noise ranked correctly", 0, 100, 75, format="%d%%")
    curve = simulate(noisy_share=noisy / 100, ranked_share=ranked / 100)
    with stage:
        draw(curves(curve, peak(curve), height=440), key="simulation")


st.header("How it works")
steps, figure = st.columns([3, 2], gap="large")
with steps:
    walk_through()
with figure:
    simulation()
st.caption(
    "This is the relative noise filter (RNF) of Jiang and Wang, 2022; d · √s and "
    "the squared noise level are our reading of their text. "
    "The default detector keeps the idea, with stronger models and a probability in place of the score."
)
