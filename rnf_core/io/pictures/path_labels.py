"""Labels in the pictures' own names and folders."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.io.cells.numbers import is_missing
from rnf_core.io.pictures.class_folders import folder_classes
from rnf_core.io.table import Reading, Table, folded

FILE_COLUMN, CLASS_COLUMN = "file", "class"
_NUMBER = re.compile(r"(?:(?<![^\W_])-)?\d+(?:\.\d+)?")
_TAGGED = re.compile(rf"(?:([^\W\d_]+)[ _=-]?)?({_NUMBER.pattern})(?=[ _-]?([^\W\d_]+)|)")
_PERSON_AT_AGE = re.compile(r"\d+a\d+[a-z]?", re.IGNORECASE)  # 001A02: person 1 at age 2
_COPY = re.compile(r"( ?\(\d+\)| - copy| copy( \d+)?)+$", re.IGNORECASE)
_COPY_AFTER_BRACKETS = re.compile(rf"(?<=\d\)){_COPY.pattern}", re.IGNORECASE)
_DATE = re.compile(r"(?<!\d)(?:(?:19|20)\d\d([-_.]?)[01]\d\1[0-3]\d|[0-3]\d([-.])[0-3]\d\2(?:19|20)\d\d)")
_UNITS = {
    word: unit
    for unit, words in {
        "year": "year years yr yrs yo jahr jahre an ans año años ano anos anni anno jaar",
        "month": "month months mo mos mth mths monat monate mois mes meses mese mesi maand maanden",
        "week": "week weeks wk wks woche wochen semaine semaines semana semanas settimane weken",
        "day": "day days tag tage jour jours día días dia dias giorni dagen",
        "pound": "lb lbs pounds",
        "inch": "inch inches",
        **{unit: unit for unit in ("kg", "cm", "mm", "ft")},
    }.items()
    for word in words.split()
}
_INFANT_WORDS = frozenset({"month", "months", "monat", "monate", "mois", "meses", "weeks", "wochen", "days"})
_AGE_WORDS = frozenset(
    {"age", "aged", "ages", "alter", "edad", "years", "year", "yrs", "yr", "yo", "y", "jahre"}
)
_SERIAL_WORDS = frozenset({"img", "image", "dsc", "dscn", "dscf", "pxl", "photo", "pic", "frame", "id", "no"})
_OLDEST = 122
_MOST_CODES = 5  # sex, race and the like have no more values

Numbers = dict[int, tuple[str, ...]]
"""One path's numbers by their place, each with the word before it and the word after it."""


@dataclass(frozen=True)
class Candidate:
    """A place in the paths that holds a number."""

    name: str  # its column, which is also how the user picks it
    examples: Sequence[tuple[str, str]]  # paths, and what each gives
    values: np.ndarray  # for each picture; NaN where it has none
    word: str = ""  # what usually stands beside the number, such as age
    is_serial: bool = False  # it counts or identifies the pictures

    @property
    def known(self) -> np.ndarray:
        return self.values[~np.isnan(self.values)]

    def describe(self) -> str:
        path, value = self.examples[0]
        return (
            f"{self.name!r} ({path} gives {value}; from {self.known.min():.15g} to {self.known.max():.15g})"
        )


