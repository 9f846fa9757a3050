"""Connections to each kind of database. All that differs between them is here."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa

from rnf_core.base.addresses import is_address, revealed
from rnf_core.base.errors import InputError, listed
from rnf_core.io.databases.spelling import identifier, literal

TableName = Sequence[str]  # its schema, unless that is the default one, and its name
_FETCHED_ROWS, _WAIT_SECONDS = 50_000, 10


class Database:
    """A connection inside one transaction, which changes nothing unless `commit` is called."""

    engine: ClassVar[str]
    for_update: ClassVar[str] = ""  # locks the rows that a SELECT finds, where a transaction does not
    errors: type[Exception]
    connection: Any

    def open(self, source: str, *, writes: bool) -> None:
        raise NotImplementedError

    def rows(self, statement: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(statement).fetchall()

    def change(self, statement: str) -> int:
        """Returns how many rows it changed."""
        return self.connection.execute(statement).rowcount

    def commit(self) -> None:
        self.connection.execute("COMMIT")

    def batches(self, query: str) -> Iterator[pa.Table]:
        """The query may be a user's, so nothing but one SELECT is run."""
        raise NotImplementedError

    def tables(self) -> list[TableName]:
        """Its views too."""
        raise NotImplementedError

    def primary_key(self, table: TableName) -> list[str]:
        raise NotImplementedError

    def stored_columns(self, table: TableName) -> list[str]:
        """Those that are not computed from others."""
        raise NotImplementedError

    def as_literal(self, column: str) -> str:
        """An expression for a cell as SQL would write it. The database knows its own types best."""
        raise NotImplementedError

    def dependants(self, table: TableName) -> list[str]:
        """The tables whose rows would change if a row of this one were deleted."""
        return []

    def find_table(self, wanted: str | None) -> TableName:
        """Only a name from the catalogue ever reaches a statement."""
        tables = {".".join(parts): parts for parts in self.tables()}
        if wanted is None and len(tables) == 1:
            return next(iter(tables.values()))
        bare = str(wanted).removeprefix("public.").removeprefix("main.")
        loosely = [name for name in tables if name.casefold() == bare.casefold()]
        if wanted in tables or (wanted is not None and len(loosely) == 1):
            return tables[wanted if wanted in tables else loosely[0]]
        if not tables:
            raise InputError("The database has no table that you may read. Check its name and your rights.")
        problem = "The database has several tables" if wanted is None else f"There is no table {wanted!r}"
        raise InputError(f"{problem}. Name one of {listed(map(repr, tables), 20)} (--table).")

    def _names(self, statement: str) -> list[str]:
        return [name for (name,) in self.rows(statement)]


class SQLite(Database):
    engine, errors = "sqlite", sqlite3.Error
    _READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)

    def open(self, source: str, *, writes: bool) -> None:
        address = f"{Path(source).resolve().as_uri()}?mode={'rw' if writes else 'ro'}"
        self.connection = sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True)
        self.connection.execute("PRAGMA foreign_keys = ON")
        self.connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")

    def batches(self, query: str) -> Iterator[pa.Table]:
        # Read-only, a connection could still write another file, by VACUUM INTO.
        self.connection.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_OK if action in self._READING else sqlite3.SQLITE_DENY
        )
        return _fetched(self.connection.execute(query))

    def tables(self) -> list[TableName]:
        kinds = "type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        return list(self.rows(f"SELECT name FROM sqlite_master WHERE {kinds} ORDER BY name"))

    def primary_key(self, table: TableName) -> list[str]:
        return self._names(
            f"SELECT name FROM pragma_table_info({literal(table[-1], self.engine)}) WHERE pk ORDER BY pk"
        )

    def stored_columns(self, table: TableName) -> list[str]:
        return self._names(
            f"SELECT name FROM pragma_table_xinfo({literal(table[-1], self.engine)}) WHERE NOT hidden"
        )

    def as_literal(self, column: str) -> str:
        return f"quote({identifier(column)})"

    def dependants(self, table: TableName) -> list[str]:
        return self._names(
            "SELECT DISTINCT m.name FROM sqlite_master m, pragma_foreign_key_list(m.name) k "
            f"""WHERE k."table" = {literal(table[-1], self.engine)} COLLATE NOCASE """
            "AND k.on_delete NOT IN ('NO ACTION', 'RESTRICT')"
        )


class DuckDB(Database):
    engine = "duckdb"

    def open(self, source: str, *, writes: bool) -> None:
        import duckdb

        self.errors = duckdb.Error
        # A query or a view could otherwise read and write any file, or reach the network.
        settings: Any = {"enable_external_access": False, "python_enable_replacements": False}
        self.connection = duckdb.connect(str(Path(source).resolve()), not writes, settings)
        self.connection.execute("BEGIN")

    def change(self, statement: str) -> int:
        return self.rows(statement)[0][0]

    def batches(self, query: str) -> Iterator[pa.Table]:
        kinds = [statement.type.name for statement in self.connection.extract_statements(query)]
        if kinds != ["SELECT"]:
            raise InputError("The query must be one SELECT (--query).")
        reader = pa.RecordBatchReader.from_stream(self.connection.sql(query))
        return (pa.table(batch) for batch in reader)

    def tables(self) -> list[TableName]:
        found = self.rows("SELECT table_schema, table_name FROM information_schema.tables ORDER BY ALL")
        return [parts[parts[0] == "main" :] for parts in found]

    def primary_key(self, table: TableName) -> list[str]:
        return self._names(
            "SELECT unnest(constraint_column_names) FROM duckdb_constraints() "
            f"WHERE constraint_type = 'PRIMARY KEY' AND {self._is(table)}"
        )

    def stored_columns(self, table: TableName) -> list[str]:
        return self._names(
            f"SELECT column_name FROM duckdb_columns() WHERE {self._is(table)} AND NOT is_generated"
        )

    def as_literal(self, column: str) -> str:
        mark, marks = literal("'"), literal("''")
        return (
            f"coalesce({mark} || replace({identifier(column)}::VARCHAR, {mark}, {marks}) || {mark}, 'NULL')"
        )

    def _is(self, table: TableName) -> str:
        schema, name = ["main", *table][-2:]
        return f"schema_name = {literal(schema)} AND table_name = {literal(name)}"


