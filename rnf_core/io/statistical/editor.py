"""Carries out the edits in an SPSS, Stata or SAS file, and reads the result again."""

from collections.abc import Callable, Mapping
from itertools import count

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.io.changes import Caveat, Correction, Edits, Risk
from rnf_core.io.statistical.conversion import WRITTEN_AS, converted, lost_in_converting, needs_converting
from rnf_core.io.statistical.reader import TICKS_A_SECOND, is_code, load
from rnf_core.io.statistical.records import Records
from rnf_core.io.statistical.sas import TransportRecords
from rnf_core.io.statistical.spss import SpssRecords
from rnf_core.io.statistical.stata import FIRST_IN_UNICODE, StataRecords, release_of
from rnf_core.io.table import Table

_RECORDS: Mapping[str, Callable[[bytes, int], Records]] = {
    "sav": SpssRecords,
    "dta": StataRecords,
    "xport": TransportRecords,
}
_CALLED = {"sav": "an SPSS .sav file", "xport": "a SAS transport file (.xpt)", "dta": "a file of Stata 14"}
_LOG_INSTEAD = "Export the decision log instead, which holds every change."
_SHORT_TEXT = 8  # bytes; SPSS describes the labels and codes of longer texts in another way


class StatisticalEditor:
    def __init__(self, content: bytes, table: Table, edits: Edits) -> None:
        self.caveats: list[Caveat] = []
        kind, self._encoding = table.reading.format, table.reading.encoding
        self._table, self._edits, self._source, self._content = table, edits, content, content
        self._kind = WRITTEN_AS.get(kind, kind)
        if needs_converting(content, kind):
            frame, self._facts = load(content, kind, self._encoding)
            self._content, self._encoding = converted(content, kind, frame, self._facts), None
            text = f"This kind of file cannot be written, so it comes back as {_CALLED[self._kind]}."
            if lost := lost_in_converting(content, kind, self._facts, self._content):
                text += f" That loses or shortens some of this: {listed(lost)}."
            self.caveats.append(Caveat(text, Risk.LOSS if lost else Risk.NOTICE))
        else:
            self._facts = load(content, kind, self._encoding, metadataonly=True)[1]
        for column in edits.corrections:
            values = pd.Series(self._numbers(column), dtype=float)
            if len(codes := values[is_code(values, self._facts, self._facts.column_names[column.position])]):
                shown = listed(f"{code:g}" for code in codes.unique())
                text = f"{column.name!r} is corrected to {shown}, which the file declares missing."
                self.caveats.append(Caveat(text))

    def to_bytes(self) -> bytes:
        meant = load(self._source, self._table.reading.format, self._table.reading.encoding)[0]
        records = _RECORDS[self._kind](self._content, len(meant))
        for column in self._edits.corrections:
            name, new = meant.columns[column.position], dict[int, float | str]()
            if self._facts.readstat_variable_types[name] == "string":
                new |= (texts := {row: column.spelt(row) for row in column.values})
                records.write_texts(column.position, self._encoded(name, texts))
            else:
                new |= (numbers := self._numbers(column))
                records.write_numbers(column.position, numbers)
            meant[name] = meant[name].astype(object)
            meant.loc[list(new), name] = list(new.values())
        for name, values in self._edits.added.items():
            taken = {each.lower() for each in meant}  # these programs do not tell Weight from weight
            spare = (f"{name[:6]}_{n}" for n in count(2))  # an old transport file takes 8 letters
            title = name if len(name) <= 8 and name not in taken else next(s for s in spare if s not in taken)
            records.append(title, values)
            meant[title] = values
        records.keep(kept := self._edits.kept(len(meant)))
        self._check(meant[kept], result := records.to_bytes())
        return result

    def _numbers(self, column: Correction) -> dict[int, float]:
        is_time = self._table.cells[column.name].dtype.kind == "m"
        ticks = TICKS_A_SECOND.get(self._kind, 1) if is_time else 1
        return {row: float(value * ticks) for row, value in column.values.items()}

    def _encoded(self, name: str, texts: Mapping[int, str]) -> dict[int, bytes]:
        facts = load(self._content, self._kind, self._encoding, metadataonly=True)[1]
        is_old_stata = self._kind == "dta" and release_of(self._content) < FIRST_IN_UNICODE
        encoding = self._encoding or ("cp1252" if is_old_stata else facts.file_encoding or "utf-8")
        encoded = {row: text.encode(encoding) for row, text in texts.items()}
        outgrows = facts.variable_storage_width[name] <= _SHORT_TEXT < max(map(len, encoded.values()))
        if outgrows and (name in facts.variable_value_labels or name in facts.missing_ranges):
            raise InputError(f"A correction is too long for the coded text {name!r}. {_LOG_INSTEAD}")
        return encoded

    def _check(self, meant: pd.DataFrame, result: bytes) -> None:
        """A library that did not write the file reads it, before anyone relies on it."""
        written, facts = load(result, self._kind, self._encoding)

        def same(old: pd.Series, new: pd.Series) -> bool:
            if facts.readstat_variable_types[new.name] == "string":
                return old.fillna("").str.rstrip().tolist() == new.fillna("").str.rstrip().tolist()
            rounding = 1e-7 if facts.readstat_variable_types[new.name] == "float" else 1e-14
            before, after = (pd.to_numeric(each, errors="coerce").to_numpy(float) for each in (old, new))
            return np.allclose(before, after, rtol=rounding, atol=0, equal_nan=True)

        pairs = zip(meant, written, strict=False)
        fits = meant.shape == written.shape
        if changed := [old for old, new in pairs if not fits or not same(meant[old], written[new])]:
            raise InputError(f"Editing the file would change {listed(map(repr, changed))}. {_LOG_INSTEAD}")
