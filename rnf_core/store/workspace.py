"""The folder that holds saved audits, by name."""

import datetime
import os
import shutil
import sqlite3
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path

from rnf_core.base.database import transaction
from rnf_core.base.errors import InputError, listed
from rnf_core.base.files import writing

_LONGEST_NAME, _ROOM_FOR_A_NUMBER = 120, 6
KEPT_DAYS = 2  # how long uploads stay, and deletions can be undone
_KEPT_SECONDS = KEPT_DAYS * 24 * 3600
_MIGRATIONS = [
    [
        "CREATE TABLE audits (folder TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, created TEXT NOT NULL)",
        """CREATE TABLE jobs (
            id TEXT PRIMARY KEY, kind TEXT NOT NULL, arguments TEXT NOT NULL, state TEXT NOT NULL,
            share REAL NOT NULL, message TEXT NOT NULL, result TEXT, process INTEGER, started REAL)""",
    ],
    [
        "CREATE TABLE deleted (folder TEXT PRIMARY KEY, name TEXT, created TEXT, time REAL)",
        "DELETE FROM jobs",  # their arguments were spelt otherwise, and no job outlives an upgrade
    ],
]


class Entry(NamedTuple):
    name: str
    folder: Path  # its name is the audit's id
    created: str


class Workspace:
    """An audit's name never becomes a path: its folder has a random name of its own."""

    def __init__(self, root: "Workspace | str | Path | None" = None) -> None:
        given = root.root if isinstance(root, Workspace) else root
        chosen = given or os.environ.get("RNF_WORKSPACE") or user_data_path("rnf-audit", appauthor=False)
        self.root: Path = Path(chosen).expanduser().resolve()
        self.picture_cache = self.root / "pictures.sqlite"

    def folder(self, *parts: str) -> Path:
        path = self.root.joinpath(*parts)
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
        return path

    def scratch_folder(self) -> Path:
        """For an upload. Old ones go, so a killed job leaves nothing for good."""
        self._clear_old()
        return self.folder("uploads", uuid.uuid4().hex)

    def transaction(self, *, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.folder() / "workspace.sqlite", _MIGRATIONS, write=write)

    def entries(self, *, deleted: bool = False) -> list[Entry]:
        """The audits, or those whose deletion can still be undone, newest first."""
        query = f"SELECT name, folder, created FROM {'deleted' if deleted else 'audits'} ORDER BY rowid DESC"
        with self.transaction() as db:
            found = [
                Entry(name, self.root / "audits" / folder, made) for name, folder, made in db.execute(query)
            ]
        return found if deleted else sorted(found, key=lambda entry: entry.created, reverse=True)

    def names(self) -> list[str]:
        return [entry.name for entry in self.entries()]

    def named(self, name: str) -> Entry:
        entries = {entry.name: entry for entry in self.entries()}
        if (found := entries.get(str(name).strip())) is None:
            fix = (
                f"Choose one of {listed(map(repr, entries))}."
                if entries
                else "None is saved in this workspace."
            )
            raise InputError(f"There is no audit {name!r}. {fix}")
        return found

    def with_id(self, audit_id: str, *, deleted: bool = False) -> Entry:
        for entry in self.entries(deleted=deleted):
            if entry.folder.name == audit_id:
                return entry
        raise InputError("That audit is no longer there. It may have been deleted.")

    def check_free(self, name: str) -> None:
        if _checked(name) in self.names():
            raise InputError(f"An audit called {name!r} exists already. Choose another name, or delete it.")

    def add(self, name: str, fill: Callable[[Path], None], *, numbered: bool = False) -> Entry:
        """The audit appears only once `fill` has written all of it. If the name is taken, `numbered`
        makes it "name 2" instead of an error."""
        name = _checked(name[: _LONGEST_NAME - _ROOM_FOR_A_NUMBER] if numbered else name)
        if not numbered:
            self.check_free(name)
        # It is written in its final place, since Windows refuses to rename a folder that a scanner has open.
        # The scratch folder of the same name marks it as unfinished.
        marker = self.scratch_folder()
        folder = self.folder("audits", marker.name)
        try:
            with writing(folder):
                fill(folder)
            now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
            with self.transaction(write=True) as db:
                if not numbered:
                    self.check_free(name)
                return self._list(db, Entry(name, folder, now))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        finally:
            shutil.rmtree(marker, ignore_errors=True)

    def rename(self, audit_id: str, name: str) -> str:
        if (name := _checked(name)) != self.with_id(audit_id).name:
            with self.transaction(write=True) as db:
                self.check_free(name)
                db.execute("UPDATE audits SET name = ? WHERE folder = ?", (name, audit_id))
        return name

    def delete(self, audit_id: str, *, undoable: bool = False) -> None:
        """None of the audit's files is read, so a damaged one can go too."""
        entry = self.with_id(audit_id)
        with self.transaction(write=True) as db:
            db.execute("DELETE FROM audits WHERE folder = ?", (audit_id,))
            if undoable:
                db.execute(
                    "REPLACE INTO deleted VALUES (?, ?, ?, ?)",
                    (audit_id, entry.name, entry.created, time.time()),
                )
        if not undoable:
            shutil.rmtree(entry.folder, ignore_errors=True)
        self._clear_old()

    def restore(self, audit_id: str) -> Entry:
        """It is numbered if its name has been taken meanwhile."""
        with self.transaction(write=True) as db:
            entry = self.with_id(audit_id, deleted=True)
            db.execute("DELETE FROM deleted WHERE folder = ?", (audit_id,))
            return self._list(db, entry)

    def _list(self, db: sqlite3.Connection, entry: Entry) -> Entry:
        taken = {row[0] for row in db.execute("SELECT name FROM audits")}
        name = next(
            each for n in count(1) if (each := entry.name if n == 1 else f"{entry.name} {n}") not in taken
        )
        db.execute("INSERT INTO audits VALUES (?, ?, ?)", (entry.folder.name, name, entry.created))
        return entry._replace(name=name)

    def _clear_old(self) -> None:
        oldest = time.time() - _KEPT_SECONDS
        with self.transaction(write=True) as db:
            old = [row[0] for row in db.execute("SELECT folder FROM deleted WHERE time < ?", (oldest,))]
            db.execute("DELETE FROM deleted WHERE time < ?", (oldest,))
            kept = {
                row[0] for row in db.execute("SELECT folder FROM audits UNION SELECT folder FROM deleted")
            }
        for folder in self.folder("uploads").iterdir():
            with suppress(OSError):  # another process may be clearing them too
                if folder.stat().st_mtime < oldest:
                    shutil.rmtree(folder)
                    old.append(folder.name)
        for name in set(old) - kept:
            shutil.rmtree(self.root / "audits" / name, ignore_errors=True)


def _checked(name: str) -> str:
    if not isinstance(name, str) or not name.strip() or len(name) > _LONGEST_NAME:
        raise InputError(f"An audit's name needs 1 to {_LONGEST_NAME} characters. Choose another.")
    return name.strip()
