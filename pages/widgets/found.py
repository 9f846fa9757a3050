"""What a check or a scan found: its notes, its lines, and the file that holds them all."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from pages.widgets.downloads import deliver, download_asked
from pages.widgets.text import message

_FORMATS = {
    "probability": st.column_config.NumberColumn(format="%.2f"),
    "reason": st.column_config.TextColumn(width="large"),
}


def show_found(lines: Sequence[Mapping[str, Any]], notes: Sequence[str], file: str, label: str) -> None:
    for note in notes:
        st.caption(message(note))
    if lines:
        st.dataframe(pd.DataFrame(lines), hide_index=True, column_config=_FORMATS, placeholder="")
    if (path := Path(file)).exists() and download_asked(label):  # old files are cleared from the server
        deliver(path.name, path.read_bytes, st.container())
