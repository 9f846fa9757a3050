"""Edits to SPSS, Stata and SAS files, which are written again with their labels and missing codes."""

import re
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.export.changes import Caveat, Edits
from rnf_core.export.scratch import scratch_folder
from rnf_core.read.statistical import PROGRAMS, TICKS_A_SECOND, is_code, load
from rnf_core.read.table import Table

_WRITTEN_AS = {"por": "sav", "sas7bdat": "xport"}
_STATA_VERSIONS = {113: 8, 114: 10, 115: 12, 117: 13, 118: 14, 119: 15}  # by the release that a file names
_FIRST_IN_UNICODE = 118
_NOT_KEPT = {
    "sav": "The file becomes UTF-8, and loses any weighting, custom attributes and multiple-response sets.",
    "dta": "Any notes, characteristics and sort order are lost; sets of value labels are renamed, "
    "numbers may be stored in wider types, and a file with accented letters needs Stata 14.",
    "xport": "Value labels live in a SAS catalogue, which still applies. Special missing values such as .A "
    "become ordinary ones.",
}


def statistical_caveats(content: bytes, table: Table, edits: Edits) -> list[Caveat]:
    kind = table.reading.format
    written = _WRITTEN_AS.get(kind, kind)
    kept = (
        "Variable labels and formats"
        if written == "xport"
        else "Variable and value labels, formats and missing codes"
    )
    caveats = [Caveat(f"{kept} are kept. {_NOT_KEPT[written]}")]
    if kind in _WRITTEN_AS:
        name = "a SAS transport file (.xpt)" if written == "xport" else "an SPSS .sav file"
        caveats.insert(0, Caveat(f"A .{kind} file cannot be written, so it comes back as {name}."))
    facts = load(content, kind, table.reading.encoding, metadataonly=True)[1]
    for column in edits.corrections:
        values = pd.Series(column.values, dtype=float)
        if len(codes := values[is_code(values, facts, facts.column_names[column.position])]):
            shown = listed(f"{code:g}" for code in codes.unique())
            caveats.append(
                Caveat(f"{column.name!r} is corrected to {shown}, which the file declares missing.")
            )
    return caveats


def edited_statistical(content: bytes, table: Table, edits: Edits) -> bytes:
    import pyreadstat

    kind = table.reading.format
    frame, facts = load(content, kind, table.reading.encoding, disable_datetime_conversion=True)
    written = _WRITTEN_AS.get(kind, kind)
    for column in edits.corrections:
        name = frame.columns[column.position]
        ticks = TICKS_A_SECOND.get(kind, 1) if table.cells[column.name].dtype.kind == "m" else 1
        is_text = facts.readstat_variable_types[name] == "string"
        if not is_text:  # whole numbers would not take 4.5
            frame[name] = frame[name].map(lambda cell: cell if isinstance(cell, str) else float(cell))
        frame.loc[list(column.values), name] = [
            column.spelt(row) if is_text else float(value * ticks) for row, value in column.values.items()
        ]
    for name in frame if written == "xport" else ():
        if facts.readstat_variable_types[name] != "string":
            frame[name] = pd.to_numeric(frame[name], errors="coerce")
    taken = {name.lower() for name in frame}  # these programs do not tell Weight from weight
    for name, values in edits.added.items():
        frame[next(each for each in (name, f"{name}_2", f"{name}_3") if each.lower() not in taken)] = (
            values.astype(float)
        )
    frame = frame[edits.kept(len(frame))].reset_index(drop=True)
    with scratch_folder() as folder:
        path = folder / "cleaned"
        try:
            getattr(pyreadstat, f"write_{written}")(frame, path, **_options(content, written, facts, frame))
        except (pyreadstat.PyreadstatError, pyreadstat.ReadstatError) as error:
            raise InputError(
                f"The {PROGRAMS[kind]} file cannot be written again ({error}). "
                "Export the decision log instead, which holds every change."
            ) from error
        result = path.read_bytes()
    _check_values(frame, load(result, written, None, disable_datetime_conversion=True)[0])
    return result


def _check_values(meant: pd.DataFrame, written: pd.DataFrame) -> None:
    """The whole file is written afresh, so it is read again before anyone relies on it."""

    def same(old: pd.Series, new: pd.Series) -> bool:
        numbers = [pd.to_numeric(each, errors="coerce").to_numpy(dtype=float) for each in (old, new)]
        texts = [
            each[np.isnan(numbers[0])].fillna("").astype(str).str.rstrip().tolist() for each in (old, new)
        ]
        return (
            np.allclose(numbers[0], numbers[1], rtol=1e-14, atol=0, equal_nan=True) and texts[0] == texts[1]
        )

    pairs = zip(meant, written, strict=False)
    changed = [old for old, new in pairs if len(meant) != len(written) or not same(meant[old], written[new])]
    if changed:
        raise InputError(
            f"Writing the file again would change {listed(map(repr, changed))}. "
            "Export the decision log instead, which holds every change."
        )


def _options(content: bytes, kind: str, facts: Any, frame: pd.DataFrame) -> dict[str, Any]:
    options = {
        "file_label": facts.file_label or "",
        "column_labels": {name: label for name, label in facts.column_names_to_labels.items() if label},
        "variable_format": {name: each for name, each in facts.original_variable_types.items() if each},
    }
    if kind == "xport":
        is_old = content.startswith(b"HEADER RECORD*******LIBRARY")
        return options | {"table_name": facts.table_name, "file_format_version": 5 if is_old else 8}
    options["variable_value_labels"] = facts.variable_value_labels
    if kind == "dta":
        release = int(named[1]) if (named := re.search(rb"<release>(\d+)", content[:40])) else content[0]
        words = [options, *(frame[name].unique().tolist() for name in frame.select_dtypes(exclude="number"))]
        release = release if str(words).isascii() else max(release, _FIRST_IN_UNICODE)
        return options | {
            "version": _STATA_VERSIONS.get(release, 12),
            "missing_user_values": facts.missing_user_values,
        }
    return options | {
        "note": facts.notes or None,
        "compress": content.startswith(b"$FL3"),
        "row_compress": content.startswith(b"$FL2") and any(content[72:76]),
        "missing_ranges": {
            name: [each["lo"] if each["lo"] == each["hi"] else each for each in ranges]
            for name, ranges in facts.missing_ranges.items()
        },
        "variable_display_width": facts.variable_display_width,
        "variable_measure": facts.variable_measure,
    }
