"""JSON objects as rows, and their nested fields as columns."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError, listed
from rnf_core.base.limits import Limit
from rnf_core.io.cells.notation import IN_JSON
from rnf_core.io.json.positions import FILLER, FILLER_MARKS, end_of, members, split_records, steps
from rnf_core.io.table import Reading, Table, line_table, unique_names

Path = tuple[str | int, ...]
ARRAY_START = re.compile(rf"{FILLER.pattern}\[\s*(?=\{{|\Z)")
_DEEPEST, _LONGEST_LIST = 10, 50  # past these, a value stays one cell of JSON
_MANY_COLUMNS, _RARE = 1_000, 0.01  # among so many, a field in fewer rows than this share is left out


def is_filler(line: str) -> bool:
    """Blank, a comment, or a fence left from pasting."""
    return not (text := line.strip(" \t\r\n\x1a")) or text.startswith(FILLER_MARKS)


def read_json(lines: list[str], encoding: str) -> Table:
    """One object a line, or one document. A document's spans count the pieces of `split_records`."""
    numbers = [number for number, line in enumerate(lines) if not is_filler(line)]
    if len(numbers) > 1 and any(_object(lines[n]) is not None for n in numbers[:1]):
        return _table((_object_on(lines[n], n) for n in numbers), numbers, Reading("jsonl", encoding))
    text = "".join(lines)
    opening = end_of(FILLER, text, 0)
    root, notes = (
        ([], []) if text[opening] != "{" else _root({m.key: m.value for m in members(text, opening)})
    )
    pieces = split_records(text, root)
    reading = Reading("json", encoding, notes=notes, root=root)
    return _table(map(record_in, pieces[1::2]), range(1, len(pieces), 2), reading)


def record_in(piece: str) -> dict[str, Any]:
    """An object; or a member of one, such as `"a.jpg": 24`, whose key names the row."""
    if piece.startswith("{"):
        return json.loads(piece)
    if (member := _object(f"{{{piece}}}")) is None:
        raise InputError(f"The JSON array holds {piece[:30]}, which is no object. Write one for each row.")
    ((key, value),) = member.items()
    return {"": key, **value} if isinstance(value, dict) else {"": key, "value": value}


def _root(document: dict[Any, Any]) -> tuple[list[str], list[str]]:
    """The keys that lead to the document's longest run of records, and a note on what that leaves out."""

    def runs(value: Any, path: list[str]) -> Iterator[tuple[tuple[bool, int], list[str]]]:
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            yield (_has_digits(value[0]), len(value)), path
        elif isinstance(value, dict) and len(path) < _DEEPEST:
            if not any(isinstance(item, list) for item in value.values()):
                yield (_has_digits(next(iter(value.values()), None)), len(value)), path
            for key, item in value.items():
                yield from runs(item, [*path, key])

    columns = [list(value) for value in document.values() if isinstance(value, dict)]
    by_column = len(columns) == len(document) > 1 and all(keys == columns[0] for keys in columns)
    root = max(runs(document, []), key=lambda run: run[0], default=(0, None))[1]
    if root is None or (by_column and root):
        raise InputError(
            "The JSON holds columns or bare lists, not an object for each row. "
            "Save it as records: in pandas, to_json(orient='records')."
        )
    others = [key for key in document if [key] != root[:1]] if root else []
    return root, [f"Read the records in {'.'.join(root)!r}. Not used: {listed(map(repr, others))}."] * bool(
        others
    )


def _has_digits(record: Any) -> bool:
    """Records with none, such as a schema's fields, hold no label."""
    return any(map(str.isdigit, _text(record)))


def _table(records: Iterable[dict[str, Any]], numbers: Sequence[int], reading: Reading) -> Table:
    found: dict[Path, dict[int, str]] = defaultdict(dict)
    for row, record in enumerate(records):
        for path, value in _leaves(record, ()):
            found[path][row] = _text(value)
        Limit.RNF_MAX_CELLS.check(len(found) * len(numbers), "The table")
    # A null or an empty list where other rows have fields is no column of its own.
    parents = {path[:end] for path in found for end in range(len(path))}
    paths = [path for path in found if path not in parents or set(found[path].values()) - {"", "[]", "{}"}]
    names, notes = _names(paths), list(reading.notes)
    if len(names) > _MANY_COLUMNS:
        names = {path: name for path, name in names.items() if len(found[path]) >= _RARE * len(numbers)}
    if unused := dict.fromkeys(_dotted(path) for path in paths if path not in names):
        notes.append(f"Fields that are rare, or a labelling tool's own, were not used: {listed(unused)}.")
    cells = {}
    for path, name in zip(names, unique_names(names.values()), strict=True):
        column = np.full(len(numbers), "", dtype=object)
        column[list(found[path])] = np.array(list(found[path].values()), dtype=object)
        cells[name] = pd.array(column, dtype="str")
    reading = replace(reading, notes=notes, paths=[list(path) for path in names])
    return line_table(pd.DataFrame(cells), reading, numbers)


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    children: Iterable[tuple[str | int, Any]]
    if isinstance(value, dict) and (value or not path) and len(path) < _DEEPEST:
        children = value.items()
    elif _is_list_of_objects(value) and len(path) < _DEEPEST:
        children = zip(steps(value), value, strict=True)
    else:
        yield path, value
        return
    for step, child in children:
        if isinstance(child, dict | list):
            yield from _leaves(child, (*path, step))
        else:
            yield (*path, step), child


def _is_list_of_objects(value: Any) -> bool:
    if not isinstance(value, list) or not 0 < len(value) <= _LONGEST_LIST:
        return False
    return all(isinstance(item, dict) for item in value) and not IN_JSON.fullmatch(_text(value))


def _names(paths: Sequence[Path]) -> dict[Path, str]:
    """Label Studio's answers are called after their questions, and its bookkeeping is left out."""
    answers = {
        path: f"{path[3]}{'' if path[5] in ('number', 'rating') else f'.{_dotted(path[5:])}'}"
        for path in paths
        if len(path) > 5 and (path[0], path[2], path[4]) == ("annotations", "result", "value")
    }
    if not answers:
        return {path: _dotted(path) or "key" for path in paths}
    answers |= {
        p: "annotator"
        for p in paths
        if p[0] == "annotations" and p[2:] in (("completed_by",), ("completed_by", "id"))
    }
    return {path: _dotted(path) for path in paths if path[0] in ("id", "data")} | {
        path: f"{name} {int(path[1]) + 1}" if path[1] else name for path, name in answers.items()
    }


def _dotted(path: Path) -> str:
    return _text(".".join(map(str, path)))


def _object(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line.rstrip().removesuffix(","))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _object_on(line: str, number: int) -> dict[str, Any]:
    if (record := _object(line)) is None:
        raise InputError(
            f"Line {number + 1} is not a JSON object. Write one whole object a line, or one array of objects."
        )
    return record


def _text(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # JSON can spell half a character
