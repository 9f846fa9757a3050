"""A saved audit as one file, to move it to another machine."""

import re
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path
from typing import IO

from rnf_core.base.errors import InputError
from rnf_core.read.archive import open_zip
from rnf_core.store.saved import DATABASE, SavedAudit
from rnf_core.store.workspace import Workspace

_MEMBER = re.compile(
    r"source|arrays\.npz|(audit|pictures)\.sqlite|(cells|numbers|unscored|ranking-[0-9a-f]+)\.parquet"
)


def write_bundle(audit: SavedAudit, file: IO[bytes]) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle,
    ):
        # A plain copy would miss decisions that are still in the write-ahead log.
        snapshot = Path(scratch, DATABASE)
        with audit.store.transaction() as db, closing(sqlite3.connect(snapshot)) as copy:
            db.backup(copy)
        bundle.writestr("name", audit.name)
        for path in audit.folder.iterdir():
            if _MEMBER.fullmatch(path.name):
                bundle.write(snapshot if path.name == DATABASE else path, path.name)


def read_bundle(workspace: Workspace, file: Path | IO[bytes], name: str | None = None) -> SavedAudit:
    """Without a `name` the audit keeps its own, numbered if that is taken."""
    with open_zip(file, "The audit file") as bundle:
        if not {"name", DATABASE} <= set(bundle.namelist()):
            raise InputError(
                "This is not an audit file. Choose one that was exported as a whole audit (.rnf)."
            )

        def unpack(folder: Path) -> None:
            for member in filter(_MEMBER.fullmatch, bundle.namelist()):
                with bundle.open(member) as packed, (folder / member).open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
            audit = SavedAudit.at("", folder)
            if len(audit.ranking.rows) != len(audit.dataset.cells):
                raise ValueError("the ranking does not belong to the table")

        try:
            return workspace.add(name or bundle.read("name").decode(), unpack, numbered=name is None)
        except InputError:
            raise
        except Exception as error:  # whichever of its files is broken, the remedy is the same
            raise InputError("The audit file is damaged. Export it again.") from error
