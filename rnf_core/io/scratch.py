"""A temporary folder, for writers that work only with files."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rnf_core.base.files import writing


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """On a full disk, even asking where temporary files go fails."""
    with (
        writing(Path("the temporary folder")),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
    ):
        yield Path(folder)
