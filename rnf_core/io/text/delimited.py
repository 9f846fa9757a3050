"""CSV, TSV and their relatives, including columns lined up with white space."""

import re
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec, module_from_spec
from itertools import islice
from typing import Any

import numpy as np

from rnf_core.base.errors import InputError
from rnf_core.io.cells.numbers import is_number
from rnf_core.io.layout.grid import Grid
from rnf_core.io.layout.header import COMMENT_MARKS, find_head
from rnf_core.io.layout.rows import to_table
from rnf_core.io.table import SEPARATORS, Reading, ReadOptions, Table


def _own_csv() -> Any:
    """The parser of `csv`, with no limit on a cell, which may hold a whole embedding or document.

    The limit belongs to the module, so a second instance leaves the rest of the process its own.
    """
    spec = find_spec("_csv")
    assert spec is not None and spec.loader is not None
    spec.loader.exec_module(module := module_from_spec(spec))
    module.field_size_limit(2**31 - 1)
    return module


csv = _own_csv()
_SPACED_FIELD = re.compile(r"""\"(?:[^"]|"")*"(?!\S)|'[^']*'(?!\S)|\S+""")
_LONE_NUMBER = re.compile(r"\s*(?:-?\d+(?:,\d+)?|NA)?\s*")
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 60_000


def read_delimited(lines: list[str], options: ReadOptions, encoding: str, expected: int | None) -> Table:
    separator = _chosen_separator(options.separator) or detect_separator(lines)
    ends = [0]
    grid = Grid(_records(lines, separator, ends))
    spans = np.column_stack([ends[:-1], ends[1:]])
    header = options.header_row
    head = find_head(grid, None if header is None else int(np.searchsorted(spans[:, 0], header)) - 1)
    names = [] if head.header is None else grid.record(head.header)
    if separator == " " and head.header is not None and len(names) != head.width:
        line = lines[spans[head.header, 0]].lstrip("# ")
        splits = (next(_split([line], other))[0] for other in SEPARATORS.values())
        names = next((split for split in splits if len(split) == head.width), names)
    if names and names[0].startswith("# ") and head.header:  # the last of the comments
        names[0] = names[0].lstrip("# ")
    return to_table(grid, head, names, spans, Reading("text", encoding, separator), expected)


def field_spans(record: str, separator: str) -> list[tuple[int, int]]:
    """Where each cell of a record starts and ends, quotes included."""
    if separator == " ":
        return [match.span() for match in _SPACED_FIELD.finditer(record)]
    mark = re.escape(separator)
    cell = re.compile(rf' *(?:"(?:[^"]|"")*")?[^{mark}\r\n]*')
    spans, position = [], 0
    while match := cell.match(record, position):
        spans.append(match.span())
        if record[match.end() : match.end() + 1] != separator:
            break
        position = match.end() + 1
    return spans


def _split(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each record's cells, and the number of its last line."""
    if separator == " ":
        for number, line in enumerate(lines, 1):
            yield [_unquoted(cell) for cell in _SPACED_FIELD.findall(line)], number
        return
    # `a, "b, c"` needs the space skipped; elsewhere a cell's own spaces must survive.
    padded = any(f'{separator} "' in line for line in lines[:200])
    # A quote in the comments above the table opens nothing.
    preamble = next((n for n, line in enumerate(lines) if not line.startswith(COMMENT_MARKS)), 0)
    unclosed = {n for n in range(preamble) if lines[n].count('"') % 2 and lines[n][1:2].isspace()}
    safe = (line.replace('"', "'") if n in unclosed else line for n, line in enumerate(lines))
    reader = csv.reader(safe if unclosed else lines, delimiter=separator, skipinitialspace=padded)
    for record in reader:
        yield record, reader.line_num


def _records(lines: list[str], separator: str, ends: list[int]) -> Iterator[list[str]]:
    """Yields each record's cells, and adds the number of its last line to `ends`."""
    for record, end in _split(lines, separator):
        start = ends[-1]
        if end - start > 1 and not _quotes_close(lines[start:end], separator):
            raise InputError(
                f'A quote (") opened on line {start + 1} is not closed, so it swallows the lines below. '
                "Close it or remove it."
            )
        ends.append(end)
        yield record


def _quotes_close(lines: list[str], separator: str) -> bool:
    try:
        next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] in "\"'" else cell


def _chosen_separator(choice: str | None) -> str | None:
    if choice is None:
        return None
    separator = SEPARATORS.get(choice, "\t" if choice == "\\t" else choice)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"The separator must be one character, or one of {', '.join(SEPARATORS)}.")
    return separator


def detect_separator(lines: list[str]) -> str:
    if lines and (hint := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', lines[0])):
        return hint[1]
    body = list(islice((line for line in lines if not line.startswith(COMMENT_MARKS)), _SAMPLE_LINES))
    if (
        len(body) > 2
        and "," not in body[0]
        and not is_number(body[0].strip())
        and all(map(_LONE_NUMBER.fullmatch, body[1:]))
    ):
        return ";" if any("," in line for line in body) else ","  # one name, over decimal commas
    samples = [body if len(body) > 1 else lines[:_SAMPLE_LINES]]
    if len(lines) > _SAMPLE_LINES:  # the opening may be all preamble
        samples.append(lines[-_SAMPLE_LINES // 4 :])
    for sample in samples:
        sizes = np.cumsum([len(line) for line in sample])
        del sample[max(10, int(np.searchsorted(sizes, _SAMPLE_CHARACTERS))) :]
    return max(SEPARATORS.values(), key=lambda separator: max(_fit(s, separator) for s in samples))


def _fit(sample: list[str], separator: str) -> float:
    """How table-like a separator makes the lines: equal widths, and cells that are single values.

    Equal widths alone would split `3,45;3,52` at the commas.
    """
    records = [record for record, _ in _split(sample, separator) if any(record)]
    widths = Counter(len(record) for record in records if len(record) > 1)
    if not widths or sum(len(each) == 1 and is_number(each[0]) for each in records) > len(records) / 2:
        return 0.0
    width, count = widths.most_common(1)[0]
    cells = [cell.strip() for record in records if len(record) == width for cell in record[:50]]
    numbers = np.mean([is_number(cell) for cell in cells])
    stronger = {",": ";\t|", " ": ";|"}.get(separator, "")
    unsplit = np.mean([any(mark in cell for mark in stronger) for cell in cells])
    regular = (count + sum(widths.values())) / (2 * len(records))
    if separator == " ":  # spaces occur inside any text, so they must prove more
        return float((count / len(records)) * (0.2 + numbers) * (1 - unsplit) * 0.9)
    return float(regular * ((0.5 if numbers else 0.25) + numbers) * (1 - unsplit) ** 2)
