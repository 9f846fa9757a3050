"""Passes: the signed proof of a sign-in, which a browser keeps in a cookie until it lapses or is revoked."""

import hashlib
import json
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from itsdangerous import BadData, URLSafeSerializer

from rnf_core.base.files import write_whole, writing
from rnf_core.server.policy import Policy, Role, SignIn, verified_address
from rnf_core.store.workspace import Workspace

PASS_SECONDS = 12 * 3600
_REVOKED = "signed-out"


@dataclass(frozen=True)
class Visitor:
    """`name` is empty unless the sign-in fixed it, and `pass_id` where there is no sign-in."""

    role: Role
    name: str = ""
    pass_id: str = ""


def password_pass(policy: Policy, role: Role, name: str) -> str:
    return _signer(policy).dumps([secrets.token_hex(16), time.time() + PASS_SECONDS, name, role])


def oidc_pass(policy: Policy, claims: Mapping[str, Any]) -> str:
    """The same ID token always gives the same pass. Streamlit keeps the token's claims in a cookie for 30
    days, and those must not replace a pass that has lapsed or been revoked."""
    token = json.dumps([claims.get(name) for name in ("iss", "sub", "iat", "nonce")])
    expires = float(claims.get("iat") or 0) + PASS_SECONDS
    pass_id = hashlib.sha256(token.encode()).hexdigest()[:32]
    return _signer(policy).dumps([pass_id, expires, verified_address(claims) or "", None])


def holder(policy: Policy, text: str | None) -> Visitor | None:
    """Whom this pass admits now. An address has the role that the lists give it today."""
    if policy.is_open:
        return Visitor(Role.OWNER)
    try:
        pass_id, expires, name, role = _signer(policy).loads(text or "")
    except BadData:
        return None
    if policy.sign_in is SignIn.OIDC:
        role = policy.role_of_address(name)
    if role is None or expires < time.time() or (Workspace().root / _REVOKED / pass_id).exists():
        return None
    return Visitor(Role(role), name, pass_id)


def revoke(visitor: Visitor) -> None:
    folder = Workspace().folder(_REVOKED)
    write_whole(folder / visitor.pass_id, b"")
    for record in folder.iterdir():
        with suppress(OSError):  # another sign-out may be clearing them too
            if record.stat().st_mtime < time.time() - 2 * PASS_SECONDS:
                record.unlink()


def pass_cookie() -> str:
    """The cookie's name. Browsers share cookies among a host's ports, so each workspace has its own."""
    return f"rnf_pass_{hashlib.sha256(bytes(Workspace().root)).hexdigest()[:8]}"


def _signer(policy: Policy) -> URLSafeSerializer:
    """The passwords are part of the signature, so that changing one signs everyone out."""
    salt = json.dumps([policy.sign_in, policy.passwords])
    return URLSafeSerializer(
        _key(Workspace().folder()), salt, signer_kwargs={"digest_method": hashlib.sha256}
    )


@cache
def _key(folder: Path) -> bytes:
    """Kept in the workspace, so that a restart signs nobody out."""
    path = folder / "sign-in.key"
    with writing(path):
        if not path.exists() or not path.stat().st_size:
            path.touch(0o600)
            path.write_bytes(secrets.token_bytes(32))
        return path.read_bytes()
