"""What an upload holds: the numbers in its pictures' paths, and the files that are not used."""

import numpy as np
import pandas as pd
import streamlit as st

from pages.widgets.text import literal
from rnf_core.base.wording import shown
from rnf_core.io.pictures.path_labels import Candidate
from rnf_core.io.source import Source
from rnf_core.schema.column_titles import column_title

_BARS = 20


def show_candidates(source: Source, key: str) -> str | None:
    """The label that the user picked among the numbers in the paths, or else the likely one, if any."""
    candidates = source.candidates
    if len(candidates) < 2:
        return source.likely_label
    names = [candidate.name for candidate in candidates]
    likely = names.index(source.likely_label) if source.likely_label in names else None
    titles = {name: column_title(name, source.table.reading) for name in names}
    with st.expander(f"The pictures' paths hold {len(names)} numbers", expanded=likely is None):
        st.dataframe(
            pd.DataFrame({"Place": titles[each.name]} | _described(each) for each in candidates),
            hide_index=True,
            column_config={"Values": st.column_config.BarChartColumn(y_min=0)},
        )
        return st.radio(
            "Which is the label?", names, likely, lambda name: literal(titles[name]), key=key, horizontal=True
        )


def show_unused(source: Source) -> None:
    unused = dict.fromkeys(source.unlabelled, "A picture that no row names") | dict(source.unused)
    if unused:
        with st.expander(f"Files that are not used ({len(unused):,})"):
            st.dataframe(pd.DataFrame(unused.items(), columns=["File", "Why"]), hide_index=True)


def _described(candidate: Candidate) -> dict[str, object]:
    known = candidate.known
    return {
        "Examples": ";  ".join(f"{path} → {value}" for path, value in candidate.examples[:2]),
        "Range": f"{shown(known.min())} to {shown(known.max())}",
        "Values": np.histogram(known, np.linspace(known.min(), known.max(), _BARS + 1))[0].tolist(),
    }
