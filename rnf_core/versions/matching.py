"""Which row of a later version is which row of the earlier one. What could be either is never guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

UNKNOWN = 0  # a code that says nothing about its row, such as that of a blank key
_LABEL_DIGITS = 7  # as many as a float32 keeps
_STABLE = 0.98  # the share of matched rows on which a numbering must agree before it is used
_MOST_COLUMNS_TRIED = 200


@dataclass(frozen=True)
class Side:
    """One version. Each array has an entry for each row, and codes are equal where the cells are."""

    labels: np.ndarray
    columns: Mapping[str, np.ndarray]  # a code for each cell of the columns that both versions have
    identity: np.ndarray | None = None  # a code for each key or picture
    # Of the earlier version only:
    cleaned: np.ndarray = field(default_factory=lambda: np.empty(0))  # the labels, with corrections
    removed: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=bool))
    verdicts: np.ndarray = field(default_factory=lambda: np.empty(0))  # a code, UNKNOWN where undecided

    def content(self, names: Sequence[str]) -> np.ndarray:
        return combined(*(self.columns[name] for name in names), rows=len(self.labels))


@dataclass(frozen=True)
class Match:
    earlier: np.ndarray  # for each later row, its earlier row, or -1
    ambiguous: Sequence[tuple[list[int], list[int]]]  # earlier rows, and the later rows that they could be
    edited: np.ndarray  # for each later row, whether a cell other than its label differs


def match_rows(old: Side, new: Side, numberings: Sequence[str] = ()) -> Match:
    """`numberings` are columns that may just count the rows, and so be numbered afresh in each file."""
    pairing = _Pairing(old, new)
    names = _unchanged_columns(old, new, [name for name in old.columns if name not in numberings])
    if old.identity is not None and new.identity is not None:
        groups = old.identity, new.identity
        pairing.singles(*groups)
        pairing.twins(combined(groups[0], old.content(names)), combined(groups[1], new.content(names)))
        groups = (
            np.where(old.identity == UNKNOWN, old.content(names), old.identity),
            np.where(new.identity == UNKNOWN, new.content(names), new.identity),
        )
    else:
        groups = old.content(names), new.content(names)
        pairing.twins(*groups, singles_only=True)
        if stable := [name for name in numberings if pairing.agrees(name)]:
            pairing.twins(old.content([*names, *stable]), new.content([*names, *stable]))
    pairing.twins(*groups)
    pairing.singles(*groups)  # its label has changed
    ambiguous = pairing.set_aside(*groups)
    if old.identity is None and len(names) <= _MOST_COLUMNS_TRIED:
        for name in names:
            pairing.edited_in(name, *groups)
    earlier = pairing.earlier
    return Match(earlier, ambiguous, (earlier >= 0) & (old.content(names)[earlier] != new.content(names)))


def combined(*codes: np.ndarray, rows: int | None = None) -> np.ndarray:
    """A code for the codes together. It is their sum, so that one can be taken out again."""
    return sum(codes, np.ones(len(codes[0]) if rows is None else rows, dtype=np.uint64))


def label_codes(labels: np.ndarray) -> np.ndarray:
    """Whole numbers are exact, and others lose the digits that a round trip through a file may change."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** (_LABEL_DIGITS - 1 - np.floor(np.log10(np.abs(labels)))).clip(4, 300)
        rounded = np.where(labels % 1 == 0, labels, np.round(labels * scale) / scale)
    return pd.util.hash_array(np.nan_to_num(rounded + 0.0, nan=np.inf))


