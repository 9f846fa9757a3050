"""Where things stand in the text of a JSON document, so that an edit respells nothing else."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rnf_core.base.errors import InputError

FILLER_MARKS = ("%", "#", "//", "```")
FILLER = re.compile(rf"(?:[\s\x1a]|(?:{'|'.join(FILLER_MARKS)})[^\r\n]*)*+")
_SPACE = re.compile(r"\s*")
_AFTER_KEY = re.compile(r"\s*:\s*")
_AFTER_VALUE = re.compile(r"\s*(?:,\s*|(?=[\]}]))")
_DECODER = json.JSONDecoder()


class Member(NamedTuple):
    key: str | None  # None in an array
    value: Any
    start: int  # of its key, if it has one
    value_start: int
    end: int


def members(text: str, opening: int) -> Iterator[Member]:
    """What the object or array that opens at this position holds."""
    position = end_of(_SPACE, text, opening + 1)
    while text[position : position + 1] != {"{": "}", "[": "]"}[text[opening]]:
        key, start = None, position
        if text[opening] == "{":
            key, position = _decoded(text, position)
            position = end_of(_AFTER_KEY, text, position if isinstance(key, str) else start)
        value, end = _decoded(text, position)
        yield Member(key, value, start, position, end)
        position = end_of(_AFTER_VALUE, text, end)


def split_records(text: str, root: Sequence[str] = ()) -> list[str]:
    """The text before the first record, then each record and the text after it."""
    opening = end_of(FILLER, text, 0)
    for key in root:
        opening = [member.value_start for member in members(text, opening) if member.key == key][-1]
    cuts = [0, *(place for member in members(text, opening) for place in (member.start, member.end))]
    if not root and len(cuts) > 1:
        closing = end_of(_AFTER_VALUE, text, cuts[-1])
        if (rest := end_of(FILLER, text, closing + 1)) < len(text):
            raise _broken(text, rest)
    return [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]


def steps(items: Sequence[Any]) -> list[str] | list[int]:
    """What each item of a list is called in a path: its position, but for Label Studio's lists.

    Its answers come in any order and go by their question's name, and a skipped task is no annotation.
    """
    objects = [item if isinstance(item, dict) else {} for item in items]
    names = [item["from_name"] for item in objects if isinstance(item.get("from_name"), str)]
    if len(set(names)) == len(items):
        return names
    order = sorted(range(len(items)), key=lambda n: objects[n].get("was_cancelled") is True)
    return sorted(range(len(items)), key=order.__getitem__)


def end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    if not (match := pattern.match(text, position)):
        raise _broken(text, position)
    return match.end()


def _decoded(text: str, position: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, position)
    except (ValueError, RecursionError) as error:
        raise _broken(text, getattr(error, "pos", position)) from None


def _broken(text: str, position: int) -> InputError:
    line = text.count("\n", 0, position) + 1
    return InputError(
        f"The JSON breaks off on line {line}. Write one whole object a line, or one array of objects."
    )
