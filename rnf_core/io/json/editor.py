"""Edits to the text of JSON records, which respell nothing else."""

import json
import math
from collections.abc import Sequence

from rnf_core.base.errors import InputError
from rnf_core.io.cells.notation import IN_JSON
from rnf_core.io.cells.numbers import plain_number
from rnf_core.io.cells.spelling import write_like
from rnf_core.io.changes import Correction, Edits
from rnf_core.io.decoding import split_lines
from rnf_core.io.json.positions import Member, members, split_records, steps
from rnf_core.io.table import Table, unique_names

Path = Sequence[str | int]
_SAYS_WHAT_IT_IS = ("from_name", "to_name", "type", "_cls")  # Label Studio and FiftyOne need these


def edited_json(text: str, table: Table, edits: Edits) -> str:
    is_document = table.reading.format == "json"
    pieces = (
        split_records(text.removeprefix("\ufeff"), table.reading.root) if is_document else split_lines(text)
    )
    places = table.spans[:, 0].tolist()
    for column in edits.corrections:
        for row in column.values:
            pieces[places[row]] = _corrected(
                pieces[places[row]], pieces[places[column.neighbour(row)]], column, row
            )
    for name, values in edits.added.items():
        for place, value in zip(places, values.tolist(), strict=True):
            piece = pieces[place]
            pieces[place] = _with_member(piece, _body(piece), f"{json.dumps(name)}: {plain_number(value)}")
    for row in edits.dropped:
        pieces[places[row]] = ""
    if not is_document:
        return "".join(pieces)
    kept = [piece for pair in zip(pieces[1::2], pieces[2::2], strict=True) if pair[0] for piece in pair]
    return "".join([pieces[0], *kept[:-1], pieces[-1] if kept else pieces[-1].lstrip().removeprefix(",")])


def holds_objects(table: Table) -> bool:
    """False for `{"a.jpg": 24}`, whose rows have no room for another field."""
    return [list(path) for path in table.reading.paths] != [[""], ["value"]]


def _body(piece: str) -> int:
    """Where the record's value starts: after its key, if it has one."""
    if piece.lstrip().startswith("{"):
        return piece.index("{")
    return next(members(f"{{{piece}}}", 0)).value_start - 1


def _corrected(piece: str, neighbour: str, column: Correction, row: int) -> str:
    paths, position = column.table.reading.paths, _body(piece)
    if not holds_objects(column.table):
        return piece[:position] + _new_value(piece[position:], neighbour[_body(neighbour) :], column, row)
    path = paths[column.position] if paths else [_key_called(piece, column.name)]
    found, example = _follow(piece, path), _follow(neighbour, path)
    like = neighbour[example[-1].value_start : example[-1].end] if len(example) == len(path) else "0"
    if len(found) == len(path):
        start, end = found[-1].value_start, found[-1].end
        return piece[:start] + _new_value(piece[start:end], like, column, row) + piece[end:]

    # The field is absent, so it is built as the neighbour has it.
    def built(depth: int) -> str:
        if depth == len(path):
            return _new_value("null", like, column, row)
        model = example[depth - 1].value if depth <= len(example) else {}
        if isinstance(model, list):
            return f"[{built(depth + 1)}]"
        tags = [
            f"{json.dumps(key)}: {json.dumps(model[key])}, "
            for key in _SAYS_WHAT_IT_IS
            if key in model and key != path[depth]
        ]
        return f"{{{''.join(tags)}{json.dumps(path[depth])}: {built(depth + 1)}}}"

    depth, parent = len(found), found[-1].value if found else {}
    position = found[-1].value_start if found else position
    if parent is None or parent == "":
        return piece[:position] + built(depth) + piece[found[-1].end :]
    if isinstance(parent, dict) and isinstance(path[depth], str):
        return _with_member(piece, position, f"{json.dumps(path[depth])}: {built(depth + 1)}")
    if isinstance(parent, list):
        return _with_member(piece, position, built(depth + 1))
    raise InputError(
        f"Record {row + 1} has no place for {column.name!r}: it holds something else there. "
        "Undo that correction, or export the decision log."
    )


def _key_called(piece: str, name: str) -> str:
    """For audits stored with no paths, whose columns are the outermost keys."""
    keys = [str(member.key) for member in members(piece, _body(piece))]
    return next((key for key in reversed(keys) if unique_names([key]) == [name]), name)


def _follow(piece: str, path: Path) -> list[Member]:
    """The members along the path, as far as the record has them."""
    found: list[Member] = []
    position = _body(piece)
    for step in path:
        inside = list(members(piece, position)) if piece[position] in "{[" else []
        names = steps([each.value for each in inside]) if piece[position] == "[" else [m.key for m in inside]
        if (member := dict(zip(names, inside, strict=True)).get(step)) is None:
            break
        found.append(member)
        position = member.value_start
    return found


def _new_value(old: str, like: str, column: Correction, row: int) -> str:
    """Text stays text. A null takes after the neighbour's value, `like`."""
    if math.isnan(column.values[row]):
        return "null"
    model = like if old in ("null", "[]", "{}") and column.table.reading.paths else old
    if model.startswith('"'):
        return json.dumps(column.spelt(row), ensure_ascii=False)
    if isinstance(value := column.unquoted(row), bool | str):
        return json.dumps(value, ensure_ascii=False)
    return write_like(value, model, ".") if IN_JSON.fullmatch(model) else plain_number(value)


def _with_member(piece: str, opening: int, member: str) -> str:
    ends = [each.end for each in members(piece, opening)]
    end = ends[-1] if ends else opening + 1
    return f"{piece[:end]}{', ' if ends else ''}{member}{piece[end:]}"
