"""JSON objects as rows: one to a line, or all in one array."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.base.limits import Limit
from rnf_core.read.table import Reading, Table, line_table, unique_names

_FILLER_MARKS = ("%", "#", "//", "```")
_FILLER = rf"(?:[\s\x1a]|(?:{'|'.join(_FILLER_MARKS)})[^\r\n]*)*+"
ARRAY_START = re.compile(rf"{_FILLER}\[\s*(?=\{{|\Z)")
_BETWEEN_OBJECTS = re.compile(r"\s*,\s*(?=\{)")
_ARRAY_END = re.compile(rf"\s*+,?\s*\]{_FILLER}")


def is_filler(line: str) -> bool:
    """Blank, a comment, or a fence left from pasting."""
    return not (text := line.strip(" \t\r\n\x1a")) or text.startswith(_FILLER_MARKS)


def read_json_lines(lines: list[str], encoding: str) -> Table:
    numbers = [number for number, line in enumerate(lines) if not is_filler(line)]
    return _table((_object_on(lines[n], n) for n in numbers), numbers, Reading("jsonl", encoding))


def read_json_array(lines: list[str], encoding: str) -> Table:
    """The table's spans count the pieces of `split_array`, not lines."""
    pieces = split_array("".join(lines))
    return _table(map(json.loads, pieces[1::2]), range(1, len(pieces), 2), Reading("json", encoding))


def split_array(text: str) -> list[str]:
    """The text before the first object, then each object and the text after it."""
    decoder, pieces, position = json.JSONDecoder(), [], 0
    gap = ARRAY_START.match(text)
    while gap:
        pieces.append(gap[0])
        try:
            position = decoder.raw_decode(text, gap.end())[1]
        except (ValueError, RecursionError) as error:
            position = getattr(error, "pos", gap.end())
            break
        pieces.append(text[gap.end() : position])
        if _ARRAY_END.fullmatch(text, position):
            return [*pieces, text[position:]]
        gap = _BETWEEN_OBJECTS.match(text, position)
    line = text.count("\n", 0, position) + 1
    raise InputError(f"The JSON array breaks off on line {line}. It must hold only whole objects.")


def _table(records: Iterable[dict[str, Any]], numbers: Sequence[int], reading: Reading) -> Table:
    columns: dict[str, list[str]] = {}
    for row, record in enumerate(records):
        for key, value in record.items():
            if key not in columns:
                Limit.RNF_MAX_CELLS.check((len(columns) + 1) * len(numbers), "The table")
                columns[key] = [""] * len(numbers)
            columns[key][row] = _text(value)
    names = unique_names(map(_text, columns))
    cells = pd.DataFrame(dict(zip(names, columns.values(), strict=True)), dtype="str")
    return line_table(cells, reading, numbers)


def _object_on(line: str, number: int) -> dict[str, Any]:
    try:
        record = json.loads(line.rstrip().removesuffix(","))
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(
            f"Line {number + 1} is not a JSON object. Write one whole object a line, or one array of objects."
        )
    return record


def _text(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # JSON can spell half a character
