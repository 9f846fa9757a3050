"""Edits to the text of JSON objects."""

import json
import re

from rnf_core.read.numbers import plain_number
from rnf_core.read.table import unique_names

_GAP = re.compile(r"[\s{,:]*")


def with_value(record: str, name: str, value: float, spelt: str) -> str:
    """Walks the object with the library's decoder, so that nothing else is respelt."""
    decoder, position = json.JSONDecoder(), 0
    tokens: list[tuple[object, int, int]] = []
    while (gap := _GAP.match(record, position)) and record[gap.end()] != "}":
        start = gap.end()
        if len(tokens) % 2:  # a value may itself open with a brace
            start = len(record) - len(record[record.index(":", position) + 1 :].lstrip())
        token, position = decoder.raw_decode(record, start)
        tokens.append((token, start, position))
    for (key, _, _), (old, start, end) in reversed(list(zip(tokens[::2], tokens[1::2], strict=True))):
        if unique_names([key]) == [name]:
            new = json.dumps(spelt, ensure_ascii=False) if isinstance(old, str) else plain_number(value)
            return record[:start] + new + record[end:]
    return with_new_key(record, name, value)


def with_new_key(record: str, name: str, value: float) -> str:
    body = record[: record.rindex("}")].rstrip()
    comma = "" if body.endswith("{") else ", "
    return f"{body}{comma}{json.dumps(name)}: {plain_number(value)}{record[len(body) :]}"


def joined_array(pieces: list[str]) -> str:
    """The pieces of `split_array` as one text again, less the emptied objects and their commas."""
    kept = [piece for pair in zip(pieces[1::2], pieces[2::2], strict=True) if pair[0] for piece in pair]
    return "".join([pieces[0], *kept[:-1], pieces[-1] if kept else "]"])
