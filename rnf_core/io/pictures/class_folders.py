"""Pictures that are sorted into a folder for each class."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from rnf_core.io.table import folded

_NO_CLASS = re.compile(
    r"(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval|images?|imgs?|photos?|pictures?|data(set)?|raw|dcim"
    r"|batch|part|split|fold|session)([ _-]?(set|data|images?|\d+))?"
)
_NUMBERED_CLASS = re.compile(r"(class|category|label|n)[ _-]?\d+")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def folder_classes(names: Sequence[str]) -> list[str]:
    """Each picture's innermost folder that is no split, or "". Nothing, unless those are named in words."""
    paths = [
        [part for part in PurePosixPath(name).parent.parts if not _NO_CLASS.fullmatch(folded(part))]
        for name in names
    ]
    shared = next(
        (at for at, parts in enumerate(zip(*paths, strict=False)) if len(set(parts)) > 1),
        min(map(len, paths)),
    )
    classes = [parts[-1] if len(parts) > shared else "" for parts in paths]
    found = set(map(folded, classes)) - {""}
    # In 001.Albatross the words tell the folders apart, and in age_24 they do not.
    words = {re.sub(r"[\W_]+", "", _NUMBER.sub("", each)) for each in found} - {""}
    is_named = (
        len(words) >= max(2, 0.8 * len(found)) or sum(map(bool, map(_NUMBERED_CLASS.fullmatch, found))) >= 2
    )
    return classes if is_named and 2 * len(found) <= sum(map(bool, classes)) > len(names) / 2 else []
