"""Durations, counted in seconds: `4:22`, `3:56:00`, `1 day, 2:00:00`, `1h 23m` and `PT4M22S`."""

import re
from decimal import Decimal

DAY = 86_400
_SECONDS = r"[0-5][0-9](?:[.,][0-9]+)?"
_CLOCK = re.compile(
    r"(?P<sign>-)?(?:(?P<days>[0-9]+) days?,? )?"
    rf"(?:(?P<hours>[0-9]+):(?=[0-5][0-9]:))?(?P<minutes>[0-9]+):(?P<seconds>{_SECONDS})"
)
_IN_WORDS = re.compile(
    r"(?P<iso>PT)?(?:(?P<hours>[0-9]+)(?P<h> ?h(?:ours?|rs?)?)(?P<gap> ?))?"
    r"(?:(?P<minutes>[0-9]+)(?P<m> ?m(?:inutes?|ins?)?)(?P<later_gap> ?))?"
    r"(?:(?P<seconds>[0-9]+(?:\.[0-9]+)?)(?P<s> ?s(?:econds?|ecs?)?))?",
    re.IGNORECASE,
)
_PARTS = {"days": DAY, "hours": 3_600, "minutes": 60, "seconds": 1}


def read_duration(text: str, *, among_durations: bool = False) -> float | None:
    """Two parts are minutes and seconds. A lone `45m` may be metres, unless it stands among durations."""
    written = _CLOCK.fullmatch(text) or _IN_WORDS.fullmatch(text)
    groups = written.groupdict() if written else {}
    parts = [Decimal(groups[p].replace(",", ".")) * size for p, size in _PARTS.items() if groups.get(p)]
    if len(parts) < (1 if among_durations or groups.get("iso") else 2):
        return None
    return float(-sum(parts) if groups.get("sign") else sum(parts))


def clock_parts(text: str) -> int:
    """2 for `4:22`, 3 for `3:56:00`, and 0 for anything else."""
    return 0 if not (clock := _CLOCK.fullmatch(text)) else 3 if clock["hours"] else 2


def write_duration(value: float, example: str = "0:00:00") -> str:
    """Spelt as `example` is, never dropping a digit."""
    sign = "-" if value < 0 else ""
    whole, _, fraction = f"{abs(value):.6f}".rstrip("0").partition(".")
    minutes, seconds = divmod(int(whole), 60)
    hours, past_hour = divmod(minutes, 60)
    if clock := _CLOCK.fullmatch(example):
        fraction = fraction.ljust(len(clock["seconds"]) - 3, "0")
        last = f"{seconds:02}{(clock['seconds'][2:3] or '.') if fraction else ''}{fraction}"
        padding = 2 if re.fullmatch(r"0\d", clock["hours"] or clock["minutes"]) else 1
        if clock["days"] and "," not in example:  # pandas writes the days even when there are none
            return f"{sign}{hours // 24} days {hours % 24:02}:{past_hour:02}:{last}"
        if clock["hours"]:
            return f"{sign}{hours:0{padding}}:{past_hour:02}:{last}"
        return f"{sign}{minutes:0{padding}}:{last}"
    words = _IN_WORDS.fullmatch(example)
    if not words or sign:
        return write_duration(value)
    amounts = {"h": str(hours), "m": str(past_hour), "s": f"{seconds}.{fraction}".rstrip(".")}
    pieces = [
        amount + (words[unit] or (unit.upper() if words["iso"] else unit))
        for unit, amount in amounts.items()
        if amount != "0" or words[unit]
    ]
    return (words["iso"] or "") + (words["gap"] or words["later_gap"] or "").join(pieces)
