"""Erasing a deleted audit, and all else in the workspace that holds its data and that no other audit uses."""

import re
import shutil
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from rnf_core.base.errors import InputError
from rnf_core.base.files import writing
from rnf_core.base.processes import find_process, kill_with_children
from rnf_core.features.cache import ContentCache
from rnf_core.features.texts.words import text_hash, texts_of
from rnf_core.store.saved import SavedAudit

_SCRATCH_PATH = re.compile(r"uploads[\\/]+([0-9a-f]{32})")
_BENCHMARK_FOLDER = re.compile(r'"folder": "(\w+)"')
_BUSY_SECONDS = 30


def erase_work(root: Path, db: sqlite3.Connection, folder: Path, others: Sequence[Path]) -> None:
    """The jobs, uploads, drafts, downloads and benchmark runs of the audit in `folder`."""
    jobs = {job: f"{job['arguments']} {job['result']}" for job in db.execute("SELECT * FROM jobs")}
    own = [job for job, text in jobs.items() if folder.name in text]
    at_work = [
        text
        for job, text in jobs.items()
        if job not in own and job["state"] == "running" and find_process(job["process"], job["started"])
    ]
    needed = _scratch_names([*at_work, *(path for other in others for path in _inputs(other))])
    uploads = _scratch_names([*_inputs(folder), *map(jobs.__getitem__, own)]) - needed
    # A scan of its file, or a run that failed, names only the upload.
    doomed = [job for job, text in jobs.items() if job in own or _scratch_names([text]) & uploads]
    for job in doomed:
        if job["state"] == "running":
            kill_with_children(job["process"], job["started"])
        for name in _BENCHMARK_FOLDER.findall(job["arguments"]):
            remove_folder(root / "benchmarks" / name)
        db.execute("DELETE FROM jobs WHERE id = ?", (job["id"],))
    scratch = _scratch_names(map(jobs.__getitem__, doomed)) - needed | uploads
    scratch |= {mark.parent.name for mark in root.glob(f"uploads/*/.{folder.name}")}
    for draft in root.glob("uploads/*/draft.json"):
        with suppress(FileNotFoundError):
            if _scratch_names([draft.read_text("latin-1")]) & uploads:
                scratch.add(draft.parent.name)
    for name in scratch:
        remove_folder(root / "uploads" / name)


def erase_pictures(cache_path: Path, folder: Path, others: Sequence[Path]) -> None:
    """If the audit is too damaged to name its pictures and texts, all go that no other audit uses."""
    if not cache_path.exists() or (own := _pictures(folder)) == set():
        return
    cache = ContentCache(cache_path)
    if not (cached := cache.pictures() if own is None else cache.pictures() & own):
        return
    if unused := cached - {picture for other in others for picture in _pictures(other) or ()}:
        cache.forget(unused)
        scrub(cache_path)


def remove_folder(folder: Path) -> None:
    """It is renamed first, since a page that is still reading its database would put new files in it."""
    doomed = folder.with_name(f"{folder.name}.erased")
    with writing(folder):
        with suppress(FileNotFoundError):  # an earlier attempt may have got this far
            folder.rename(doomed)
        with suppress(FileNotFoundError):
            shutil.rmtree(doomed)


def scrub(database: Path) -> None:
    """SQLite keeps deleted rows in its free pages and its write-ahead log, until both are written afresh."""
    try:
        with closing(sqlite3.connect(database, timeout=_BUSY_SECONDS, isolation_level=None)) as db:
            db.execute("VACUUM")
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("another program is reading it")
    except sqlite3.DatabaseError as error:
        raise InputError(f"The audit is deleted, but {database} may hold traces of it: {error}.") from error


def _scratch_names(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in _SCRATCH_PATH.findall(text)}


def _inputs(folder: Path) -> Sequence[str]:
    with suppress(InputError):
        return SavedAudit("", folder).origin.paths
    return ()


def _pictures(folder: Path) -> set[str] | None:
    with suppress(InputError):
        audit = SavedAudit("", folder)
        # Any column of words may have been embedded under an earlier choice of roles.
        texts = {
            text
            for name in audit.cells.select_dtypes(exclude="number")
            for text in texts_of(audit.cells[name].drop_duplicates())
        }
        return {
            *map(text_hash, texts),
            *(() if audit.picture_hashes is None else audit.picture_hashes.tolist()),
        }
    return None
