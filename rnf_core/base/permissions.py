"""Who is asking. An owner may do anything, and a reviewer may only review.

The command line and Python always act as the owner, since they can read the workspace's files anyway. The
dashboard says how to tell its visitors apart.
"""

from collections.abc import Callable

from rnf_core.base.errors import InputError

_caller_is_owner: Callable[[], bool] | None = None


def identify_callers_with(caller_is_owner: Callable[[], bool] | None) -> None:
    global _caller_is_owner
    _caller_is_owner = caller_is_owner


def is_owner() -> bool:
    return _caller_is_owner is None or _caller_is_owner()


def require_owner(deed: str) -> None:
    """`deed` completes the sentence "Only an owner can ...", as "delete an audit" does."""
    if not is_owner():
        raise InputError(f"Only an owner can {deed}. Ask one, or sign in as one.")
