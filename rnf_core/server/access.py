"""Who may use a dashboard, and which of the server's files they may open."""

import hashlib
import hmac
import ipaddress
import os
import secrets
import time
from functools import cache
from pathlib import Path

from rnf_core.base.errors import InputError
from rnf_core.base.files import writing
from rnf_core.store.workspace import Workspace

PASSWORD, NO_AUTH, DATA_ROOT = "RNF_PASSWORD", "RNF_NO_AUTH", "RNF_DATA_ROOT"
NEEDS_SIGN_IN = (
    f"Serving beyond this machine needs a sign-in. Set a shared password in {PASSWORD}, configure OIDC "
    "under [auth] in Streamlit's secrets, or pass --no-auth to let in anyone who can reach it."
)
PASS_SECONDS = 12 * 3600


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def pass_cookie() -> str:
    """The cookie's name. Browsers share cookies among a host's ports, so each workspace has its own."""
    return f"rnf_pass_{_signature('name')[:8]}"


def new_pass() -> str:
    """Proof of a sign-in, for a cookie. It lapses with time, and when the password changes."""
    expires = str(int(time.time()) + PASS_SECONDS)
    return f"{expires}.{_signature(expires)}"


def is_valid_pass(text: str | None) -> bool:
    expires, _, signature = (text or "").partition(".")
    return (
        hmac.compare_digest(signature.encode(), _signature(expires).encode()) and int(expires) > time.time()
    )


def server_path(typed: str) -> Path:
    """A path that a visitor typed, if it lies under the folder that the operator opened to visitors."""
    if not (root := os.environ.get(DATA_ROOT)):
        raise InputError("This server opens no paths. Upload the file, or start it with --data-root.")
    path = Path(root, typed.replace("\0", "")).resolve()
    if not path.is_relative_to(Path(root).resolve()):
        raise InputError("That path is outside the server's data folder. Give one inside it.")
    return path


def _signature(expires: str) -> str:
    message = f"{expires} {os.environ.get(PASSWORD, '')}".encode()
    return hmac.new(_key(Workspace().folder()), message, hashlib.sha256).hexdigest()


@cache
def _key(folder: Path) -> bytes:
    """Kept in the workspace, so that a restart signs nobody out."""
    path = folder / "sign-in.key"
    with writing(path):
        if not path.exists() or not path.stat().st_size:
            path.touch(0o600)
            path.write_bytes(secrets.token_bytes(32))
        return path.read_bytes()
