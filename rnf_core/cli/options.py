"""Options that several commands share."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path

from rnf_core.base.errors import InputError
from rnf_core.base.files import check_output
from rnf_core.io.table import ReadOptions
from rnf_core.io.tables import table_format


def read_options(arguments: Namespace) -> ReadOptions:
    return ReadOptions(
        **{
            field.name: getattr(arguments, field.name)
            for field in fields(ReadOptions)
            if field.name != "raters"
        }
    )


def check_table_output(out: Path | None, inputs: Iterable[str | Path | None]) -> None:
    """Before the work, so that none is wasted."""
    if out:
        table_format(out)
        check_output(out, [Path(place) for place in inputs if place])


def pairs(items: list[str], option: str) -> dict[str, str]:
    if not all("=" in item for item in items):
        raise InputError(f"{option} takes NAME=VALUE.")
    return dict(item.rsplit("=", 1) for item in items)
