"""What a check or a scan found: its notes, its lines, and the file that holds them all."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from pages.widgets import jobs
from pages.widgets.downloads import deliver, download_asked
from pages.widgets.text import message

_FORMATS = {
    "probability": st.column_config.NumberColumn(format="%.2f"),
    "reason": st.column_config.TextColumn(width="large"),
}


def stamp_of(*subject: object) -> str:
    """All that an answer depends on, in a word."""
    return hashlib.sha256(repr(subject).encode()).hexdigest()


def answer(kind: str, stamp: str) -> Mapping[str, Any] | None:
    """The last result of this kind of job, for as long as it is about what is on the page."""
    job = jobs.finished(kind)
    return job.result if job and job.result.get("stamp") == stamp else None


def show_found(lines: Sequence[Mapping[str, Any]], notes: Sequence[str], file: str, label: str) -> None:
    for note in notes:
        st.caption(message(note))
    if lines:
        table = pd.DataFrame(lines).drop(columns="row").set_index("row_name").rename_axis("row")
        st.dataframe(table, column_config=_FORMATS, placeholder="")
    if (path := Path(file)).exists() and download_asked(label):  # old files are cleared from the server
        deliver(path.name, path.read_bytes, st.container())
