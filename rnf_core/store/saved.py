"""Reading one saved audit: a folder of plain files. docs/architecture.md describes them.

Each file is read when first needed and checked against its hash, so damage to one spares the rest.
"""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rnf_core.base.errors import InputError
from rnf_core.detect.causes.cause import respelt
from rnf_core.explain.ranking import Ranking
from rnf_core.features.cache import CACHE_FILE, ContentCache
from rnf_core.features.dataset import Dataset
from rnf_core.features.pictures.album import LARGE, SMALL
from rnf_core.features.texts.words import TextOptions
from rnf_core.io.cells.style import NumberStyle
from rnf_core.io.table import Table
from rnf_core.review.agreement import Team, as_it_counts, outcomes
from rnf_core.review.causes import CauseState, after_decisions, cause_states
from rnf_core.review.decisions import Action, other_cells
from rnf_core.review.tally import Tally, tally
from rnf_core.schema.label_types import LabelType, type_of_label
from rnf_core.store import codec, contents
from rnf_core.store.audit_database import AuditDatabase
from rnf_core.store.damage import DamageError, reading
from rnf_core.store.manifest import Encoding, Origin, Run, State
from rnf_core.streaming.lines import LINES, PLACES, Lines

CAUSE_STATEMENTS = "cause statements"  # what each answered cause was, for when it is no longer found

T = TypeVar("T")
Saved = TypeVar("Saved", bound="SavedAudit")


