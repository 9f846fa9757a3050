"""Downloads that are made when they are asked for.

Streamlit's own deferred download hides errors, gives up after three minutes, and dies with the server.
So a plain button makes the file, and a script then presses a download button that holds it.
"""

import uuid
from collections.abc import Callable
from contextlib import nullcontext

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets import session
from pages.widgets.text import literal, message
from rnf_core.base.errors import InputError
from rnf_core.base.permissions import require_owner

_PRESS_WHEN_DRAWN = """<script>(function press(key, tries) {
  const [button, pressed] = [document.querySelector(`.st-key-${key} button:enabled`), `pressed ${key}`];
  if (sessionStorage.getItem(pressed)) return;
  if (!button) return tries && setTimeout(press, 100, key, tries - 1);
  sessionStorage.setItem(pressed, "yes");
  button.click();
})("%s", 600)</script>"""


def download_asked(label: str, *, primary: bool = False, disabled: bool = False, key: str = "") -> bool:
    return st.button(
        label,
        f"download {key} {label}",
        icon=":material/download:",
        type="primary" if primary else "secondary",
        disabled=disabled,
    )


def deliver(
    name: str,
    make: Callable[[], bytes],
    place: DeltaGenerator | None = None,
    *,
    key: str = "",
    on_dismiss: Callable[[], None] | None = None,
) -> None:
    """The wait, and then the file or what went wrong, float in view. In the page, they belong to `place`."""
    key = key or uuid.uuid4().hex  # so that each file is a new element, whose script runs
    with place or nullcontext(), session.notice(f"download-{key}"):
        try:
            require_owner("download a file")
            with st.spinner(f"Making {literal(name)}", show_time=True):
                content = make()
        except InputError as error:
            st.error(message(error), icon=":material/error:")
        else:
            _hand_over(name, content, f"file-{key}")
        st.button("Dismiss", f"dismiss {key}", on_click=on_dismiss)


def _hand_over(name: str, content: bytes, key: str) -> None:
    st.markdown(f":material/check: {literal(name)} is ready.", width="stretch")
    st.download_button("Save it again", content, name, key=key, on_click="ignore")
    press_when_drawn(key)


def press_when_drawn(key: str) -> None:
    """Has the browser press the button with this key, once."""
    st.html(_PRESS_WHEN_DRAWN % key, unsafe_allow_javascript=True, width="content")
