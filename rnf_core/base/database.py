"""SQLite as the project uses it: write-ahead log, durable commits, migrations, readable errors."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from urllib.parse import quote

from rnf_core.base.errors import InputError

_BUSY_SECONDS = 30
Migrations = Sequence[Sequence[str]]
"""Entry n holds the statements that lead from version n to n + 1. Released entries never change."""


@contextmanager
def transaction(path: Path, migrations: Migrations, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Everything in the block is stored, or nothing is. Once it ends, the data is on disk."""
    try:
        is_frozen = not write and path.exists() and not _is_writable(path)
        connection = _frozen(path, migrations) if is_frozen else _connect(path)
        with closing(connection):
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute(
                "PRAGMA fullfsync = ON"
            )  # without it, macOS leaves the data in the drive's cache
            if _version(connection) != len(migrations):
                _migrate(connection, migrations, path)
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
            connection.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"Cannot use {path}: {error}. Check that its folder exists, is writable and has free space. "
            "What was saved before is unchanged."
        ) from error


def _connect(place: Path | str, *, uri: bool = False) -> sqlite3.Connection:
    return sqlite3.connect(place, timeout=_BUSY_SECONDS, isolation_level=None, uri=uri)


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


def _frozen(path: Path, migrations: Migrations) -> sqlite3.Connection:
    """A read-only database. An older one is migrated as a copy in memory."""
    # Unless its write-ahead log is there already, SQLite needs "immutable" to do without making one.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    connection = _connect(f"{file_uri(path.resolve())}?{mode}", uri=True)
    if _version(connection) >= len(migrations):
        return connection
    with closing(connection):
        connection.backup(copy := _connect(":memory:"))
    return copy


def file_uri(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so the server of a Windows network path stays part of the path."""
    text = path.as_posix()
    return f"file://{'/' * (not text.startswith('/'))}{quote(os.fsencode(text), safe='/:')}"


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """When two connections both ask for it, SQLite fails one at once and ignores its timeout."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _version(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def _migrate(connection: sqlite3.Connection, migrations: Migrations, path: Path) -> None:
    if _version(connection) > len(migrations):
        raise InputError(f"{path.name} was written by a newer RNF Audit. Upgrade to open it.")
    _use_write_ahead_log(connection)
    connection.execute("BEGIN IMMEDIATE")
    for statements in migrations[_version(connection) :]:
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {len(migrations)}")
    connection.execute("COMMIT")
