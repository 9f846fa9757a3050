"""Which of the server's files a visitor may open."""

import os
from pathlib import Path

from rnf_core.base.errors import InputError
from rnf_core.base.permissions import require_owner

DATA_ROOT = "RNF_DATA_ROOT"


def server_path(typed: str) -> Path:
    """A path that a visitor typed, if it lies under the folder that the operator opened to visitors."""
    require_owner("open the server's files")
    if not (given := os.environ.get(DATA_ROOT)):
        raise InputError("This server opens no paths. Upload the file, or start it with --data-root.")
    root = Path(given).resolve()
    path = root / typed.replace("\0", "")
    # Its spelling is checked first: to resolve a network path, Windows signs in to the host that it names.
    if ".." in path.parts or not path.is_relative_to(root) or not path.resolve().is_relative_to(root):
        raise InputError("That path is outside the server's data folder. Give one inside it.")
    return path.resolve()
