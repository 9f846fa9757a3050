"""Numbers as messages, pages and reports show them."""

import numpy as np


def percent(share: float) -> str:
    """One decimal, or more where a small share would read as 0."""
    return f"{share:.{1 if not share or share >= 0.01 else 2 if share >= 0.0001 else 4}%}"


def shown(value: float) -> str:
    """A number for people: grouped from 10,000 so that years look like years, and at most 7 digits."""
    if abs(value) >= 1e15 or 0 < abs(value) < 1e-6:
        return f"{value:.4g}"
    if abs(value) >= 10_000:
        return f"{value:,.2f}".removesuffix(".00")
    return np.format_float_positional(value + 0.0, precision=7, fractional=False, trim="-")


def counted(number: int, one: str, several: str | None = None) -> str:
    """Such as "1 row", "2 rows", or with both forms given, "1 is" and "2 are"."""
    return f"{number:,} {one if number == 1 else several or f'{one}s'}"
