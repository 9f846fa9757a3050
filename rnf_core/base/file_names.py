"""A file's name without its type."""

import re
from pathlib import PurePath

# A type has a letter, so the end of a date or a version is none.
_TYPE = re.compile(r"(\.(?=\d*[a-z])[a-z\d]{1,8})?(\.gz)?$", re.IGNORECASE)


def file_stem(path: str | PurePath) -> str:
    """Such as `preise.2026.01` for `data/preise.2026.01.csv.gz`. It is empty for a name such as `.csv`."""
    return _TYPE.sub("", PurePath(path).name, count=1)
