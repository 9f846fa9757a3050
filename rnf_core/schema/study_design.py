"""Who produced each label, whom it measures, and when: proposed from columns' names and contents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rnf_core.schema.levels import read_levels
from rnf_core.schema.names import Name, vocabulary, words
from rnf_core.schema.roles import Column, Role
from rnf_core.schema.timeline import Claim, read_time, speaks_of_time, time_claim

_SOURCES = vocabulary(
    "site centre center clinic hospital facility lab laboratory institution station source "
    "annotator rater labeler labeller grader scorer marker transformer judge reviewer reader observer "
    "assessor evaluator examiner appraiser inspector interviewer enumerator surveyor collector worker "
    "turker taster panelist panellist assayer operator technician tech analyst nurse clinician "
    "doctor physician radiologist pathologist clerk measurer recorder tester expert vendor supplier provider "
    "factory plant branch "
    "device sensor instrument machine scanner analyzer analyser meter gauge probe logger scale thermometer "
    "camera equipment rig batch lot plate "
    "standort zentrum klinik labor gerat prufer bewerter messstelle quelle laboratoire appareil capteur "
    "annotateur evaluateur operateur hopital centro sitio laboratorio evaluador anotador operador "
    "dispositivo fuente lote estacion"
)
# With one of these the noun is a property of the row: `tumour_site`, `income_source`, `pain_scale`.
_NOT_OF_LABELS = vocabulary(
    "tumor tumour body anatomical anatomic primary injection infection cancer lesion wound surgical web "
    "income energy power water heat fuel light food funding traffic lead referral admission open city "
    "mobile network parking pain likert rating grey gray pay license licence number child cost x y"
)
_PRODUCING = vocabulary(
    "measured rated labeled labelled annotated entered recorded collected graded scored reviewed assessed "
    "tested reported weighed read checked inspected coded observed created submitted performed taken"
)
_INDIVIDUALS = vocabulary(
    "subject subj usubj patient pat participant person individual respondent volunteer child infant baby "
    "student pupil athlete player employee animal mouse rat pig piglet chick chicken cow calf sheep lamb dog "
    "cat horse bird fish tree mrn pid ptid proband teilnehmer sujet paciente sujeto paziente"
)
_ITEMS = vocabulary(
    "id item image img photo picture file filename clip video task question sentence document doc essay "
    "stimulus sample specimen case part unit object user customer household"
)
_AGE = vocabulary("age alter edad leeftijd")
_DESIGN_FACTORS = vocabulary("age dose depth level size temperature temp concentration rep replicate")
_SAMPLE_ROWS = 20_000
_FEWEST_SUBJECTS = 5
_MANY_SUBJECTS = 10
_MOST_MEASURES = 50  # of one subject, where only its name speaks for it
_ROWS_PER_SOURCE = 3
_ROWS_PER_BARE_NUMBER = 5  # with fewer, whole numbers under `sensor` are its readings
_CHANCE_PAIRS = 8  # how many pairs must be expected before their absence means anything
_UNIX_TIMES = (3e8, 5e12)  # from 1979 in seconds to 2128 in milliseconds


@dataclass(frozen=True)
class Proposal:
    """Reasons, by column."""

    sources: Mapping[str, str]
    subject: tuple[str, str] | None
    time: tuple[str, str] | None


@dataclass(frozen=True)
class _Candidate:
    column: Column
    cells: pd.Series
    values: np.ndarray | None  # None where the cells are words
    sample: np.ndarray

    @cached_property
    def counts(self) -> pd.Series:
        """Rows of each level, most frequent first."""
        if self.values is not None:
            return pd.Series(self.values).value_counts()
        levels, codes = read_levels(self.cells)
        return pd.Series(np.bincount(codes[codes >= 0]), index=levels.keys)

    @cached_property
    def sampled(self) -> np.ndarray:
        return _codes(self.cells.iloc[self.sample] if self.values is None else self.values[self.sample])

    @cached_property
    def name(self) -> Name:
        return Name.of(self.column.name)

    def is_called(self, nouns: frozenset[str]) -> bool:
        """By its name, or by its cells: `rater_1`, `rater_2`."""
        if self.name.means(nouns):
            return self.name.modifiers.isdisjoint(_NOT_OF_LABELS)
        if self.values is not None:
            return False
        cells = [words(str(cell)) for cell in self.cells.iloc[self.sample[:: len(self.sample) // 50 + 1]]]
        return sum(len(cell) == 2 and cell[0] in nouns for cell in cells) > 0.8 * len(cells)

    @property
    def names_things(self) -> bool:
        """Whether the levels could be names: not yes and no, nor a count that is mostly 0."""
        counts = self.counts
        if len(counts) < 2 or set(counts.index[:2]) == {"true", "false"}:
            return False
        if self.values is None or self.name.identifies:
            return True
        return not (counts.index[0] == 0 and counts.iloc[0] > 2 * counts.iloc[1])

    @property
    def repeats(self) -> bool:
        return bool(self.counts[self.counts > 1].sum() >= 0.5 * self.counts.sum())


def propose(
    cells: pd.DataFrame,
    columns: Sequence[Column],
    numbers: Mapping[str, np.ndarray],
    *,
    time: Column | None = None,
    sources: Sequence[str] = (),
) -> Proposal:
    """A proposal among `columns`. `time` and `sources` are those that the user has named."""
    sample = np.arange(len(cells))
    if len(sample) > _SAMPLE_ROWS:
        sample = np.sort(np.random.default_rng(0).choice(sample, _SAMPLE_ROWS, replace=False))
    candidates = [
        _Candidate(column, cells[column.name], values, sample)
        for column in columns
        for values in [numbers[column.name] if column.role is Role.NUMBER else None]
        if column.role is Role.CATEGORY or (values is not None and not (values[sample] % 1 > 0).any())
        if not speaks_of_time(column.name) or Name.of(column.name).means(_SOURCES | _INDIVIDUALS)
    ]
    found = {
        c.column.name: f"Looks like who or what gave the label: these {len(c.counts):,} are compared"
        for c in candidates
        if _is_source(c)
    }
    few, few_numbers = cells.iloc[sample], {name: values[sample] for name, values in numbers.items()}
    time = time or _best_time(few, columns, few_numbers, candidates)
    axes = {} if time is None else {time.name: _codes(read_time(few, time, few_numbers))}
    axes |= {name: _codes(few[name]) for name in (*sources, *found)}
    subjects = [(_subject_claim(c, axes), c) for c in candidates if c.column.name not in found]
    (claim, reason), subject = max(subjects, key=lambda pair: pair[0][0], default=((0, ""), None))
    return Proposal(
        found,
        (subject.column.name, reason) if subject and claim else None,
        (time.name, "Looks like when each row was measured: labels are followed along it") if time else None,
    )


def _is_source(candidate: _Candidate) -> bool:
    name = candidate.name
    by_whom = name.head == "by" and not name.modifiers.isdisjoint(_PRODUCING)
    if not ((by_whom or candidate.is_called(_SOURCES)) and candidate.names_things):
        return False
    bare = candidate.values is not None and not name.identifies
    return bool(candidate.counts.mean() >= (_ROWS_PER_BARE_NUMBER if bare else _ROWS_PER_SOURCE))


def _subject_claim(candidate: _Candidate, axes: Mapping[str, np.ndarray]) -> tuple[int, str]:
    """How sure it is that the column names what is measured again and again, from 0; and why."""
    individual = candidate.is_called(_INDIVIDUALS)
    item = candidate.is_called(_ITEMS) or "id" in words(candidate.column.name)
    if candidate.name.head in _DESIGN_FACTORS:
        return 0, ""
    crossed = next((name for name, axis in axes.items() if _once_each(candidate.sampled, axis)), None)
    if not (individual or crossed or (item and axes)) or not (candidate.names_things and candidate.repeats):
        return 0, ""
    levels, rows = len(candidate.counts), candidate.counts.mean()
    if levels < (2 if individual and crossed else _FEWEST_SUBJECTS):
        return 0, ""
    if crossed:
        claim = 5 if individual else 4 if item else 2 + (candidate.values is None)
        return claim, f"Each of these {levels:,} has one row for each {crossed!r}: its rows are compared"
    reason = f"Looks like what is measured: {levels:,} of them, with about {rows:.0f} rows each"
    if individual and (levels >= _MANY_SUBJECTS or rows <= _MOST_MEASURES or candidate.name.identifies):
        return 4, reason
    is_named = candidate.values is None or candidate.name.identifies
    return int(item and is_named and levels >= _MANY_SUBJECTS and rows <= _MOST_MEASURES), reason


def _best_time(
    cells: pd.DataFrame,
    columns: Sequence[Column],
    numbers: Mapping[str, np.ndarray],
    candidates: Sequence[_Candidate],
) -> Column | None:
    """The time along which something is measured again; or else the clearest, and then the finest."""
    merits = []
    for column in columns:
        is_age = column.role is Role.NUMBER and Name.of(column.name).means(_AGE)
        if not ((claim := time_claim(column)) or is_age):
            continue
        time = read_time(cells, column, numbers)
        known = time[~np.isnan(time)]
        if len(known) < len(time) / 2 or (distinct := len(np.unique(known))) < 2:
            continue
        codes, steps = _codes(time), np.sign(np.diff(known))
        followed = [c for c in candidates if c.column is not column and _once_each(c.sampled, codes)]
        panel = bool(followed)
        if is_age and not any(
            c.is_called(_INDIVIDUALS | _ITEMS) or _rises_within(time, c.sampled) for c in followed
        ):
            continue  # an age is a time only for those who are measured as they grow older
        in_order = abs(steps.sum()) > 0.4 * np.abs(steps).sum()
        stamps = _UNIX_TIMES[0] < known.min() and known.max() < _UNIX_TIMES[1]
        counter = column.role is Role.IGNORED
        if panel or (distinct > 2 and (claim > Claim.UNCLEAR or in_order or stamps or counter)):
            merits.append(((panel, claim, in_order, distinct), column))
    return max(merits, key=lambda pair: pair[0])[1] if merits else None


def _rises_within(time: np.ndarray, codes: np.ndarray) -> bool:
    """Whether each level's rows follow each other in the file, in rising order."""
    is_same = np.diff(codes) == 0
    return bool(is_same.mean() > 0.5 and np.mean(np.diff(time)[is_same] > 0) > 0.95)


def _codes(cells: pd.Series | np.ndarray) -> np.ndarray:
    return pd.factorize(cells)[0] if isinstance(cells, np.ndarray) else read_levels(cells)[1]


def _once_each(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether rows hardly ever agree on both columns, where by chance many would."""
    known = (first >= 0) & (second >= 0)
    if known.sum() < max(2, len(known) / 2):
        return False
    first, second = first[known], second[known]
    expected = _pairs(first) * _pairs(second) / (len(first) * (len(first) - 1) / 2)
    return expected >= _CHANCE_PAIRS and _pairs(first * (second.max() + 1) + second) <= 0.1 * expected


def _pairs(codes: np.ndarray) -> float:
    counts = np.unique(codes, return_counts=True)[1]
    return float((counts * (counts - 1)).sum() / 2)
