"""The cells beside the label that one correction changes, as rankings and the log of decisions store them."""

import json
from collections.abc import Mapping

from rnf_core.base.wording import shown


def cells_text(cells: Mapping[str, float]) -> str:
    return json.dumps(dict(cells), ensure_ascii=False, default=float) if cells else ""


def read_cells_text(text: object) -> dict[str, float]:
    return json.loads(text) if isinstance(text, str) and text else {}


def cells_in_words(text: object) -> str:
    """Such as " and lon to −72.27", to follow "correct to 42.9"."""
    return "".join(f" and {name} to {shown(value)}" for name, value in read_cells_text(text).items())


def by_column(texts: Mapping[int, str]) -> dict[str, dict[int, float]]:
    """The cells of these rows, by column and then by row."""
    columns: dict[str, dict[int, float]] = {}
    for row, text in texts.items():
        for name, value in read_cells_text(text).items():
            columns.setdefault(name, {})[int(row)] = value
    return columns
