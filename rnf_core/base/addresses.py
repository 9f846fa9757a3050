"""Addresses of databases. A password stays in memory here, and all other code sees the address without it."""

import json
import os
import re
from urllib.parse import quote

_HANDED_DOWN = "RNF_ADDRESSES"
_ADDRESS = re.compile(r"([a-z][a-z\d]+)(?:\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
# Up to the last @, since people leave an @ in a password unescaped.
_PASSWORD = re.compile(r"(://[^\s:@/]*):[^\n]*@")
_PASSWORD_OPTION = re.compile(r"(?<=[?&])\w*password=[^&\n]*&?", re.IGNORECASE)

_with_passwords: dict[str, str] = json.loads(os.environ.pop(_HANDED_DOWN, "{}"))


def is_address(text: object) -> bool:
    return isinstance(text, str) and _ADDRESS.fullmatch(text) is not None


def without_passwords(text: str) -> str:
    """Any text, less the passwords of the addresses in it."""
    return _PASSWORD_OPTION.sub("", _PASSWORD.sub(r"\1@", text))


def source_name(text: str) -> str:
    """What to call a source from here on: a path, or an address with no password, which `revealed` adds.

    SQLAlchemy's spellings, such as sqlite:///PATH and postgresql+psycopg://, are understood.
    """
    if (found := _ADDRESS.fullmatch(text.strip())) is None:
        return text
    scheme, rest = found[1].lower(), found[2]
    if scheme in ("sqlite", "duckdb"):
        return rest.removeprefix("/")
    address = f"{'postgresql' if scheme == 'postgres' else scheme}://{rest}"
    if (name := without_passwords(address).rstrip("?&")) != address:
        _with_passwords[name] = address
    return name


def with_password(address: str, password: str | None) -> str:
    return f"{address}{'&' if '?' in address else '?'}password={quote(password, '')}" if password else address


def revealed(name: str) -> str:
    return _with_passwords.get(name, name)


def environment_of_a_child() -> dict[str, str]:
    """This process's environment, with the passwords that a server or a job of ours needs."""
    return {**os.environ, _HANDED_DOWN: json.dumps(_with_passwords)}
