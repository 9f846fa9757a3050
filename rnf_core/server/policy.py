"""Who may sign in, and as what. Settings that cannot be understood are an error, never an open door."""

import hmac
import ipaddress
import os
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rnf_core.base.errors import InputError, listed

PASSWORD, REVIEWER_PASSWORD, NO_AUTH = "RNF_PASSWORD", "RNF_REVIEWER_PASSWORD", "RNF_NO_AUTH"
_NEEDS_SIGN_IN = (
    f"Serving beyond this machine needs a sign-in. Set a shared password in {PASSWORD}, configure OIDC "
    "under [auth] in Streamlit's secrets, or pass --no-auth to let in anyone who can reach it."
)
_PROVIDER_KEYS = ("client_id", "client_secret", "server_metadata_url")
_ADDRESS_OR_DOMAIN = re.compile(r"([^\s@*,;]+@)?[\w-]+(\.[\w-]+)*")
_VERIFIED_CLAIMS = ("email_verified", "xms_edov")  # Microsoft Entra sends only the second


class Role(StrEnum):
    OWNER = "owner"
    REVIEWER = "reviewer"


class SignIn(StrEnum):
    LOCAL = "none, for this machine only"
    WAIVED = "none, for anyone who can reach it"
    PASSWORD = "by password"
    OIDC = "by OIDC"


@dataclass(frozen=True)
class Policy:
    """`listed` gives the role of each address and domain. None among `providers` is `[auth]` itself."""

    sign_in: SignIn
    passwords: Mapping[Role, str] = field(default_factory=dict, repr=False)
    listed: Mapping[str, Role] = field(default_factory=dict)
    providers: Sequence[str | None] = ()

    @property
    def is_open(self) -> bool:
        return self.sign_in in (SignIn.LOCAL, SignIn.WAIVED)

    def role_of_password(self, typed: str) -> Role | None:
        matches = (
            role
            for role, each in self.passwords.items()
            if hmac.compare_digest(typed.encode(), each.encode())
        )
        return next(matches, None)

    def role_of_address(self, address: str) -> Role | None:
        """An address that is listed itself outranks its domain."""
        mailbox, _, domain = _folded(address).partition("@")
        is_address = mailbox and domain and "@" not in domain
        return self.listed.get(f"{mailbox}@{domain}", self.listed.get(domain)) if is_address else None


def read_policy(secrets_files: Iterable[str | Path], address: str | None, hosts: Iterable[str]) -> Policy:
    """For a server that listens on `address`, and that browsers may call by any of `hosts`."""
    secrets = {key: value for file in secrets_files for key, value in _read_secrets(Path(file)).items()}
    if "auth" in secrets:
        return _oidc_policy(secrets["auth"])
    if _names_a_provider(secrets):
        raise InputError(
            "secrets.toml sets up OIDC outside [auth]. Restore that heading, or remove the rest."
        )
    variables = {**os.environ, **secrets}  # Streamlit copies the secrets' plain values to the environment
    names = {Role.OWNER: PASSWORD, Role.REVIEWER: REVIEWER_PASSWORD}
    if passwords := {role: str(variables[name]) for role, name in names.items() if variables.get(name)}:
        if len(set(passwords.values())) < len(passwords):
            raise InputError(f"{PASSWORD} and {REVIEWER_PASSWORD} are the same. Give reviewers their own.")
        return Policy(SignIn.PASSWORD, passwords)
    if variables.get(NO_AUTH) == "1":
        return Policy(SignIn.WAIVED)
    if empty := [name for name in names.values() if name in variables]:
        raise InputError(f"{empty[0]} is set, but empty. Give it a password, or unset it.")
    if not all(map(is_loopback, [address, *hosts])):
        raise InputError(_NEEDS_SIGN_IN)
    return Policy(SignIn.LOCAL)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def verified_address(claims: Mapping[str, Any]) -> str | None:
    """The e-mail address in an ID token, if the provider vouches for it. Some write "true" as text."""
    is_verified = any(claims.get(name) is True or claims.get(name) == "true" for name in _VERIFIED_CLAIMS)
    return claims["email"] if is_verified and isinstance(claims.get("email"), str) else None


def _read_secrets(path: Path) -> dict[str, Any]:
    """Streamlit's own reader takes a file that it cannot parse for no file."""
    try:
        text = path.read_text("utf-8")
        if text.startswith("\N{BYTE ORDER MARK}"):
            raise InputError(f"{path} starts with a byte-order mark. Save it as UTF-8 without one.")
        return tomllib.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}. It may hold the sign-in, so fix it first.") from None


def _names_a_provider(table: Mapping[str, Any]) -> bool:
    inner = (value for value in table.values() if isinstance(value, Mapping))
    return "server_metadata_url" in table or "cookie_secret" in table or any(map(_names_a_provider, inner))


def _oidc_policy(auth: Any) -> Policy:
    """`[auth]` may be a provider itself, and may hold named ones, such as `[auth.microsoft]`."""
    if not isinstance(auth, Mapping):
        raise InputError("In secrets.toml, auth must be the heading of a table: [auth].")
    _require(auth, "auth", ("redirect_uri", "cookie_secret"))
    tables = {None: auth} | {name: each for name, each in auth.items() if isinstance(each, Mapping)}
    providers = [name for name, each in tables.items() if any(key in each for key in _PROVIDER_KEYS)]
    for name in providers or [None]:
        _require(tables[name], f"auth.{name}" if name else "auth", _PROVIDER_KEYS)
        if name and "_" in name:
            raise InputError(f"Streamlit allows no underscore in a provider's name. Rename [auth.{name}].")
    # Reviewers come last, so that whoever is on both lists gets the lesser role.
    admitted = {entry: role for role in Role for entry in _entries(auth, f"{role}s")}
    if not admitted:
        raise InputError(
            "OIDC needs a list of who may enter. Under [auth] in secrets.toml, give addresses or domains, "
            'as in owners = ["ann@example.org"] and reviewers = ["example.org"].'
        )
    if not (find_spec("authlib") and find_spec("httpx")):
        raise InputError('OIDC needs another package. Run pip install "streamlit[auth]".')
    return Policy(SignIn.OIDC, listed=admitted, providers=providers)


def _require(table: Mapping[str, Any], heading: str, keys: Sequence[str]) -> None:
    if missing := [key for key in keys if not table.get(key) or not isinstance(table[key], str)]:
        raise InputError(f"[{heading}] in secrets.toml lacks {listed(missing)}. Give each as text in quotes.")


def _entries(auth: Mapping[str, Any], key: str) -> list[str]:
    given = auth.get(key, [])
    entries = [str(each).strip().removeprefix("@") for each in given] if isinstance(given, list) else [""]
    if not all(map(_ADDRESS_OR_DOMAIN.fullmatch, entries)):
        raise InputError(
            f"Under [auth] in secrets.toml, {key} must be a list of e-mail addresses or domains, "
            f'as in {key} = ["ann@example.org", "example.com"].'
        )
    return list(map(_folded, entries))


def _folded(address: str) -> str:
    """Only ASCII letters lose their case: `str.lower` would turn the Kelvin sign into someone else's k."""
    return re.sub("[A-Z]", lambda letter: letter[0].lower(), address)
