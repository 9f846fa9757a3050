"""A saved audit as one file, to move it to another machine. Damage is not let in or out."""

import re
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import IO

from rnf_core.base.errors import InputError
from rnf_core.base.permissions import require_owner
from rnf_core.io.archive import open_zip
from rnf_core.store import audit_database, codec
from rnf_core.store.damage import DamageError
from rnf_core.store.saved import SavedAudit
from rnf_core.store.workspace import Entry, Workspace

_MEMBER = re.compile(
    r"source|(audit|pictures)\.sqlite|"
    r"(arrays|cells|numbers|unscored|ranking|causes|lines|places)(-[0-9a-f]+)?\.(npz|parquet)"
)


def write_bundle(audit: SavedAudit, file: IO[bytes]) -> None:
    require_owner("export an audit")
    if damage := audit.damage():
        raise damage[0]
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle,
    ):
        snapshot = _snapshot(audit, Path(scratch))
        bundle.writestr("name", audit.name)
        for path in audit.folder.iterdir():
            if _MEMBER.fullmatch(path.name):
                bundle.write(snapshot if path.name == snapshot.name else path, path.name)


def read_bundle(workspace: Workspace, file: Path | IO[bytes], name: str | None = None) -> Entry:
    """Without a `name` the audit keeps its own, numbered if that is taken."""
    require_owner("add an audit")
    with open_zip(file, "The audit file") as bundle:
        if not {"name", audit_database.NAME} <= set(bundle.namelist()):
            raise InputError(
                "This is not an audit file. Choose one that was exported as a whole audit (.rnf)."
            )

        def unpack(folder: Path) -> None:
            for member in filter(_MEMBER.fullmatch, bundle.namelist()):
                with bundle.open(member) as packed, (folder / member).open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
            audit = SavedAudit("", folder)
            if damage := audit.damage():
                raise damage[0]
            if len(audit.ranking.rows) != len(audit.cells):
                raise ValueError("the ranking does not belong to the table")

        try:
            return workspace.add(name or bundle.read("name").decode(), unpack, numbered=name is None)
        except DamageError as error:
            raise InputError(
                f"The audit file is damaged, in its part {error.path.name}. Export it again."
            ) from error
        except InputError:
            raise
        except Exception as error:  # each decompressor has errors of its own
            raise InputError("The audit file is damaged. Export it again.") from error


def _snapshot(audit: SavedAudit, folder: Path) -> Path:
    """The database, with what is still in its write-ahead log, and without this machine's paths."""
    snapshot = audit_database.AuditDatabase(folder)
    with audit.database.transaction() as db, closing(sqlite3.connect(snapshot.path)) as copy:
        db.backup(copy)
    snapshot.update(codec.encode_origin(replace(audit.origin, paths=())))
    with closing(sqlite3.connect(snapshot.path)) as copy:
        copy.execute("VACUUM")  # or the paths would linger in free pages
    return snapshot.path
