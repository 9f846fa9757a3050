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
from rnf_core.base.permissions import require_owner
from rnf_core.features.cache import CACHE_FILE

_LONGEST_NAME, _ROOM_FOR_A_NUMBER = 120, 6
KEPT_DAYS = 2  # how long uploads stay, and deletions can be undone
_KEPT_SECONDS = KEPT_DAYS * 24 * 3600
_EVERY_FOLDER = "SELECT folder FROM audits UNION SELECT folder FROM deleted"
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
        self.picture_cache = self.root / CACHE_FILE

    def folder(self, *parts: str) -> Path:
        path = self.root.joinpath(*parts)
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
        return path

    def scratch_folder(self) -> Path:
        """For an upload. Old ones go, so a killed job leaves nothing for good."""
        require_owner("put files on the server")
        self.clear_old()
        return self.folder("uploads", uuid.uuid4().hex)

    def transaction(self, *, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.folder() / "workspace.sqlite", _MIGRATIONS, write=write)

    def entries(self, *, deleted: bool = False) -> list[Entry]:
        """The audits, or those whose deletion can still be undone, newest first."""
        source = f"deleted WHERE time >= {time.time() - _KEPT_SECONDS}" if deleted else "audits"
        query = f"SELECT name, folder, created FROM {source} ORDER BY rowid DESC"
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
        require_owner("add an audit")
        name = _checked(name[: _LONGEST_NAME - _ROOM_FOR_A_NUMBER] if numbered else name)
        if not numbered:
            self.check_free(name)
        # It is written in its final place, since Windows refuses to rename a folder that a scanner has open.
        # The scratch folder of the same name marks it as unfinished.
        marker = self.folder("uploads", uuid.uuid4().hex)
        folder = self.folder("audits", marker.name)
        try:
            with writing(folder):
                fill(folder)
            now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
            with self.transaction(write=True) as db:
                if not numbered:
                    self.check_free(name)
                entry = self._list(db, Entry(name, folder, now))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        finally:
            shutil.rmtree(marker, ignore_errors=True)
        self.clear_old()  # only now, or an expired audit of the same pictures would take them along
        return entry

    def rename(self, audit_id: str, name: str) -> str:
        require_owner("rename an audit")
        if (name := _checked(name)) != self.with_id(audit_id).name:
            with self.transaction(write=True) as db:
                self.check_free(name)
                db.execute("UPDATE audits SET name = ? WHERE folder = ?", (name, audit_id))
        return name

    def delete(self, audit_id: str, *, undoable: bool = False) -> None:
        """A damaged audit can go too. One that is deleted for good is listed as long expired until it is
        erased, so that an erasure that is interrupted is finished later."""
        require_owner("delete an audit")
        entry = self.with_id(audit_id)
        with self.transaction(write=True) as db:
            db.execute("DELETE FROM audits WHERE folder = ?", (audit_id,))
            values = (audit_id, entry.name, entry.created, time.time() if undoable else 0)
            db.execute("REPLACE INTO deleted VALUES (?, ?, ?, ?)", values)
        if not undoable:
            self._erase(audit_id)
        self.clear_old()

    def restore(self, audit_id: str) -> Entry:
        """Undo a deletion. The audit is numbered if its name has been taken meanwhile."""
        require_owner("bring an audit back")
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

    def clear_old(self) -> None:
        """Erase expired deletions and old uploads. What cannot be erased now is tried again next time."""
        oldest = time.time() - _KEPT_SECONDS
        with self.transaction() as db:
            expired = [row[0] for row in db.execute("SELECT folder FROM deleted WHERE time < ?", (oldest,))]
            kept = {row[0] for row in db.execute(_EVERY_FOLDER)}
        for audit_id in expired:
            with suppress(InputError):
                self._erase(audit_id)
        for folder in self.folder("uploads").iterdir():
            with suppress(OSError):  # another process may be clearing them too
                if folder.stat().st_mtime < oldest:
                    shutil.rmtree(folder)
                    if folder.name not in kept:
                        shutil.rmtree(self.root / "audits" / folder.name, ignore_errors=True)

    def _erase(self, audit_id: str) -> None:
        from rnf_core.store import erasing  # it loads pandas, which `rnf app` need not wait for

        folder = self.root / "audits" / audit_id
        with self.transaction(write=True) as db:
            others = [folder.with_name(name) for (name,) in db.execute(_EVERY_FOLDER) if name != audit_id]
            erasing.erase_work(self.root, db, folder, others)
        if folder.exists():
            erasing.erase_pictures(self.picture_cache, folder, others)
        erasing.remove_folder(folder)  # it goes last, since it says what else must
        with self.transaction(write=True) as db:
            db.execute("DELETE FROM deleted WHERE folder = ?", (audit_id,))
        erasing.scrub(self.root / "workspace.sqlite")


def _checked(name: str) -> str:
    if not isinstance(name, str) or not name.strip() or len(name) > _LONGEST_NAME:
        raise InputError(f"An audit's name needs 1 to {_LONGEST_NAME} characters. Choose another.")
    return name.strip()