class PostgreSQL(Database):
    engine, for_update = "postgresql", " FOR UPDATE"
    # As text they are exact, and Python's types have no date "infinity".
    _AS_TEXT = ("date", "timestamp", "timestamptz", "time", "timetz", "interval", "uuid", "json", "jsonb")

    def open(self, source: str, *, writes: bool) -> None:
        import psycopg
        from psycopg.types.string import TextLoader

        self.errors, address = psycopg.Error, revealed(source)
        # The driver's complaints about an address quote its parts, and one of them may be the password.
        unclear = InputError(
            "The address cannot be read. In a password, write @, /, % and a space as %40, %2F, %25 and %20."
        )
        before = address.removeprefix("postgresql://").rpartition("@")[0]
        if "@" in before or "/" in before:
            raise unclear
        try:
            options: Any = {"connect_timeout": _WAIT_SECONDS, **psycopg.conninfo.conninfo_to_dict(address)}
        except psycopg.Error:
            raise unclear from None
        self.connection = psycopg.connect(**options | {"client_encoding": "utf8"})
        self.connection.read_only = not writes
        for name in self._AS_TEXT:
            self.connection.adapters.register_loader(name, TextLoader)
        self.connection.execute(
            f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'; "
            "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3"
        )

    def commit(self) -> None:
        self.connection.commit()

    def batches(self, query: str) -> Iterator[pa.Table]:
        with self.connection.cursor("audit") as cursor:  # a server's cursor takes one SELECT and nothing else
            yield from _fetched(cursor.execute(query.strip().rstrip(";")))

    def tables(self) -> list[TableName]:
        found = self.rows(
            "SELECT pg_table_is_visible(c.oid), nspname, relname FROM pg_class c "
            "JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'v', 'm', 'p', 'f') "
            "AND nspname !~ '^(pg_|information_schema$)' "
            "AND has_table_privilege(c.oid, 'SELECT') ORDER BY 2, 3"
        )
        return [(name,) if is_visible else (schema, name) for is_visible, schema, name in found]

    def primary_key(self, table: TableName) -> list[str]:
        return self._names(
            "SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey) "
            f"WHERE indrelid = {self._oid(table)} AND indisprimary ORDER BY array_position(indkey, attnum)"
        )

    def stored_columns(self, table: TableName) -> list[str]:
        return self._names(
            f"SELECT attname FROM pg_attribute WHERE attrelid = {self._oid(table)} "
            "AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum"
        )

    def as_literal(self, column: str) -> str:
        return f"quote_nullable({identifier(column)})"

    def dependants(self, table: TableName) -> list[str]:
        return self._names(
            "SELECT DISTINCT conrelid::regclass::text FROM pg_constraint "
            f"WHERE confrelid = {self._oid(table)} AND confdeltype IN ('c', 'n', 'd')"
        )

    def _oid(self, table: TableName) -> str:
        return f"{literal(identifier(*table))}::regclass"


def engine_of(source: str) -> type[Database] | None:
    """None for a source that is no database. A file is told by its content."""
    if is_address(source):
        if not source.startswith("postgresql://"):
            raise InputError(
                f"{source.partition(':')[0]}:// cannot be read. "
                "Give a file, a folder or a postgresql:// address."
            )
        return PostgreSQL
    head = b""
    with suppress(OSError, ValueError):
        if Path(source).is_file():
            with Path(source).open("rb") as file:
                head = file.read(16)
    return SQLite if head == b"SQLite format 3\0" else DuckDB if head[8:12] == b"DUCK" else None


@contextmanager
def connected(source: str, *, writes: bool = False) -> Iterator[Database]:
    """The database's own errors become messages."""
    if (engine := engine_of(source)) is None:
        raise InputError(f"{source} is no SQLite or DuckDB file, and no postgresql:// address. Check it.")
    database = engine()
    try:
        database.open(source, writes=writes)
        with closing(database.connection):
            yield database
    except database.errors as error:
        said = " ".join(str(error).partition("\n\nLINE")[0].split()).rstrip(".")
        raise InputError(f"The database says: {said}.") from None


def _fetched(cursor: Any) -> Iterator[pa.Table]:
    while rows := cursor.fetchmany(_FETCHED_ROWS):
        yield pa.table(
            list(map(_array, zip(*rows, strict=True))), [column[0] for column in cursor.description]
        )


def _array(cells: Sequence[Any]) -> pa.Array:
    """Text, where the cells have no one type, as SQLite allows."""
    with suppress(pa.ArrowException, OverflowError, TypeError):
        return pa.array(cells)
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
