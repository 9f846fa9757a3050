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

DEMOS_ABREAST = 3


@st.cache_resource(show_spinner=False)
def portrait_strip() -> str:
    rng = np.random.default_rng(5)
    strip = np.hstack([np.asarray(draw_portrait(age, rng)) for age in (5, 16, 32, 55, 84)])
    Image.fromarray(strip).save(buffer := io.BytesIO(), "JPEG", quality=92)
    return str(data_uri(buffer.getvalue()))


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
    places = [
        place for _ in range(0, len(DEMOS), DEMOS_ABREAST) for place in st.columns(DEMOS_ABREAST, border=True)
    ]
    for column, (name, demo) in zip(places, DEMOS.items(), strict=False):
        with column.container(gap="xsmall", height="stretch"):
            st.markdown(f"#### {demo.title}")
            st.write(demo.blurb)
            st.caption(demo.origin)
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

    st.space()
    steps = {
        "1. Data": "Upload a table, image features or a zip of photos.",
        "2. Tune": "See how far to trust the result, and how much to drop for training.",
        "3. Review": "Keep, correct or remove each suspect, alone or as a team.",
        "4. Export": "Get your own file back, changed only where you decided.",
    }
    for column, (title, text) in zip(st.columns(len(steps)), steps.items(), strict=True):
        column.markdown(f"**{title}**  \n{text}")
