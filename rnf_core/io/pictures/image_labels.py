"""Pairing a table's rows with pictures."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

import pandas as pd

from rnf_core.base.errors import listed
from rnf_core.io.cells.numbers import is_missing
from rnf_core.io.pictures.images import IMAGE_SUFFIXES
from rnf_core.io.table import folded

_UPLOAD_HASH = re.compile(r"(?<![^/\\])[0-9a-f]{8}-(?=[^/\\]+$)")  # Label Studio puts one before a name
_ADDRESS = re.compile(r"^.*[?&]d=|\?.*$")  # its /data/local-files/?d=a.jpg, and a signed address's tail


class FileIndex:
    """Finds the picture that a cell means, be it a path, an address, a name or a stem."""

    def __init__(self, names: Sequence[str], spellings: Mapping[str, Sequence[str]] | None = None) -> None:
        self._by_key: dict[str, set[str]] = defaultdict(set)
        self._by_loose_key: dict[str, set[str]] = defaultdict(set)
        for name in names:
            for key in _keys(name):
                self._by_key[key].add(name)
            # An upload also has its spaces turned into underscores.
            others = {*(spellings or {}).get(name, ()), _UPLOAD_HASH.sub("", name), name.replace(" ", "_")}
            for key in (key for other in others - {name} for key in _keys(other)):
                self._by_loose_key[key].add(name)

    def candidates(self, cell: object, folder: str = "") -> set[str]:
        """One name, or several if the cell is ambiguous. `folder` is where the table lies."""
        path = str(cell).strip().replace("\\", "/")
        if "://" in path or path.startswith("/data/"):
            path = _ADDRESS.sub("", path)
        found = _find(path, self._by_key) or _find(path, self._by_loose_key)
        if not found and (plain := unquote(path)):
            bare = _UPLOAD_HASH.sub("", plain)
            found = _find(plain, self._by_key) or _find(bare, self._by_key)
            # Two names that differ only in what looks like a hash, such as a date, are different pictures.
            found = found or {n for n in _find(bare, self._by_loose_key) if not _UPLOAD_HASH.search(n)}
        if len(found) > 1:
            return found & {str(PurePosixPath(folder, path))} or found & {path} or found
        return found


def file_column(cells: pd.DataFrame, index: FileIndex) -> tuple[str, float]:
    """The column that names most pictures, and the share of sampled rows for which it does."""
    sample = cells.iloc[:: max(1, len(cells) // 500)]

    def share(name: str) -> float:
        texts = sample[name].astype("str").fillna("")
        # Ages can match files called 1.jpg, 2.jpg…, but they repeat; and a real name beats a number.
        found = {min(names) for names in map(index.candidates, texts) if names}
        return len(found) / len(sample) * (0.9 if texts.str.isdecimal().all() else 1)

    shares = {name: share(name) for name in cells.columns[:200]}
    best = max(shares, key=shares.__getitem__)
    return best, shares[best]


def pair_rows(cells: pd.Series, index: FileIndex, table: str) -> tuple[list[str | None], dict[int, str]]:
    """Each row's picture, and why a row has none. `table` is the path of the file that the cells are from."""
    folder, texts = PurePosixPath(table).parent, cells.astype("str").fillna("").tolist()
    found = [index.candidates(text, str(folder)) for text in texts]
    inside = [{name for name in names if name.startswith(f"{folder}/")} for names in found]
    if sum(map(bool, inside)) > len(found) / 2:  # then test/7.jpg is not to stand in for a lost train/7.jpg
        found = [names if "/" in text else own for text, names, own in zip(texts, found, inside, strict=True)]
    problems = {}
    for row, (text, names) in enumerate(zip(texts, found, strict=True)):
        if len(names) > 1:
            problems[row] = f"{text!r} could be {listed(sorted(names), 3)}."
        elif not names:
            problems[row] = (
                "No picture is named." if is_missing(text) else f"The picture {text!r} is missing."
            )
    return [min(names) if len(names) == 1 else None for names in found], problems


def _find(path: str, index: Mapping[str, set[str]]) -> set[str]:
    return next((index[key] for key in _keys(path) if key in index), set()) if index else set()


def _keys(path: str) -> list[str]:
    """Spellings of a path, from the most specific to the least."""
    parts = [part for part in folded(path).replace("\\", "/").split("/") if part not in ("", ".")]
    if not parts:
        return []
    name = PurePosixPath(parts[-1])
    stem = (name.stem if name.suffix in IMAGE_SUFFIXES else parts[-1]).strip()
    keys = ["/".join([*parts[start:-1], last]) for start in range(len(parts)) for last in (parts[-1], stem)]
    # Spreadsheets turn the stem 007 into 7.
    return [*keys, f"#{stem.removesuffix('.0').lstrip('0')}"] if stem.removesuffix(".0").isdecimal() else keys
