"""SQLite, DuckDB and PostgreSQL: reading a table, and writing decisions back to it."""
