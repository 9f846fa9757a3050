"""Thumbnails and vectors on disk, by the hash of their content, so that nothing is computed twice."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from rnf_core.base.database import transaction
from rnf_core.base.errors import InputError

CACHE_FILE = "pictures.sqlite"
_MIGRATIONS = [
    ["CREATE TABLE items (kind TEXT, picture TEXT, content BLOB NOT NULL, PRIMARY KEY (kind, picture))"]
]


class ContentCache:
    """`picture` is the SHA-256 of an image file or a text; `kind` is what was made of it, and how."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def known(self, kind: str) -> set[str]:
        with transaction(self.path, _MIGRATIONS) as db:
            return {row[0] for row in db.execute("SELECT picture FROM items WHERE kind = ?", (kind,))}

    def pictures(self) -> set[str]:
        with transaction(self.path, _MIGRATIONS) as db:
            return {row[0] for row in db.execute("SELECT picture FROM items")}

    def get(self, kind: str, pictures: Iterable[str]) -> dict[str, bytes]:
        query = "SELECT content FROM items WHERE kind = ? AND picture = ?"
        with transaction(self.path, _MIGRATIONS) as db:
            rows = {picture: db.execute(query, (kind, picture)).fetchone() for picture in pictures}
        return {picture: row[0] for picture, row in rows.items() if row}

    def require(self, kind: str, pictures: Iterable[str]) -> dict[str, bytes]:
        """As `get`, for what this run has stored or seen here."""
        wanted = dict.fromkeys(pictures)
        if len(found := self.get(kind, wanted)) < len(wanted):
            raise InputError("An audit of the same pictures was deleted during this run. Run it again.")
        return found

    def forget(self, pictures: Iterable[str]) -> None:
        """Remove all that was made from these pictures."""
        query = "DELETE FROM items WHERE picture IN (SELECT value FROM json_each(?))"
        with transaction(self.path, _MIGRATIONS, write=True) as db:
            db.execute(query, (json.dumps(list(pictures)),))

    def put(self, items: Mapping[tuple[str, str], bytes]) -> None:
        """Store contents by (kind, picture)."""
        with transaction(self.path, _MIGRATIONS, write=True) as db:
            db.executemany(
                "INSERT OR REPLACE INTO items VALUES (?, ?, ?)", [(*k, v) for k, v in items.items()]
            )