def table_from_names(names: Sequence[str], label: str | None) -> tuple[Table, str | None, list[Candidate]]:
    """A table of the numbers in the paths, the column that is the label if that can be told, and all of them.

    The label's column is called after `label`, unless `label` picks one by name.
    """
    columns, candidates = _candidates(names, _COPY)
    if all(candidate.is_serial for candidate in candidates):  # then Anna (27) may be no 27th copy
        in_brackets = _candidates(names, _COPY_AFTER_BRACKETS)
        if not all(candidate.is_serial for candidate in in_brackets[1]):
            columns, candidates = in_brackets
    picked = next((name for name in columns if folded(name) == folded(label or "")), None)
    if label == "folder" and not picked:
        picked = next((name for name in reversed(columns) if name.startswith("folder")), None)
    classes = folder_classes(names)
    if classes and not picked and _means_the_folders(label, candidates, names):
        title = label if label and not label.isdecimal() and label != FILE_COLUMN else CLASS_COLUMN
        path, name = next(pair for pair in zip(names, classes, strict=True) if pair[1])
        notes = [f"Labels were read from the folders: {path} gives {name!r} as {title!r}."]
        cells = pd.DataFrame({FILE_COLUMN: names, title: classes}, dtype="str")
        return Table(cells, Reading("names", notes=notes), fields=range(2)), title, []
    if not picked and all(
        candidate.is_serial and not _is_called(candidate, label) for candidate in candidates
    ):
        raise InputError(
            "No labels were found. Add a table with a column of file names, or put each label in its "
            "file name (24_anna.jpg) or folder name (24/anna.jpg, cat/1.jpg)."
            + "".join(f" If it is {each.describe()}, give that name as the label." for each in candidates[:1])
        )
    likely, notes = picked or _likely(candidates, label, names), []
    if label and not label.isdecimal() and label != FILE_COLUMN:
        if likely is None:
            raise which_label(candidates)
        title = picked if picked and label != "folder" else label
        columns = {title if name == likely else name: cells for name, cells in columns.items()}
        candidates = [replace(each, name=title) if each.name == likely else each for each in candidates]
        likely = title
    for path, value in (each.examples[0] for each in candidates if each.name == likely):
        notes.append(f"Labels were read from the names: {path} gives {value} as {likely!r}.")
    if likely and (odd := [name for name, cell in zip(names, columns[likely], strict=True) if not cell]):
        notes.append(
            f"Names that do not fit the others' pattern, so give no label ({len(odd):,}): {listed(odd, 5)}."
        )
    if classes and not label:  # so that the user can choose it
        columns[CLASS_COLUMN] = classes
    cells = pd.DataFrame({FILE_COLUMN: names, **columns}, dtype="str")
    return Table(cells, Reading("names", notes=notes), fields=range(cells.shape[1])), likely, candidates


def _means_the_folders(label: str | None, candidates: Sequence[Candidate], names: Sequence[str]) -> bool:
    """Folders that are named in words give the label, unless a number in the file names is plainly one."""
    if folded(label or "") in (CLASS_COLUMN, "folder"):
        return True
    if any(_is_called(each, label) for each in candidates) or not _AGE_WORDS.isdisjoint(
        re.split(r"[\W_]+", folded(label or ""))
    ):
        return False
    in_names = [each for each in candidates if not each.name.startswith("folder") and not each.is_serial]
    if label or _likely(in_names, label, names) is None:
        return not (label and in_names)
    return all(
        np.median(each.known) > _OLDEST and len(np.unique(each.known)) > len(each.known) / 2
        for each in in_names
    )


def which_label(candidates: Sequence[Candidate]) -> InputError:
    return InputError(
        "The pictures' paths hold several numbers that could be the label. Give one of these names as the "
        f"label (--label): {'; '.join(candidate.describe() for candidate in candidates)}."
    )


def _likely(candidates: Sequence[Candidate], label: str | None, names: Sequence[str]) -> str | None:
    if len(called := [candidate for candidate in candidates if _is_called(candidate, label)]) == 1:
        return called[0].name
    if (
        sum(bool(_PERSON_AT_AGE.fullmatch(PurePosixPath(name).stem.strip())) for name in names)
        > len(names) / 2
    ):
        return "number 2"
    left = [candidate for candidate in called or candidates if not candidate.is_serial]
    is_age = not _AGE_WORDS.isdisjoint(re.split(r"[\W_]+", folded(label or "")))
    if is_age:
        left = [each for each in left if np.median(each.known) <= _OLDEST] or left
    if left:
        # Codes follow the label, as in 24_0_1.jpg. Before it, five values may as well be a rating.
        levels = [len(np.unique(each.known)) for each in left]
        richest = int(np.argmax(levels))
        left = [
            each
            for n, each in enumerate(left)
            if not (levels[n] <= _MOST_CODES and levels[n] < levels[richest] and (is_age or n > richest))
        ]
    return left[0].name if len(left) == 1 else None


