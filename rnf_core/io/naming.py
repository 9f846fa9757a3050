"""The cleaned file stays in its format, so its name must not promise another."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import PurePath

from rnf_core.base.errors import InputError
from rnf_core.io.archive import gunzip
from rnf_core.io.formats import FORMATS
from rnf_core.io.joined import JOINED

# Excel refuses a workbook whose name belies its kind.
_WORKBOOKS = {
    b"sheet.macroEnabled.main": ".xlsm",
    b"template.macroEnabled.main": ".xltm",
    b"spreadsheetml.template.main": ".xltx",
    b"": ".xlsx",
}


def written_as(reading_format: str) -> str | None:
    """The ending of another format, where this one cannot be written."""
    return FORMATS[reading_format].written_as if reading_format in FORMATS else None


def check_name(content: bytes, reading_format: str, out: PurePath) -> None:
    """`content` is the cleaned file, of a table that was read in this format."""
    endings = {name: each.suffixes for name, each in FORMATS.items()} | {JOINED: (".zip",)}
    kind = written_as(reading_format) or reading_format
    if kind == "xlsx":
        fitting: Sequence[str] = [_workbook_suffix(content)]
    else:
        fitting = next((each for each in endings.values() if f".{kind}" in each), endings.get(kind, ()))
    suffix = PurePath(out.name.lower().removesuffix(".gz")).suffix
    if (
        fitting
        and suffix not in fitting
        and any(suffix in each for each in (*endings.values(), _WORKBOOKS.values()))
    ):
        raise InputError(
            f"The cleaned file keeps the input's format. End its name in {' or '.join(fitting)}."
        )


def _workbook_suffix(content: bytes) -> str:
    with zipfile.ZipFile(io.BytesIO(gunzip(content))) as archive:
        types = archive.read("[Content_Types].xml")
    return next(suffix for sign, suffix in _WORKBOOKS.items() if sign in types)
