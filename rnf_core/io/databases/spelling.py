"""Names and values as SQL writes them. Every statement is made of these, so neither can become code."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd

# A shell drops a carriage return, and an old PostgreSQL setting takes a backslash for an escape.
_BY_CODE = re.compile(r"([\x00-\x1f\\])")


def identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def literal(value: object, engine: str = "") -> str:
    if value is None or value is pd.NA or value is pd.NaT or value != value:
        return "NULL"
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | np.integer | Decimal):
        return str(value)
    if isinstance(value, float | np.floating) and engine == "sqlite":
        return repr(float(value)).replace("inf", "9e999")
    # In quotes, a fraction takes its column's own type. Bare, 4.1 would not equal a REAL's 4.1.
    pieces = [
        f"{'char' if engine == 'sqlite' else 'chr'}({ord(piece)})" if at % 2 else _quoted(piece)
        for at, piece in enumerate(_BY_CODE.split(str(value)))
    ]
    return pieces[0] if len(pieces) == 1 else f"({' || '.join(pieces)})"


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def without_returns(text: str, engine: str) -> str:
    """A literal as the database wrote it, with its carriage returns given by their code."""
    if "\r" not in text:
        return text
    if engine == "postgresql":
        return "E" + text.removeprefix("E").replace("\r", r"\r")
    return "(" + text.replace("\r", f"' || {literal(chr(13), engine)} || '") + ")"