class SavedAudit:
    """Always up to date: what users can change is read from the database each time."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder, self.database = name, folder, AuditDatabase(folder)
        self._runs: dict[str, Run] = {}
        self._encodings: dict[str, Encoding] = {}

    @property
    def id(self) -> str:
        """Unlike the name, it never changes and is never used again."""
        return self.folder.name

    @cached_property
    def origin(self) -> Origin:
        return self._decoded(codec.stored_keys(Origin).values(), codec.decode_origin)

    @property
    def state(self) -> State:
        return self._decoded(codec.stored_keys(State).values(), codec.decode_state)

    @property
    def team(self) -> Team:
        return self.state.team

    @property
    def run(self) -> Run:
        return self.run_with_id(self.state.run)

    @property
    def encoding(self) -> Encoding:
        return self._encoding(self.run.encoding)

    @property
    def cells(self) -> pd.DataFrame:
        return self._read(contents.CELLS, contents.read_cells)

    @property
    def labels(self) -> np.ndarray:
        """As the file has them, and NaN where a row could not be scored."""
        return self._arrays["labels"]

    @property
    def label_type(self) -> LabelType:
        return type_of_label(self.encoding.columns)

    @property
    def style(self) -> NumberStyle:
        """How the file writes its labels."""
        return _style(self.folder, self._stamp(contents.CELLS))

    @property
    def table(self) -> Table:
        return Table(self.cells, self.origin.reading, self._arrays["spans"], self.origin.fields)

    @property
    def cache(self) -> Path:
        """Its workspace's, for the vectors of pictures and texts."""
        return self.folder.parents[1] / CACHE_FILE

    @property
    def dataset(self) -> Dataset:
        encoding = self.encoding
        stamps = tuple(self._stamp(name) for name in (contents.CELLS, *contents.encoded_files(encoding.id)))
        return _dataset(self.folder, encoding.id, stamps)

    @property
    def source(self) -> bytes:
        path = self.folder / contents.SOURCE
        with reading(path, self._hashes.get(path.name)):
            content = path.read_bytes()
        if path.name not in self._hashes:  # format 1 hashed the file together with its pictures
            digest = hashlib.sha256(content + b"".join(self._arrays.get("hashes", ())))
            if digest.hexdigest() != self.origin.hash:
                raise DamageError(path)
        return content

    @property
    def has_pictures(self) -> bool:
        return "hashes" in self._arrays

    @property
    def picture_hashes(self) -> np.ndarray | None:
        """Each row's picture, as the SHA-256 of its bytes; empty where a row has none."""
        return self._arrays["hashes"].astype(str) if self.has_pictures else None

    @property
    def ranking(self) -> Ranking:
        """At the γ that the user set, if any."""
        state = self.state
        return self.chosen_ranking(state.run).at(state.gamma)

    @property
    def runs(self) -> list[str]:
        """The id of every scoring, the current one among them."""
        return [name.removeprefix(codec.run_key("")) for name in self.database.names(codec.run_key(""))]

    def chosen_ranking(self, run: str | None = None) -> Ranking:
        """At the γ that the method chose. `run` names an earlier scoring that someone is still reviewing."""
        if run is None or not (run in self._runs or self.database.values(codec.run_key(run))):
            run = self.state.run
        return _ranking(self.folder, run, self._stamp(contents.ranking_file(run)))

    @property
    def lines(self) -> Lines:
        """Of every row of a folder that was too large for memory."""
        for name in (LINES, PLACES):
            self._read(name, Path.stat)  # checks it against its hash, once
        return Lines(self.folder)

    def source_rows(self, rows: ArrayLike) -> np.ndarray:
        """Where these rows are in the user's data. Only an audit of a large folder holds fewer than all."""
        rows = np.asarray(rows, dtype=int)
        return rows if self.run.whole is None else self._arrays["spans"][rows, 0]

    def held_rows(self, source_rows: ArrayLike) -> np.ndarray:
        """The reverse, with -1 for a row that the audit does not hold."""
        return pd.Index(self.source_rows(np.arange(self.run.rows))).get_indexer(source_rows)

    def require_every_row(self, deed: str) -> None:
        """`deed` completes "it cannot be ...", as "scored again" does."""
        if self.run.whole is not None:
            raise InputError(
                f"{self.name!r} is an audit of a folder that is too large for memory, "
                f"so it cannot be {deed}. Audit a part of the folder, or raise RNF_MEMORY_CELLS."
            )

    def log(self, rows: Iterable[int] | None = None) -> pd.DataFrame:
        """The decisions as they count today. `database.log` has them as they were given."""
        return as_it_counts(self.database.log(rows), self.labels, self.team.tolerance)

    def outcomes(self) -> pd.DataFrame:
        return outcomes(self.log(), self.team.tolerance)

    def other_cells(self) -> pd.Series:
        """By row, the cells beside the label that the corrections change, as text."""
        log = self.log()
        return other_cells(log, outcomes(log, self.team.tolerance))

    @property
    def causes(self) -> list[CauseState]:
        """Every shared cause, with what was decided about it."""
        log, statements = self.log(), self.database.value(CAUSE_STATEMENTS) or {}
        return cause_states(self.chosen_ranking(), log, outcomes(log, self.team.tolerance), statements)

    @property
    def current_ranking(self) -> Ranking:
        """The ranking to show: at the user's γ, and with no warning of a cause that has been settled."""
        ranking = self.ranking
        return after_decisions(ranking, self.causes) if ranking.causes else ranking

    @property
    def tally(self) -> Tally:
        """Every count that a page or a report states."""
        state, copies = self.state, self._arrays.get("copies")
        ranking = self.chosen_ranking(state.run).at(state.gamma)
        return tally(
            ranking, self.log(), tolerance=state.team.tolerance, spot_check=state.spot_check, copies=copies
        )

    def pictures(self, rows: list[int], *, large: bool = False) -> list[bytes | None]:
        """JPEG thumbnails; None for a row that has no picture."""
        if not self.has_pictures:
            return [None] * len(rows)
        hashes, cache = self._arrays["hashes"], self._read(contents.PICTURES, ContentCache)
        digests = [hashes[row].decode() for row in rows]
        with reading(cache.path, None):
            found = cache.get(SMALL, digests) | (cache.get(LARGE, digests) if large else {})
        if not found.keys() >= set(digests) - {""}:
            raise DamageError(cache.path)
        return [found.get(digest) for digest in digests]

    def study(self, question: str) -> pd.DataFrame | None:
        """The answer, if the question was studied for the current scoring."""
        found = self.database.values(codec.study_key(self.state.run, question))
        return pd.DataFrame(*found.values()) if found else None

    def damage(self) -> list[InputError]:
        """An error for each stored file that is not as it was written. It reads them all."""
        parts: list[Callable[[], object]] = [
            self.database.log,
            lambda: self.source,
            lambda: self.table,
            lambda: self.dataset,
            lambda: self.ranking,
            lambda: self.run.whole and self.lines,
            lambda: self.pictures([0, self.run.rows - 1]),
        ]
        found = {}
        for read in parts:
            try:
                read()
            except InputError as error:
                found[str(error)] = error
        return list(found.values())

    @property
    def _arrays(self) -> dict[str, np.ndarray]:
        return self._read(contents.encoded_files("")[0], contents.read_row_arrays)

    @cached_property
    def _hashes(self) -> dict[str, str]:
        return self.database.hashes()

    def run_with_id(self, run: str) -> Run:
        if run not in self._runs:
            key = codec.run_key(run)
            self._runs[run] = self._decoded([key], lambda stored: codec.decode_run(run, stored[key]))
        return self._runs[run]

    def _encoding(self, name: str) -> Encoding:
        if name not in self._encodings:
            keys = codec.encoding_keys(name).values()
            self._encodings[name] = self._decoded(keys, lambda stored: codec.decode_encoding(name, stored))
        return self._encodings[name]

    def _decoded(self, keys: Iterable[str], decode: Callable[[Any], T]) -> T:
        stored = self.database.values(*keys)
        with reading(self.database.path, None):
            return decode(stored)

    def _stamp(self, name: str) -> tuple[int, int]:
        """Part of every cache key, so that a file that changes under us is checked again."""
        with suppress(OSError):
            status = (self.folder / name).stat()
            return status.st_size, status.st_mtime_ns
        raise DamageError(self.folder / name)

    def _read(self, name: str, read: Callable[[Path], T]) -> T:
        return _read_once(self.folder / name, read, self._stamp(name))

    def _read_now(self, name: str, read: Callable[[Path], T]) -> T:
        with reading(self.folder / name, self._hashes.get(name)):
            return read(self.folder / name)


