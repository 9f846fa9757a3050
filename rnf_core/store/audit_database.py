"""An audit's own database: its manifest as named JSON values, and the append-only log of decisions."""

import datetime
import json
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import pandas as pd

from rnf_core.base.database import transaction
from rnf_core.review.decisions import Decision
from rnf_core.store.damage import DamageError

NAME = "audit.sqlite"
_MIGRATIONS = [
    [
        "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        """CREATE TABLE decisions (
            seq INTEGER PRIMARY KEY, id TEXT NOT NULL, row INTEGER NOT NULL, reviewer TEXT NOT NULL,
            action TEXT NOT NULL, value REAL, note TEXT NOT NULL, blind INTEGER NOT NULL,
            settles INTEGER NOT NULL, undoes TEXT, time TEXT NOT NULL, UNIQUE (id, row))""",
        "CREATE INDEX decisions_by_undone ON decisions (undoes)",
        "CREATE TABLE claims (row INTEGER, reviewer TEXT, expires REAL, PRIMARY KEY (row, reviewer))",
    ],
    [
        "ALTER TABLE decisions ADD COLUMN via TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE decisions ADD COLUMN cause TEXT",
        "CREATE TABLE hashes (file TEXT PRIMARY KEY, sha256 TEXT NOT NULL)",
    ],
    ["ALTER TABLE decisions ADD COLUMN cells TEXT NOT NULL DEFAULT ''"],
]
_INSERT = """INSERT INTO decisions
    (id, row, reviewer, action, value, note, blind, settles, undoes, via, cause, time, cells)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id, row) DO NOTHING"""
# An undo that came with an import is itself undone with that import.
_LOG = """WITH undos AS (SELECT id, undoes FROM decisions WHERE undoes IS NOT NULL)
    SELECT *, id IN (SELECT undoes FROM undos WHERE id NOT IN (SELECT undoes FROM undos)) AS undone
    FROM decisions WHERE :rows IS NULL OR row IN (SELECT value FROM json_each(:rows)) ORDER BY seq"""
_ROWS_OF_UNDOS = """SELECT DISTINCT row FROM decisions
    WHERE undoes IS NOT NULL OR id IN (SELECT value FROM json_each(?))"""
_LOG_TYPES = {"seq": int, "row": int, "value": float, "blind": bool, "settles": bool, "undone": bool}


class AuditDatabase:
    def __init__(self, folder: Path) -> None:
        self.path = folder / NAME

    @classmethod
    def create(cls, folder: Path) -> "AuditDatabase":
        with transaction(folder / NAME, _MIGRATIONS, write=True):
            return cls(folder)

    def transaction(self, *, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        # SQLite would take a lost file for a new database, and so hide the loss.
        if not self.path.is_file() or not self.path.stat().st_size:
            raise DamageError(self.path)
        return transaction(self.path, _MIGRATIONS, write=write)

    def values(self, *names: str) -> dict[str, Any]:
        """Those of the names that are stored."""
        query = "SELECT name, value FROM settings WHERE name IN (SELECT value FROM json_each(?))"
        with self.transaction() as db:
            return {name: json.loads(value) for name, value in db.execute(query, (json.dumps(names),))}

    def value(self, name: str) -> Any:
        return self.values(name).get(name)

    def update(self, values: Mapping[str, Any], hashes: Mapping[str, str] | None = None) -> None:
        with self.transaction(write=True) as db:
            db.executemany(
                "REPLACE INTO settings VALUES (?, ?)", [(k, json.dumps(v)) for k, v in values.items()]
            )
            db.executemany("REPLACE INTO hashes VALUES (?, ?)", (hashes or {}).items())

    def hashes(self) -> dict[str, str]:
        with self.transaction() as db:
            return dict(map(tuple, db.execute("SELECT file, sha256 FROM hashes")))

    def names(self, prefix: str) -> list[str]:
        """Those of the stored values that start so."""
        with self.transaction() as db:
            return [name for (name,) in db.execute("SELECT name FROM settings") if name.startswith(prefix)]

    def reviewers(self) -> list[str]:
        """In the order of their first decisions."""
        query = "SELECT reviewer FROM decisions GROUP BY reviewer ORDER BY min(seq)"
        with self.transaction() as db:
            return [name for (name,) in db.execute(query)]

    def record(
        self, decisions: Iterable[Decision], check: Callable[[pd.DataFrame], None] | None = None
    ) -> int:
        """How many were new: a browser sends its decisions again until it hears that they are stored.

        `check` is given the lines on their rows, those that they undo and every undo,
        and may refuse them by raising an error.
        """
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        lines = [
            (
                *(d.id, int(d.row), d.reviewer, str(d.action), None if d.value is None else float(d.value)),
                *(d.note or "", bool(d.blind), bool(d.settles), d.undoes, str(d.via), d.cause, d.time or now),
                d.cells,
            )
            for d in decisions
        ]
        with self.transaction(write=True) as db:
            if check is not None:
                undone = json.dumps([line[8] for line in lines])
                rows = [row for (row,) in db.execute(_ROWS_OF_UNDOS, (undone,))]
                check(read_log(db, {*rows, *(line[1] for line in lines)}))
            return db.executemany(_INSERT, lines).rowcount if lines else 0

    def log(self, rows: Iterable[int] | None = None) -> pd.DataFrame:
        """Every line, or those about some rows, oldest first, with `undone` for those taken back."""
        with self.transaction() as db:
            return read_log(db, rows)


def read_log(db: sqlite3.Connection, rows: Iterable[int] | None = None) -> pd.DataFrame:
    db.row_factory = None
    cursor = db.execute(_LOG, {"rows": None if rows is None else json.dumps([int(row) for row in rows])})
    return pd.DataFrame(cursor.fetchall(), columns=[name for name, *_ in cursor.description]).astype(
        _LOG_TYPES
    )
