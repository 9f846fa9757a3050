"""A folder of Parquet files, written again with the changes. Its files, partitions and types stay."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from rnf_core.base.errors import InputError
from rnf_core.base.files import write_folder
from rnf_core.base.other_cells import by_column
from rnf_core.explain.typos import ErrorKind
from rnf_core.export.choices import Unreviewed
from rnf_core.export.cleaned import Cleaning, refuse_losses
from rnf_core.io.changes import Changes
from rnf_core.io.formats import table_suffixes
from rnf_core.io.parquet.folder import Folder, folder_at
from rnf_core.io.parquet.reader import read_parquet
from rnf_core.io.patch import caveats, checked_share, patched
from rnf_core.review.decisions import Action
from rnf_core.store.saved import SavedAudit
from rnf_core.streaming.lines import CAUSE, REPAIRED, REPAIRED_CELLS

_SUGGESTION = ["is_safe", "error_kind", "suggested", "cells"]


def folder_of(audit: SavedAudit) -> Folder:
    return folder_at(audit.origin.paths, audit.ranking.totals.digest)


def write_cleaned_folder(out: Path, audit: SavedAudit, cleaning: Cleaning, *, accept_losses: bool) -> None:
    if out.suffix.lower() in {*table_suffixes(), ".zip"} - {".parquet"}:
        raise InputError(f"A folder comes back as a folder. Give it a name with no {out.suffix}.")
    files = (
        _held_files(audit, cleaning.changes)
        if cleaning.whole is None
        else _files(audit, cleaning.whole, accept_losses)
    )
    write_folder(out, files, map(Path, audit.origin.paths))


def whole_changes(audit: SavedAudit, held: Changes, unreviewed: Unreviewed) -> Changes:
    """The changes to the held rows, and what the causes' answers and `unreviewed` do to the others."""
    totals, places = audit.ranking.totals, audit.source_rows(np.arange(audit.run.rows))
    answers = {state.id: state.action for state in audit.causes if state.action not in ("", Action.MISTAKE)}
    corrections = {int(places[row]): value for row, value in held.corrections.items()}
    dropped, cells = set(places[list(held.dropped)].tolist()), dict[int, str]()
    weights = None if held.weights is None else np.empty(totals.rows)
    if answers or unreviewed is not Unreviewed.LEAVE:
        names, lines = [CAUSE, REPAIRED, REPAIRED_CELLS, "by_cause", "probability", "label"], audit.lines
        place = lines.place
        for start, batch in lines.batches(names + _SUGGESTION * (unreviewed is Unreviewed.SUGGEST)):
            if unreviewed is Unreviewed.LEAVE and not pc.any(pc.not_equal(batch[CAUSE], "")).as_py():
                continue
            rows = batch.to_pandas().set_axis(range(start, start + len(batch)))
            rows = rows.drop(places[slice(*np.searchsorted(places, [start, start + len(batch)]))])
            answer = rows[CAUSE].map(answers)
            is_repaired = (answer == Action.CORRECT) & rows[REPAIRED].notna()
            is_removed, is_real = answer == Action.REMOVE, (answer == Action.REAL) & rows["by_cause"]
            is_open = ~(is_repaired | is_removed | is_real)
            new = [(rows[is_repaired], REPAIRED, REPAIRED_CELLS)]
            if unreviewed is Unreviewed.SUGGEST:
                is_safe = is_open & rows["is_safe"] & (rows["error_kind"] != ErrorKind.ODD_FEATURE)
                new.append((rows[is_safe & (rows["suggested"] != rows["label"])], "suggested", "cells"))
            for these, value, beside in new:
                corrections |= these[value].to_dict()
                cells |= these[beside][these[beside] != ""].to_dict()
            is_cut = is_open & (place[rows.index] < totals.removed) & (unreviewed is Unreviewed.DROP)
            dropped.update(rows.index[is_removed | is_cut].tolist())
            if weights is not None:
                weights[rows.index] = np.where(
                    is_open, (1 - rows["probability"]).fillna(0).round(3), ~is_removed
                )
    if weights is not None:
        weights[places] = held.weights
    others = by_column(cells)
    for name, values in held.others.items():
        others.setdefault(name, {}).update({int(places[row]): value for row, value in values.items()})
    return replace(held, corrections=corrections, dropped=frozenset(dropped), weights=weights, others=others)


def _held_files(audit: SavedAudit, changes: Changes) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(io.BytesIO(patched(audit.source, audit.table, changes))) as archive:
        yield from ((name, archive.read(name)) for name in archive.namelist())


def _files(audit: SavedAudit, changes: Changes, accept_losses: bool) -> Iterator[tuple[str, bytes]]:
    """Only one file is in memory at a time."""
    folder = folder_of(audit)
    for name, share in zip(folder.names, changes.split(folder.sizes), strict=True):
        content = folder.files.read_table(name)
        if share.corrections or share.others or share.dropped or share.mark or share.weights is not None:
            table = read_parquet(content)
            checked_share(name, table, share, is_folder=True)
            refuse_losses([] if accept_losses else caveats(content, table, share))
            content = patched(content, table, share)
        yield name, content
