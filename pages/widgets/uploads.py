"""From an upload to a file that a worker can read."""

from pathlib import Path

import streamlit as st

from pages.widgets.text import literal
from rnf_core.server.files import keep_upload


def upload(label: str, key: str, hint: str | None = None, *, kept: str | None = None) -> str | None:
    """The saved copy's path. `kept` is an earlier upload, which stands until it is replaced or removed.

    The uploader's key stays fixed: changing it would leave the file in memory.
    """
    # An uploader is empty both when it is new to the page and when its file was removed.
    touched = st.session_state.setdefault("touched uploaders", set())
    if key not in st.session_state:
        touched.discard(key)
    file = st.file_uploader(label, key=key, help=hint, on_change=touched.add, args=(key,))
    with st.container(horizontal=True, vertical_alignment="center"):
        if file is None and kept and key not in touched:
            return _offer_kept(kept, key, touched)
    if file is None:
        return None
    saved = st.session_state.setdefault("saved uploads", {})
    if file.file_id not in saved or not Path(saved[file.file_id]).exists():
        saved[file.file_id] = str(keep_upload(file.name, file.getbuffer()))
    return saved[file.file_id]


def _offer_kept(kept: str, key: str, touched: set[str]) -> str | None:
    name = literal(Path(kept).name)
    if not Path(kept).exists():
        st.info(f"{name} has been cleared from the server. Upload it again: your choices are kept.")
        return None
    st.markdown(f":material/description: Using {name}, uploaded earlier.", width="content")
    st.button(
        "Remove", f"remove {key}", on_click=touched.add, args=(key,), type="tertiary", icon=":material/close:"
    )
    return kept
