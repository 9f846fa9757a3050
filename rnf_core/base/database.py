"""SQLite as the project uses it: write-ahead log, durable commits, migrations, readable errors."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from rnf_core.base.errors import InputError

Migrations = Sequence[Sequence[str]]
"""Entry n holds the statements that lead from version n to n + 1. Released entries never change."""


@contextmanager
def transaction(path: Path, migrations: Migrations, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Everything in the block is stored, or nothing is. Once it ends, the data is on disk."""
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA synchronous = FULL")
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


def _version(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def _migrate(connection: sqlite3.Connection, migrations: Migrations, path: Path) -> None:
    if _version(connection) > len(migrations):
        raise InputError(f"{path.name} was written by a newer RNF Audit. Upgrade to open it.")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("BEGIN IMMEDIATE")
    for statements in migrations[_version(connection) :]:
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {len(migrations)}")
    connection.execute("COMMIT")
