"""How notes and reasons mention rows: by position, which a page can turn into the file's own names."""

import re
from collections.abc import Callable, Iterable

from rnf_core.base.errors import listed

# Reasons that earlier releases stored do not say how they count.
_MENTION = re.compile(
    r"row (\d+(?:, \d+)*)( and [\d,]+ more)? \(counted from 0\)|(?<=duplicate of )row (\d+)"
)


def mentioned(rows: Iterable[int]) -> str:
    return f"row {listed(rows)} (counted from 0)"


def with_row_names(text: str, names: Callable[[list[int]], list[str]]) -> str:
    """The text, with each row that it mentions called as `names` calls it."""

    def named(found: re.Match[str]) -> str:
        rows = [int(row) for row in (found[1] or found[3]).split(", ")]
        return ", ".join(names(rows)) + (found[2] or "")

    return _MENTION.sub(named, text)