@lru_cache(maxsize=12)
def _read_once(path: Path, read: Callable[[Path], Any], stamp: object) -> Any:
    return SavedAudit("", path.parent)._read_now(path.name, read)


@lru_cache(maxsize=4)
def _dataset(folder: Path, encoding: str, stamps: object) -> Dataset:
    audit = SavedAudit("", folder)
    dataset = contents.read_dataset(
        audit.cells, audit.origin.label, audit._encoding(encoding), audit._read_now
    )
    return replace(dataset, texts=TextOptions(audit.cache))


@lru_cache(maxsize=8)
def _style(folder: Path, stamp: object) -> NumberStyle:
    audit = SavedAudit("", folder)
    return audit.label_type.style(audit.cells[audit.origin.label], audit.encoding.decimal)


@lru_cache(maxsize=8)
def _ranking(folder: Path, run: str, stamp: object) -> Ranking:
    audit = SavedAudit("", folder)
    stored = audit.run_with_id(run)
    # Only grades and classes change how a ranking reads, so a plugin's audit is listed without the plugin.
    with_values = [column for column in audit._encoding(stored.encoding).columns if column.grades]
    return replace(contents.read_ranking(stored, audit._read_now), label_type=type_of_label(with_values))


class Reviewed(NamedTuple):
    dataset: Dataset  # every row, with the corrections in place
    rows: np.ndarray  # those to rely on
    trusted: np.ndarray  # for each row, whether a reviewer confirmed its label
    usable: np.ndarray  # for each row that was not removed, whether it has a label


def reviewed(audit: SavedAudit) -> Reviewed:
    """The data as its review has left it, for whatever takes its labels to be right."""
    dataset, outcomes = audit.dataset, audit.outcomes().reindex(range(len(audit.labels)))
    trusted = outcomes["action"].isin([Action.KEEP, Action.CORRECT]).to_numpy()
    is_removed = (outcomes["action"] == Action.REMOVE).to_numpy()
    labels = (
        outcomes["value"]
        .fillna(pd.Series(respelt(dataset.labels, audit.chosen_ranking().causes)))
        .to_numpy(dtype=float)
    )
    # A source that is wrong as a whole would teach the models that its mistake is right.
    left_out = is_removed | (audit.chosen_ranking().by_cause & ~trusted)
    rows = np.flatnonzero(~np.isnan(dataset.labels) & ~left_out & audit.chosen_ranking().is_sampled)
    return Reviewed(replace(dataset, labels=labels), rows, trusted, ~np.isnan(labels[~is_removed]))
