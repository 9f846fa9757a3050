"""Which files of a zip or folder hold the labels, and why the others are not used."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from rnf_core.base.errors import InputError, listed
from rnf_core.io.formats import table_suffixes
from rnf_core.io.joined import join, packed
from rnf_core.io.pictures.image_labels import FileIndex, file_column, pair_rows
from rnf_core.io.pictures.images import IMAGE_SUFFIXES, PICTURE_KINDS, FileSet
from rnf_core.io.reading import read_table
from rnf_core.io.table import ReadOptions, Table, find_column, has_column

_OFTEN_NO_TABLE = (".txt", ".json")
_NOT_READ = {
    f"Camera raw or another picture format that is not read; save it as {PICTURE_KINDS}": (
        *(".cr2", ".cr3", ".nef", ".arw", ".dng", ".raf", ".orf", ".rw2", ".raw"),
        *(".psd", ".svg", ".jp2", ".jxl", ".exr", ".pgm", ".ppm"),
    ),
    "A medical image, which is not read; save it as PNG": (".dcm", ".dicom", ".nii"),
    "A video, which is not read": (".mov", ".mp4", ".avi", ".mkv", ".webm"),
    "An archive inside the upload; unpack it first": (".zip", ".7z", ".rar", ".tar", ".tgz"),
    "A NumPy file; give it as the feature matrix": (".npy", ".npz"),
}
_CALLED_LABELS = re.compile("label|annot|metadata", re.IGNORECASE)
_MOST_TABLES_TRIED = 20


@dataclass(frozen=True)
class Labels:
    table: Table
    name: str
    content: bytes
    column: str | None = None  # names the pictures
    pictures: Sequence[str | None] = ()
    problems: Mapping[int, str] = field(default_factory=dict)

    @property
    def files(self) -> list[str]:
        return [part["name"] for part in self.table.reading.parts] or [self.name]

    @property
    def found(self) -> set[str]:
        return set(filter(None, self.pictures))


def why_unused(files: FileSet, used: Iterable[str] = ()) -> dict[str, str]:
    reasons = {suffix: why for why, suffixes in _NOT_READ.items() for suffix in suffixes}
    reasons |= dict.fromkeys([*table_suffixes(), *_OFTEN_NO_TABLE], "The labels were read from elsewhere")
    reasons |= dict.fromkeys(IMAGE_SUFFIXES, "The pictures were given separately")
    others = sorted(set(files.names).difference(used))
    unknown = "Neither a table nor a picture that is read"
    return {name: reasons.get(PurePosixPath(name).suffix.lower(), unknown) for name in others} | files.skipped


def only_table(files: FileSet, options: ReadOptions, label: str | None) -> Labels:
    """The table of a zip that holds no pictures."""
    names = _table_names(files)
    likely = [name for name in names if not name.lower().endswith(_OFTEN_NO_TABLE)] or names
    if len(likely) == 1:
        return _read(files, likely[0], options)
    fitting = []
    for name in likely if label is not None and len(likely) <= _MOST_TABLES_TRIED else ():
        with suppress(InputError):
            fitting += [each] if has_column((each := _read(files, name, options)).table, str(label)) else []
    if len(fitting) == 1:
        return fitting[0]
    held = f"{len(names)} tables ({listed(names)})" if names else "no table"
    others = [f"{name} ({why})" for name, why in why_unused(files, names).items() if name in files.names]
    raise InputError(
        f"{files.path.name} holds no pictures and {held}. Choose one table, or add pictures."
        + f" It also holds {listed(others, 3)}." * bool(others)
    )


def find_labels(
    files: FileSet, pictures: FileSet, options: ReadOptions, image_column: str | None, label: str | None
) -> tuple[Labels | None, dict[str, str], InputError | None]:
    """The table that names the pictures, if any; why others were passed over; and the first real fault."""
    index = FileIndex(pictures.images, pictures.spellings)
    tables, passed_over, failures = [], {}, {}
    for name in _table_names(files)[:_MOST_TABLES_TRIED]:
        try:
            labels = _read(files, name, options)
        except InputError as error:
            passed_over[name], failure = f"It cannot be read: {error}", InputError(f"{name}: {error}")
        else:
            try:
                labels = paired(labels, pictures, image_column, index)
                tables.append(labels if image_column else _naming_pictures(labels, pictures))
                continue
            except InputError as error:
                passed_over[name], failure = "It names none of the pictures", error
        if not name.lower().endswith(_OFTEN_NO_TABLE) or _CALLED_LABELS.search(PurePosixPath(name).name):
            failures[name] = failure
    if not tables:
        # Numbers in the pictures' names are no stand-in for a labels file that is broken.
        for name, failure in failures.items():
            if image_column is not None or _CALLED_LABELS.search(PurePosixPath(name).stem):
                raise failure
        return None, passed_over, next(iter(failures.values()), None)

    def merit(each: Labels) -> tuple[bool, bool, int]:
        has_label = has_column(each.table, label) if label is not None else each.table.cells.shape[1] > 1
        return has_label, "submission" not in each.name.lower(), len(each.found)

    chosen = [max(tables, key=merit)]
    for other in tables:
        if _is_sibling(other, chosen[0]) and all(other.found.isdisjoint(each.found) for each in chosen):
            chosen.append(other)
    return _joined(sorted(chosen, key=lambda each: each.name)), passed_over, None


def paired(
    labels: Labels, files: FileSet, image_column: str | None, index: FileIndex | None = None
) -> Labels:
    cells, index = labels.table.cells, index or FileIndex(files.images, files.spellings)
    if image_column is None:
        column, share = file_column(cells, index)
    else:
        column, share = find_column(cells.columns, image_column), 1
    pictures, problems = pair_rows(cells[column], index, labels.name) if share else ([], {})
    if not any(pictures):
        raise InputError(
            f"No column of {labels.name} names the pictures, such as {files.images[0]!r}. "
            "Add one, or name it with --image-column."
        )
    return replace(labels, column=column, pictures=pictures, problems=problems)


def _naming_pictures(labels: Labels, files: FileSet) -> Labels:
    """Any small table has numbers that match 1.jpg and 2.jpg, so numbers must match many."""
    by_number = labels.table.cells[labels.column].astype("str").str.isdecimal().all()
    is_called = _CALLED_LABELS.search(PurePosixPath(labels.name).name)
    matched = {PurePosixPath(name).parent for name in labels.found}
    nearby = sum(PurePosixPath(name).parent in matched for name in files.images)
    if by_number and not is_called and len(labels.found) < nearby / 5:
        raise InputError(f"{labels.name} names too few of the pictures. Name its column with --image-column.")
    return labels


def _is_sibling(other: Labels, best: Labels) -> bool:
    """Another split of the same labels. A competition's sample submission only looks like one."""
    ours, theirs = set(best.table.cells), set(other.table.cells)
    same_name = PurePosixPath(other.name).name == PurePosixPath(best.name).name
    alike = ours == theirs or (same_name and len(ours & theirs) > 1)
    return alike and other.column == best.column and "submission" not in other.name.lower()


def _joined(parts: Sequence[Labels]) -> Labels:
    if len(parts) == 1:
        return parts[0]
    pictures: list[str | None] = []
    problems: dict[int, str] = {}
    for part in parts:
        problems |= {len(pictures) + row: why for row, why in part.problems.items()}
        pictures += part.pictures
    table = join({part.name: part.table for part in parts})
    content = packed({part.name: part.content for part in parts})
    return Labels(table, "labels.zip", content, parts[0].column, pictures, problems)


def _table_names(files: FileSet) -> list[str]:
    """The likeliest first: there may be a .json or .txt beside every picture."""
    suffixes = table_suffixes().union(_OFTEN_NO_TABLE)
    names = [name for name in files.names if PurePosixPath(name).suffix.lower() in suffixes]
    return sorted(
        names,
        key=lambda name: (
            name.lower().endswith(_OFTEN_NO_TABLE) and not _CALLED_LABELS.search(PurePosixPath(name).name),
            name.count("/"),
        ),
    )


def _read(files: FileSet, name: str, options: ReadOptions) -> Labels:
    content = files.read_table(name)
    return Labels(read_table(content, options), name, content)
