"""Counts a text table's cells as it streams by, so that one past the limit is refused unread."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from rnf_core.base.limits import Limit
from rnf_core.io.archive import opened, unpacked_chunks
from rnf_core.io.decoding import split_lines
from rnf_core.io.text.delimited import detect_separator

_HEAD = 100_000
_QUOTE, _LINE_FEED, _SPACE = b'"\n '


def table_content(path: Path) -> bytes:
    """The bytes of a table's file, unless it plainly has too many cells."""
    with opened(path) as file:
        if path.stat().st_size > Limit.RNF_MAX_CELLS.most:
            check_cells(unpacked_chunks(file))
            file.seek(0)
        return file.read()


def check_cells(chunks: Iterator[bytes]) -> None:
    """A close count. The readers check the exact one, for which they need the memory."""
    first = next(chunks, b"")
    head = first[:_HEAD].replace(b"\0", b"").decode("latin-1")  # enough to see the marks in any encoding
    if sum(character < "\t" for character in head) > len(head) / 100:
        return  # not text
    is_json = head.lstrip("\xef\xbb\xbf\xff\xfe \r\n").startswith(("{", "["))
    separator = ord("," if is_json else detect_separator(split_lines(head)))
    cells, quoted = 0, False
    for chunk in chain([first], chunks):
        codes = np.frombuffer(chunk, np.uint8)
        if separator == _SPACE:
            ends = (codes[1:] <= _SPACE) & (codes[:-1] > _SPACE) & (codes[1:] > 0)
            ends = np.r_[False, ends]
        else:
            ends = codes == separator if is_json else (codes == separator) | (codes == _LINE_FEED)
        if quoted or _QUOTE in chunk:
            inside = np.logical_xor.accumulate(codes == _QUOTE) ^ quoted
            ends, quoted = ends & ~inside, bool(inside[-1])
        cells += int(np.count_nonzero(ends))
        Limit.RNF_MAX_CELLS.check(cells, "The table")