def _is_called(candidate: Candidate, label: str | None) -> bool:
    wanted = set(re.split(r"[\W_]+", folded(label or "age"))) - {""}
    return candidate.word in (wanted | _AGE_WORDS if wanted & _AGE_WORDS else wanted)


def _candidates(names: Sequence[str], copy: re.Pattern[str]) -> tuple[dict[str, list[str]], list[Candidate]]:
    """`copy` finds what a file manager adds to the name of a copy."""
    paths = [PurePosixPath(name) for name in names]
    folders = ["/".join(copy.sub("", part) for part in path.parent.parts) for path in paths]
    stems = [copy.sub("", path.stem.strip()) for path in paths]
    places = {"folder": _fitted(_in_folders(folders), folders), "number": _fitted(_in_stems(stems), stems)}
    columns, candidates = {}, []
    for kind, found in places.items():
        counts = Counter(place for numbers in found for place in numbers)
        usual = [place for place in sorted(counts) if counts[place] > len(paths) / 2]
        if kind == "folder":
            usual = [place for place in usual if len({each[place][0] for each in found if place in each}) > 1]
        for number, place in enumerate(usual, 1):
            name = kind if kind == "folder" and len(usual) == 1 else f"{kind} {number}"
            columns[name] = [each[place][0] if place in each else "" for each in found]
            beside = Counter(word for each in found for word in each.get(place, ())[1:] if word)
            word = next((w for w, count in beside.most_common(1) if count > counts[place] / 2), "")
            values = np.array([float(cell or "nan") for cell in columns[name]])
            given = [pair for pair in zip(names, columns[name], strict=True) if pair[1]]
            examples = given[:: max(1, len(given) // 3)][:3]
            is_serial = _is_serial(values, [path.parent for path in paths], word, in_folder=kind == "folder")
            candidates.append(Candidate(name, examples, values, word, is_serial))
    return columns, candidates


def _numbers(text: str) -> list[tuple[str, ...]]:
    """Each number with the word before it and the word after it. In age_24_sex_1, sex belongs to the 1."""
    found = list(_TAGGED.finditer(text))
    claimed = {match.start(1) for match in found if match[1] and found[0][1]}
    return [
        (match[2], (match[1] or "").lower(), "" if match.start(3) in claimed else (match[3] or "").lower())
        for match in found
    ]


def _fitted(found: Sequence[Numbers], texts: Sequence[str]) -> Sequence[Numbers]:
    """Holds the numbers of each place to the pattern that most names follow there."""
    counts = Counter(place for numbers in found for place in numbers)
    for place in (place for place, count in counts.items() if count > len(found) / 2):
        held = [(each[place], text) for each, text in zip(found, texts, strict=True) if place in each]
        pattern = _Pattern.of(held)
        for numbers, text in zip(found, texts, strict=True):
            if place in numbers and not pattern.fits(numbers[place], text):
                del numbers[place]
            elif place not in numbers and len(marked := [*filter(pattern.marks, _numbers(text))]) == 1:
                numbers[place] = marked[0]
    return found


@dataclass(frozen=True)
class _Pattern:
    """What most of the numbers in one place have in common."""

    before: str  # a word, such as age
    unit: str
    are_bare: bool  # no word stands before them
    are_a_cameras: bool
    are_dates: bool
    span: tuple[float, float]  # of the bare ones

    @classmethod
    def of(cls, held: Sequence[tuple[tuple[str, ...], str]]) -> "_Pattern":
        numbers, before, after = zip(*(number for number, _ in held), strict=True)
        bare = [float(number) for number, word in zip(numbers, before, strict=True) if not word] or [0.0]
        return cls(
            _usual(before),
            _usual([_UNITS.get(word, "") for word in after]),
            before.count("") > len(held) / 2,
            sum(word in _SERIAL_WORDS for word in before) > len(held) / 2,
            sum(_is_in_a_date(number[0], text) for number, text in held) > len(held) / 2,
            (min(bare), max(bare)),
        )

    def fits(self, number: tuple[str, ...], text: str) -> bool:
        digits, before, after = number
        if _UNITS.get(after, self.unit) != self.unit and (self.unit or after in _INFANT_WORDS):
            return False
        if before in _SERIAL_WORDS and not self.are_a_cameras:
            return False
        if before and self.are_bare and before not in _AGE_WORDS:  # Anna_27 may pass among 27_Anna
            low, high = self.span
            if not low - (high - low) <= float(digits) <= high + (high - low):
                return False
        return self.are_dates or not _is_in_a_date(digits, text)

    def marks(self, number: tuple[str, ...]) -> bool:
        """Among more numbers than usual, as in age 27 2, the word beside one still tells which it is."""
        is_named = number[1] == self.before != "" and _UNITS.get(number[2], self.unit) == self.unit
        return is_named or _UNITS.get(number[2]) == self.unit


def _usual(words: Sequence[str]) -> str:
    """The word that most of them are, if there is one."""
    return next((word for word, count in Counter(words).most_common(1) if count > len(words) / 2), "")


def _is_in_a_date(number: str, text: str) -> bool:
    """Whether the number is found only as part of a date, as in 2024-03-01 or 20240301."""
    return bool(number and _DATE.search(text)) and number not in _NUMBER.findall(_DATE.sub(" ", text))


def _in_folders(folders: Sequence[str]) -> list[Numbers]:
    """Folders with no number, such as train or female, do not count, wherever they stand."""
    found = {folder: [n for part in folder.split("/") for n in _numbers(part)] for folder in set(folders)}
    usual = Counter(len(found[folder]) for folder in folders).most_common(1)[0][0]
    # With one missing, as in unknown/2, nothing tells which is which.
    return [dict(enumerate(found[folder])) if len(found[folder]) == usual else {} for folder in folders]


def _in_stems(stems: Sequence[str]) -> list[Numbers]:
    """Numbers go by their order, since names have any number of words; but a gap keeps its place."""
    slots = [_slots(stem) for stem in stems]
    count = Counter(len(each) for _, each in slots).most_common(1)[0][0]
    layouts = Counter((fields, tuple(each)) for fields, each in slots if len(each) == count)
    usual_fields, layout = layouts.most_common(1)[0][0]
    found = []
    for fields, each in slots:
        if len(each) == count:
            numbers = dict(enumerate(each.values()))
        elif fields == usual_fields:
            numbers = {n: each.get(place, ()) for n, place in enumerate(layout)}
        else:  # only a number that opens the name is still sure of its place
            numbers = {0: each.get((0, 0), ())} if layout[:1] == ((0, 0),) else {}
        found.append({place: number for place, number in numbers.items() if number})
    return found


def _slots(stem: str) -> tuple[int, dict[tuple[int, int], tuple[str, ...]]]:
    """How many fields the name has; and its numbers and gaps, by field and position within it."""
    fields, numbers = re.split(r"[_ ]|(?<=[^\W_])-", re.sub(r" +- +| {2,}", " ", stem)), iter(_numbers(stem))
    slots: dict[tuple[int, int], tuple[str, ...]] = {}
    for field, text in enumerate(fields):
        if is_missing(text):
            slots[field, 0] = ()
        for position, _ in enumerate(_NUMBER.findall(text)):
            slots[field, position] = next(numbers, ())
    return len(fields), slots


def _is_serial(values: np.ndarray, folders: Sequence[Hashable], word: str, *, in_folder: bool) -> bool:
    known = values[~np.isnan(values)]
    distinct = len(np.unique(known))
    if distinct == 1 or (known != known.round()).any():
        return distinct == 1
    if in_folder:
        return word in _SERIAL_WORDS
    if distinct > 0.9 * len(known) and (
        np.median(known) >= 1e7 or (word in _SERIAL_WORDS and np.median(known) > _OLDEST)
    ):
        return True  # a time stamp, or a camera's count
    runs: dict[Hashable, list[float]] = defaultdict(list)
    for folder, value in zip(folders, values, strict=True):
        runs[folder] += [] if np.isnan(value) else [value]
    restarts = all(_counts_up(np.array(run)) and min(run) <= 1 for run in runs.values() if run)
    return _counts_up(known) or restarts


def _counts_up(values: np.ndarray) -> bool:
    return len(np.unique(values)) == len(values) and np.ptp(values) < 1.2 * len(values)
