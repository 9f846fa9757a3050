"""Pairing pictures with labels: from a table's file column, or from the pictures' own names."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.read.images import IMAGE_SUFFIXES
from rnf_core.read.table import Reading, Table, folded

_NUMBER = r"\d+(?:\.\d+)?"
_PERSON_AT_AGE = re.compile(r"\d+a\d+[a-z]?", re.IGNORECASE)  # 001A02: person 1 at age 2
FILE_COLUMN = "file"


class FileIndex:
    """Finds the picture that a cell means, be it a path, a name or a stem, written on any system."""

    def __init__(self, names: Sequence[str]) -> None:
        self._by_key: dict[str, set[str]] = defaultdict(set)
        for name in names:
            for key in _keys(name):
                self._by_key[key].add(name)

    def candidates(self, cell: object, folder: str = "") -> set[str]:
        """One name, or several if the cell is ambiguous. `folder` is where the table lies."""
        found = next((self._by_key[key] for key in _keys(str(cell)) if key in self._by_key), set())
        if len(found) > 1:
            path = str(cell).strip().replace("\\", "/")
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

    best = max(cells.columns[:200], key=share)
    return best, share(best)


def table_from_names(names: Sequence[str], label: str | None) -> tuple[Table, str]:
    """A table of the numbers in the pictures' names and folders, and the column most likely the label.

    That column is called after `label`, unless `label` picks one of the others.
    """
    paths = [PurePosixPath(name) for name in names]
    found = [_numbers_in(path.stem) for path in paths]
    places = Counter(place for numbers in found for place in numbers)
    usual = sorted(place for place, count in places.items() if count > len(names) / 2)
    columns = {f"number {n}": [each.get(place, "") for each in found] for n, place in enumerate(usual, 1)}
    folders = [path.parent.name if re.fullmatch(f"-?{_NUMBER}", path.parent.name) else "" for path in paths]
    if len(set(folders) - {""}) > 1 and folders.count("") < len(names) / 2:
        columns, likely = {"folder": folders, **columns}, "folder"
    elif sum(bool(_PERSON_AT_AGE.fullmatch(path.stem.strip())) for path in paths) > len(names) / 2:
        likely = "number 2"
    else:
        likely = next((name for name, cells in columns.items() if not _counts_up(cells)), "")
    if not likely:
        raise InputError(
            "No labels were found. Add a table with a column of file names, or put each label in its "
            "file name (24_anna.jpg) or folder name (24/anna.jpg)."
        )
    if label and label not in columns and not label.isdecimal() and label != FILE_COLUMN:
        columns = {label if name == likely else name: cells for name, cells in columns.items()}
        likely = label
    cells = pd.DataFrame({FILE_COLUMN: names, **columns}, dtype="str")
    example = cells[cells[likely] != ""].iloc[0]
    note = f"Labels were read from the names: {example[FILE_COLUMN]} gives {example[likely]} as {likely!r}."
    return Table(cells, Reading("names", notes=[note]), fields=range(cells.shape[1])), likely


def _keys(path: str) -> list[str]:
    """Spellings of a path, from the most telling to the least."""
    parts = [part for part in folded(path).replace("\\", "/").split("/") if part not in ("", ".")]
    if not parts:
        return []
    name = PurePosixPath(parts[-1])
    stem = (name.stem if name.suffix in IMAGE_SUFFIXES else parts[-1]).strip()
    keys = ["/".join([*parts[start:-1], last]) for start in range(len(parts)) for last in (parts[-1], stem)]
    # Spreadsheets turn the stem 007 into 7.
    return [*keys, f"#{stem.removesuffix('.0').lstrip('0')}"] if stem.removesuffix(".0").isdecimal() else keys


def _numbers_in(stem: str) -> dict[tuple[int, int], str]:
    """By field and position within it, so that a missing label is not replaced by the next number."""
    fields = re.split(r"[_ ]|(?<=[^\W_])-", stem.strip())
    return {
        (field, position): number
        for field, text in enumerate(fields)
        for position, number in enumerate(re.findall(f"-?{_NUMBER}", text))
    }


def _counts_up(cells: list[str]) -> bool:
    values = [float(cell) for cell in cells if cell]
    whole = all(value.is_integer() for value in values)
    return whole and len(set(values)) == len(values) and max(values) - min(values) < 1.2 * len(values)
