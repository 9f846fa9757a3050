"""The one error that users are meant to see."""

from collections.abc import Iterable
from enum import Enum
from typing import TypeVar

from rnf_core.base.addresses import without_passwords

Choice = TypeVar("Choice", bound=Enum)


class InputError(ValueError):
    """Something is wrong with the user's input. The message names the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))  # it may quote whatever the user typed


class NothingToAuditError(InputError):
    """The input is sound, but has too little in it to judge a label by."""


def listed(items: Iterable[object], most: int = 8) -> str:
    """A short, comma-separated list for a message."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def one_of(choices: type[Choice], value: object, name: str) -> Choice:
    """The member that a user's value stands for."""
    if value not in list(choices):
        raise InputError(f"{name} must be one of {listed(choices)}, not {value!r}.")
    return choices(value)
