"""The outcome of one check on the data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class CheckName(StrEnum):
    SIZE = "Size"
    PREDICTABILITY = "Predictability"
    LEAK = "Leak"
    PREDICTIONS = "Your predictions"
    BANDS = "Label bands"
    SENSITIVITY = "Smallest mistake caught"


class Status(StrEnum):
    PASS = "pass"
    WARNING = "warning"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Check:
    """`name` and `status` equal a `CheckName` and a `Status`, also when read back as plain strings."""

    name: str
    status: str
    message: str
    figures: Mapping[str, Any] = field(default_factory=dict)
