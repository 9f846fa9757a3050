"""From an upload, or a path on the server, to a file that a worker can read."""

import re
from pathlib import Path

import streamlit as st

from rnf_core.base.files import write_whole
from rnf_core.base.limits import MEGABYTE, Limit
from rnf_core.store.workspace import Workspace


def upload(label: str, key: str, hint: str | None = None) -> str | None:
    """The saved copy's path. The uploader's key stays fixed: changing it would leave the file in memory."""
    file = st.file_uploader(label, key=key, help=hint)
    if file is None:
        return None
    Limit.RNF_MAX_FILE_MB.check(file.size / MEGABYTE, file.name)
    saved = st.session_state.setdefault("saved uploads", {})
    if file.file_id not in saved or not Path(saved[file.file_id]).exists():
        name = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", file.name)[-60:].strip(". ") or "data"
        path = Workspace().scratch_folder() / name
        write_whole(path, file.getbuffer())
        saved[file.file_id] = str(path)
    return saved[file.file_id]
