"""Noticing that a stored file is no longer what was written."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rnf_core.base.errors import InputError
from rnf_core.base.plugins import MissingPluginError


class DamageError(InputError):
    def __init__(self, path: Path) -> None:
        state = "damaged" if path.exists() else "missing"
        super().__init__(
            f"This audit's file {path.name} is {state}. Restore it in {path.parent} from a backup, or export "
            "what does not need it. Other audits are not affected."
        )
        self.path = path


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def reading(path: Path, expected_hash: str | None) -> Iterator[None]:
    """Format 1 kept no hashes of most files, so there only a failure to parse one shows the damage."""
    try:
        if expected_hash is not None and file_hash(path) != expected_hash:
            raise DamageError(path)
        yield
    except (DamageError, MissingPluginError, MemoryError):
        raise
    except Exception as error:  # each format's reader has errors of its own
        raise DamageError(path) from error
