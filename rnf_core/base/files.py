"""Output files that appear whole or not at all."""

import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import BinaryIO

from rnf_core.base.errors import InputError

# A type has a letter, so the end of a date or a version is none.
_TYPE = re.compile(r"(\.(?=\d*[a-z])[a-z\d]{1,8})?(\.gz)?$", re.IGNORECASE)


@contextmanager
def writing(place: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {place}: {error.strerror or error}. "
            "Check that the folder exists, is writable and has free space."
        ) from error


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file to write to, which takes the place of `path` only if the block succeeds.

    Whoever could not read the earlier file cannot read this one, even while it is being written.
    """
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with writing(path):
            earlier = path.stat() if path.is_file() else None
            draft.touch(0o600 if earlier else 0o666)
            with draft.open("wb") as file:
                if earlier:
                    _give_rights(draft, earlier)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def _give_rights(path: Path, earlier: os.stat_result) -> None:
    mode = earlier.st_mode & 0o777
    if path.stat().st_gid != earlier.st_gid:
        try:
            os.chown(path, -1, earlier.st_gid)
        except PermissionError:
            mode &= ~0o070  # those rights were given to another group
    with suppress(PermissionError):  # some network drives have no modes
        path.chmod(mode)


def write_whole(path: Path, content: bytes | memoryview) -> None:
    with whole_file(path) as file:
        file.write(content)


def check_output(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or choose another output.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the output a file name.")
    if path.exists() and any(source and source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input and would be overwritten. Choose another output name.")


def file_stem(path: str | PurePath) -> str:
    """Such as `preise.2026.01` for `data/preise.2026.01.csv.gz`. It is empty for a name such as `.csv`."""
    return _TYPE.sub("", PurePath(path).name, count=1)


def write_folder(path: Path, files: Iterable[tuple[str, bytes]], inputs: Iterable[Path] = ()) -> None:
    """A new folder, which appears whole or not at all."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} exists already. Name a new folder.")
    if any(path.resolve().is_relative_to(each.resolve()) for each in inputs):
        raise InputError(
            f"{path} lies inside the input, and would be read as part of it. Name another folder."
        )
    with writing(path), tempfile.TemporaryDirectory(".part", ".", path.resolve().parent) as scratch:
        draft = Path(scratch, "folder").resolve()
        for name, content in files:
            if not (file := (draft / name).resolve()).is_relative_to(draft):
                raise InputError(f"The file {name} would lie outside the folder. Write a .zip instead.")
            file.parent.mkdir(parents=True, exist_ok=True)
            write_whole(file, content)
        draft.replace(path)
