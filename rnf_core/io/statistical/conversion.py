"""SPSS portable files, SAS data sets and Stata files before Stata 8, written again in a form that we edit."""

import re
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.io.scratch import scratch_folder
from rnf_core.io.statistical.reader import load
from rnf_core.io.statistical.sas import TransportRecords
from rnf_core.io.statistical.stata import FIRST_EDITABLE, release_of

WRITTEN_AS = {"por": "sav", "sas7bdat": "xport"}
_DESCRIBED = {
    "file_label": "the file's label",
    "notes": "notes",
    "column_names": "variable names",
    "column_labels": "variable labels",
    "variable_value_labels": "value labels",
    "missing_ranges": "missing codes",
}
_POR_WEIGHTING = re.compile(rb"6[1-8]/[A-Z@#$]")


def needs_converting(content: bytes, kind: str) -> bool:
    return kind in WRITTEN_AS or (kind == "dta" and release_of(content) < FIRST_EDITABLE)


def converted(content: bytes, kind: str, frame: pd.DataFrame, facts: Any) -> bytes:
    """`frame` and `facts` are what the file holds."""
    import pyreadstat

    written, letters = WRITTEN_AS.get(kind, kind), facts.missing_user_values
    numbers = frame.assign(**{name: pd.to_numeric(frame[name], errors="coerce") for name in letters})
    with scratch_folder() as folder:
        getattr(pyreadstat, f"write_{written}")(numbers, folder / "file", **_options(written, facts))
        content = (folder / "file").read_bytes()
    if written != "xport" or not letters:
        return content
    records = TransportRecords(content, len(frame))
    for name, own in letters.items():
        rows = np.flatnonzero(frame[name].isin(own)).tolist()
        records.write_letters(facts.column_names.index(name), {row: frame[name].iloc[row] for row in rows})
    return records.to_bytes()


def lost_in_converting(content: bytes, kind: str, facts: Any, result: bytes) -> list[str]:
    """What the file held that `result`, its conversion, does not."""
    after = load(result, WRITTEN_AS.get(kind, kind), None, metadataonly=True)[1]
    lost = [
        what
        for name, what in _DESCRIBED.items()
        if getattr(facts, name) and getattr(facts, name) != getattr(after, name)
    ]
    if kind == "por" and _is_weighted(content):
        lost.append("the weighting")
    return [*lost, *["notes and characteristics"] * (kind == "dta" and b"_dta\0" in content)]


def _is_weighted(portable: bytes) -> bool:
    """Whether a record 6 comes before the first variable's, which is a 7 with a width and a name."""
    text = re.sub(rb"[\r\n]", b"", portable[:2_000]).partition(b"SPSSPORT")[2]
    return bool(_POR_WEIGHTING.search(re.split(rb"7[0-9A-T]+/[1-8]/[A-Z@#$]", text)[0]))


def _options(kind: str, facts: Any) -> dict[str, Any]:
    def given(described: dict[str, str | None]) -> dict[str, str]:
        return {name: each for name, each in described.items() if each}

    options = {
        "file_label": facts.file_label or "",
        "column_labels": given(facts.column_names_to_labels),
        "variable_format": given(facts.original_variable_types),
    }
    if kind == "xport":
        informats = given(facts.original_variable_informats)
        return options | {"table_name": facts.table_name, "variable_informat": informats}
    options["variable_value_labels"] = facts.variable_value_labels
    if kind == "dta":
        return options | {"version": 14}
    codes = {
        name: [each["lo"] if each["lo"] == each["hi"] else each for each in ranges]
        for name, ranges in facts.missing_ranges.items()
    }
    return options | {"note": facts.notes or None, "missing_ranges": codes}
