"""The cleaned file stays in its format, so its name must not promise another."""

import io
import zipfile
from pathlib import PurePath

from rnf_core.base.errors import InputError
from rnf_core.io.archive import gunzip
from rnf_core.io.joined import JOINED
from rnf_core.io.patch import REWRITTEN_AS

_TEXT = (".csv", ".tsv")
_SUFFIXES = {
    **dict.fromkeys(["text", "arff", "libsvm", "csv"], _TEXT),
    **dict.fromkeys(["json", "jsonl"], (".json", ".jsonl", ".ndjson")),
    **dict.fromkeys(["xport", "xpt"], (".xpt",)),
    "parquet": (".parquet",),
    "sav": (".sav", ".zsav"),
    "dta": (".dta",),
    JOINED: (".zip",),
}
# Excel refuses a workbook whose name belies its kind.
_WORKBOOKS = {
    b"sheet.macroEnabled.main": ".xlsm",
    b"template.macroEnabled.main": ".xltm",
    b"spreadsheetml.template.main": ".xltx",
    b"": ".xlsx",
}
_NEVER_WRITTEN = (".xls", ".xlsb", ".ods", ".npy", ".npz", ".por", ".sas7bdat")
_TELLING = {
    *(each for suffixes in _SUFFIXES.values() for each in suffixes),
    *_WORKBOOKS.values(),
    *_NEVER_WRITTEN,
}


def check_name(content: bytes, reading_format: str, out: PurePath) -> None:
    """`content` is the cleaned file, of a table that was read in this format."""
    kind = REWRITTEN_AS.get(reading_format, reading_format)
    name = PurePath(out.name.lower().removesuffix(".gz"))
    fitting = _SUFFIXES.get(kind) or (_workbook_suffix(content),)
    if name.suffix in _TELLING and name.suffix not in fitting:
        raise InputError(
            f"The cleaned file keeps the input's format. End its name in {' or '.join(fitting)}."
        )


def _workbook_suffix(content: bytes) -> str:
    with zipfile.ZipFile(io.BytesIO(gunzip(content))) as archive:
        types = archive.read("[Content_Types].xml")
    return next(suffix for sign, suffix in _WORKBOOKS.items() if sign in types)
