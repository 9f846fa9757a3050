"""From an upload, or a path on the server, to a file that a worker can read."""

from pathlib import Path

import streamlit as st

from rnf_core.server.stores import keep_upload


def upload(label: str, key: str, hint: str | None = None) -> str | None:
    """The saved copy's path. The uploader's key stays fixed: changing it would leave the file in memory."""
    file = st.file_uploader(label, key=key, help=hint)
    if file is None:
        return None
    saved = st.session_state.setdefault("saved uploads", {})
    if file.file_id not in saved or not Path(saved[file.file_id]).exists():
        saved[file.file_id] = str(keep_upload(file.name, file.getbuffer()))
    return saved[file.file_id]
