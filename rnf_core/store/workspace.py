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

from platformdirs import user_data_path

from rnf_core.base.database import transaction
from rnf_core.base.errors import InputError, listed
from rnf_core.base.files import writing
from rnf_core.store.saved import SavedAudit

_LONGEST_NAME = 120
_SCRATCH_SECONDS = 2 * 24 * 3600
_MIGRATIONS = [
    [
        "CREATE TABLE audits (folder TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, created TEXT NOT NULL)",
        """CREATE TABLE jobs (
            id TEXT PRIMARY KEY, kind TEXT NOT NULL, arguments TEXT NOT NULL, state TEXT NOT NULL,
            share REAL NOT NULL, message TEXT NOT NULL, result TEXT, process INTEGER, started REAL)""",
    ]
]


class Workspace:
    """An audit's name never becomes a path: its folder has a random name of its own."""

    def __init__(self, root: str | Path | None = None) -> None:
        chosen = root or os.environ.get("RNF_WORKSPACE") or user_data_path("rnf-audit", appauthor=False)
        self.root = Path(chosen).expanduser().resolve()
        self.picture_cache = self.root / "pictures.sqlite"

    def folder(self, *parts: str) -> Path:
        path = self.root.joinpath(*parts)
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
        return path

    def scratch_folder(self) -> Path:
        """For an upload, or an audit being written. Old ones go, so a killed job leaves nothing for good."""
        for folder in self.folder("uploads").iterdir():
            with suppress(OSError):  # another process may be clearing them too
                if time.time() - folder.stat().st_mtime > _SCRATCH_SECONDS:
                    shutil.rmtree(folder)
        return self.folder("uploads", uuid.uuid4().hex)

    def transaction(self, *, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.folder() / "workspace.sqlite", _MIGRATIONS, write=write)

    def created(self) -> dict[str, str]:
        """When each audit was made, by name, newest first."""
        with self.transaction() as db:
            return dict(map(tuple, db.execute("SELECT name, created FROM audits ORDER BY rowid DESC")))

    def open(self, name: str) -> SavedAudit:
        with self.transaction() as db:
            found = db.execute("SELECT folder FROM audits WHERE name = ?", (name,)).fetchone()
        if found is None:
            names = self.created()
            fix = (
                f"Choose one of {listed(map(repr, names))}." if names else "None is saved in this workspace."
            )
            raise InputError(f"There is no audit {name!r}. {fix}")
        return SavedAudit.at(name, self.root / "audits" / found[0])

    def check_free(self, name: str) -> None:
        if _checked(name) in self.created():
            raise InputError(f"An audit called {name!r} exists already. Choose another name, or delete it.")

    def add(self, name: str, fill: Callable[[Path], None], *, numbered: bool = False) -> SavedAudit:
        """The audit appears only once `fill` has written all of it. If the name is taken, `numbered`
        makes it "name 2" instead of an error."""
        name = _checked(name[: _LONGEST_NAME - 6] if numbered else name)
        folder = self.scratch_folder()
        try:
            with writing(folder):
                fill(folder)
                folder = folder.rename(self.folder("audits") / folder.name)
            with self.transaction(write=True) as db:
                taken = {row[0] for row in db.execute("SELECT name FROM audits")}
                if name in taken and not numbered:
                    self.check_free(name)
                name = next(
                    each for n in count(1) if (each := name if n == 1 else f"{name} {n}") not in taken
                )
                now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
                db.execute("INSERT INTO audits VALUES (?, ?, ?)", (folder.name, name, now))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return SavedAudit.at(name, folder)

    def rename(self, name: str, new_name: str) -> str:
        self.open(name)
        if (new_name := _checked(new_name)) != name:
            with self.transaction(write=True) as db:
                self.check_free(new_name)
                db.execute("UPDATE audits SET name = ? WHERE name = ?", (new_name, name))
        return new_name

    def delete(self, name: str) -> None:
        folder = self.open(name).folder
        with self.transaction(write=True) as db:
            db.execute("DELETE FROM audits WHERE name = ?", (name,))
        shutil.rmtree(folder, ignore_errors=True)


def _checked(name: str) -> str:
    if not name.strip() or len(name) > _LONGEST_NAME:
        raise InputError(f"An audit's name needs 1 to {_LONGEST_NAME} characters. Choose another.")
    return name.strip()