def same_labels(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    is_fraction = (first % 1 != 0) | (second % 1 != 0)
    is_close = np.isclose(first, second, rtol=1e-7, atol=0, equal_nan=True)
    return (label_codes(first) == label_codes(second)) | (is_fraction & is_close)


class _Pairing:
    """Each step pairs some of the rows that the steps before it left."""

    def __init__(self, old: Side, new: Side) -> None:
        self._old, self._new = old, new
        self.earlier = np.full(len(new.labels), -1)
        self._old_free, self._new_free = np.ones(len(old.labels), bool), np.ones(len(new.labels), bool)
        self._raw, self._cleaned, self._later = map(label_codes, (old.labels, old.cleaned, new.labels))

    def singles(self, old_codes: np.ndarray, new_codes: np.ndarray) -> None:
        """Rows whose code nothing else has."""
        old, new = self._free(old_codes, new_codes)
        self._pair(old[old["size"] == 1], new[new["size"] == 1])

    def twins(self, old_codes: np.ndarray, new_codes: np.ndarray, *, singles_only: bool = False) -> None:
        """Rows with the same code and label, raw or cleaned. Where several are alike, they pair up only
        if it makes no difference which is which."""
        later = combined(new_codes, self._later)
        raw, cleaned = combined(old_codes, self._raw), combined(old_codes, self._cleaned)
        is_corrected, is_decided = raw != cleaned, self._old.verdicts != UNKNOWN
        # Both of a corrected row's labels are there, and no other earlier row accounts for either.
        is_torn = is_corrected & (_count(raw, later) > _count(raw, cleaned))
        is_torn &= _count(cleaned, later) > _count(cleaned, raw)
        for codes, among, may_pair in (
            (cleaned, ~self._old.removed, is_corrected & ~is_torn),
            (raw, None, ~is_torn),
            (raw, ~self._old.removed, ~is_torn),
        ):
            old, new = self._free(codes, later, among)
            verdicts = pd.Series(self._old.verdicts[old["row"]]).groupby(old["code"]).transform("nunique")
            fits = (verdicts == 1) & (old["size"] == old["code"].map(new["code"].value_counts()))
            self._pair(old[fits & may_pair[old["row"]] & ((old["size"] == 1) | (not singles_only))], new)
        if not singles_only:  # where no decision is at stake, the numbers need not agree
            at_stake = is_decided & self._old_free
            self._pair(*self._free(raw, later, _count(raw, np.r_[raw[at_stake], cleaned[at_stake]]) == 0))

    def edited_in(self, name: str, old_codes: np.ndarray, new_codes: np.ndarray) -> None:
        """Rows that differ in this column alone, if the other columns tell rows apart without it."""
        if not (self._old_free.any() and self._new_free.any()) or len(self._old.columns) < 3:
            return
        old_rest, new_rest = old_codes - self._old.columns[name], new_codes - self._new.columns[name]
        if len(pd.unique(old_rest)) >= _STABLE * len(pd.unique(old_codes)) > len(old_codes) / 2:
            self.twins(old_rest, new_rest, singles_only=True)

    def agrees(self, name: str) -> bool:
        rows = np.flatnonzero(self.earlier >= 0)
        same = self._old.columns[name][self.earlier[rows]] == self._new.columns[name][rows]
        return bool(len(rows) and same.mean() >= _STABLE)

    def set_aside(self, old_codes: np.ndarray, new_codes: np.ndarray) -> list[tuple[list[int], list[int]]]:
        """The rows that still share a code. They take no part in later steps."""
        old, new = self._free(old_codes, new_codes)
        self._old_free[old["row"]] = self._new_free[new["row"]] = False
        later = new.groupby("code")["row"].agg(list).to_dict()
        return [
            (rows, later[code]) for code, rows in old.groupby("code", sort=False)["row"].agg(list).items()
        ]

    def _free(
        self, old_codes: np.ndarray, new_codes: np.ndarray, among: np.ndarray | None = None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows of each side that are still unpaired and whose code the other side has too."""

        def listed(codes: np.ndarray, is_free: np.ndarray, others: np.ndarray) -> pd.DataFrame:
            rows = np.flatnonzero(is_free & (codes != UNKNOWN))
            rows = rows[pd.Index(codes[rows]).isin(others)]
            frame = pd.DataFrame({"row": rows, "code": codes[rows].view(np.int64)})
            by_code = frame.groupby("code", sort=False)["row"]
            return frame.assign(size=by_code.transform("size"), turn=by_code.cumcount())

        old_free = self._old_free if among is None else self._old_free & among
        return listed(old_codes, old_free, new_codes[self._new_free]), listed(
            new_codes, self._new_free, old_codes[old_free]
        )

    def _pair(self, old: pd.DataFrame, new: pd.DataFrame) -> None:
        pairs = old.merge(new, on=["code", "turn"])
        self.earlier[pairs["row_y"]] = pairs["row_x"]
        self._old_free[pairs["row_x"]] = self._new_free[pairs["row_y"]] = False


def _count(codes: np.ndarray, among: np.ndarray) -> np.ndarray:
    return pd.Series(among).value_counts().reindex(codes, fill_value=0).to_numpy()


def _unchanged_columns(old: Side, new: Side, names: list[str]) -> list[str]:
    """Less those that were rewritten throughout, such as the time of export or a measure in new units."""
    fewest = min(len(old.labels), len(new.labels))

    def shared(old_codes: np.ndarray, new_codes: np.ndarray) -> int:
        return min(
            int(pd.Series(old_codes).isin(new_codes).sum()), int(pd.Series(new_codes).isin(old_codes).sum())
        )

    if shared(old.content(names), new.content(names)) >= fewest / 2:
        return names
    kept = [name for name in names if shared(old.columns[name], new.columns[name]) >= fewest / 10]
    codes = old.content(kept), new.content(kept)
    trials = [kept] + [[other for other in kept if other != name] for name in kept[:_MOST_COLUMNS_TRIED]]
    rests = [codes] + [
        (codes[0] - old.columns[n], codes[1] - new.columns[n]) for n in kept[:_MOST_COLUMNS_TRIED]
    ]
    for trial, (old_codes, new_codes) in zip(trials, rests, strict=True):
        # A file of other rows altogether must not be matched on the few columns that they happen to share.
        if shared(old_codes, new_codes) >= fewest / 2 and len(pd.unique(old_codes)) >= 0.9 * len(old_codes):
            return trial
    return names
