"""The welcome, with one-click demos."""

import io

import numpy as np
import streamlit as st
from PIL import Image

from pages.widgets import jobs, session
from rnf_core.demos.catalogue import DEMOS
from rnf_core.demos.opening import ready_demo
from rnf_core.demos.portraits import draw_portrait
from rnf_core.report.html import data_uri

SHOWN_DEMOS = ["portraits", "clinics", "reviews", "digits"]  # numbers, a shared cause, grades and classes


@st.cache_resource(show_spinner=False)
def portrait_strip() -> str:
    rng = np.random.default_rng(5)
    strip = np.hstack([np.asarray(draw_portrait(age, rng)) for age in (5, 16, 32, 55, 84)])
    Image.fromarray(strip).save(buffer := io.BytesIO(), "JPEG", quality=92)
    return str(data_uri(buffer.getvalue()))


def offer_demos(names: list[str]) -> None:
    for column, name in zip(st.columns(len(names), border=True), names, strict=True):
        with column.container(gap="xsmall", height="stretch"):
            st.markdown(f"##### {DEMOS[name].title}")
            st.write(DEMOS[name].blurb)
            st.caption(DEMOS[name].origin)
            st.space("stretch")
            if st.button(
                "Run this demo",
                key=f"demo {name}",
                icon=":material/play_arrow:",
                disabled=jobs.is_running(),
                width="stretch",
            ):
                if ready := ready_demo(name):
                    session.open_audit(ready)
                jobs.start("new_demo", demo=name)


with st.container(key="narrow"):
    words, pictures = st.columns([6, 5], vertical_alignment="center", gap="large")
    with words:
        st.title("Find the wrong labels in your data")
        st.markdown(
            "Numbers, grades or classes, on tables, texts or photos. RNF Audit ranks the labels that are "
            "most likely wrong, says why, and lets you fix each with one key."
        )
        session.next_step("data", "Audit your own data")
    with pictures:
        st.image(portrait_strip(), width="stretch")
        st.html(
            '<div class="ages"><span>5</span><span>16</span><b>▲ 73?</b><span>55</span><span>84</span></div>'
        )

    st.subheader("Or try a demo")
    st.caption("Each takes a few seconds the first time. Its errors are planted, and Tune can reveal them.")
    offer_demos(SHOWN_DEMOS)
    with st.expander("More demos, on real tables"):
        offer_demos([name for name in DEMOS if name not in SHOWN_DEMOS])

    st.space()
    steps = {
        "1. Data": "Upload a table or a zip of photos, or name a database.",
        "2. Tune": "See how far to trust the result, and how much to drop for training.",
        "3. Review": "Keep, correct or remove each suspect, alone or as a team.",
        "4. Export": "Get your own file back with the corrections, or a table to train on.",
    }
    for column, (title, text) in zip(st.columns(len(steps)), steps.items(), strict=True):
        column.markdown(f"**{title}**  \n{text}")
