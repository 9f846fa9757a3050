"""An audit's own database: its settings, and the append-only log of what reviewers decided."""

import datetime
import json
import math
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rnf_core.base.database import transaction
from rnf_core.base.errors import InputError

VERDICTS = ("keep", "correct", "remove", "unsure")
_MIGRATIONS = [
    [
        "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        """CREATE TABLE decisions (
            seq INTEGER PRIMARY KEY, id TEXT NOT NULL, row INTEGER NOT NULL, reviewer TEXT NOT NULL,
            action TEXT NOT NULL, value REAL, note TEXT NOT NULL, blind INTEGER NOT NULL,
            settles INTEGER NOT NULL, undoes TEXT, time TEXT NOT NULL, UNIQUE (id, row))""",
        "CREATE INDEX decisions_by_undone ON decisions (undoes)",
        "CREATE TABLE claims (row INTEGER, reviewer TEXT, expires REAL, PRIMARY KEY (row, reviewer))",
    ]
]
_LOG = """SELECT *, id IN (SELECT undoes FROM decisions WHERE undoes IS NOT NULL) AS undone
    FROM decisions WHERE :rows IS NULL OR row IN (SELECT value FROM json_each(:rows)) ORDER BY seq"""
_LOG_TYPES = {"seq": int, "row": int, "value": float, "blind": bool, "settles": bool, "undone": bool}


@dataclass(frozen=True)
class Decision:
    """One line of the log. Rows decided together share an `id`, and are undone together.

    `action` is a verdict, "note", or "undo", which takes back the id that it `undoes`.
    """

    id: str
    row: int
    reviewer: str
    action: str
    value: float | None = None
    note: str = ""
    blind: bool = False
    settles: bool = False
    undoes: str | None = None

    def __post_init__(self) -> None:
        if self.action not in (*VERDICTS, "note", "undo"):
            raise InputError(f"{self.action!r} is not a decision. Use one of {', '.join(VERDICTS)}.")
        if self.action == "correct" and (self.value is None or not math.isfinite(self.value)):
            raise InputError("A correction needs a number. Type one, such as 4.5.")


class AuditStore:
    def __init__(self, path: Path) -> None:
        self.path = path

    def transaction(self, *, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.path, _MIGRATIONS, write=write)

    def settings(self) -> dict[str, Any]:
        """All but the studies, which are large and seldom needed."""
        with self.transaction() as db:
            rows = db.execute("SELECT name, value FROM settings WHERE name NOT LIKE 'study %'")
            return {name: json.loads(value) for name, value in rows}

    def setting(self, name: str) -> Any:
        with self.transaction() as db:
            row = db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row and json.loads(row[0])

    def update(self, settings: Mapping[str, Any]) -> None:
        with self.transaction(write=True) as db:
            db.executemany(
                "REPLACE INTO settings VALUES (?, ?)", [(k, json.dumps(v)) for k, v in settings.items()]
            )

    def record(self, decisions: Iterable[Decision]) -> None:
        """Safe to repeat: a browser sends its decisions again until it hears that they are stored."""
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        with self.transaction(write=True) as db:
            db.executemany(
                """INSERT OR IGNORE INTO decisions VALUES
                (NULL, :id, :row, :reviewer, :action, :value, :note, :blind, :settles, :undoes, :time)""",
                [asdict(decision) | {"time": now} for decision in decisions],
            )

    def log(self, rows: Iterable[int] | None = None) -> pd.DataFrame:
        """Every line, or those about some rows, oldest first, with `undone` for those taken back."""
        with self.transaction() as db:
            return read_log(db, rows)


def read_log(db: sqlite3.Connection, rows: Iterable[int] | None = None) -> pd.DataFrame:
    db.row_factory = None
    wanted = None if rows is None else json.dumps([int(row) for row in rows])
    return pd.read_sql_query(_LOG, db, params={"rows": wanted}).astype(_LOG_TYPES)


def standing(log: pd.DataFrame) -> pd.DataFrame:
    """Each reviewer's latest verdict on each row, and each row's rulings, less what was undone."""
    verdicts = log[log["action"].isin(VERDICTS) & ~log["undone"]]
    return verdicts.drop_duplicates(["row", "reviewer", "settles"], keep="last")
