"""Installed packages that add a label type, a file format or a method."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import TypeVar

from rnf_core.base.errors import InputError

T = TypeVar("T")


@cache
def load_plugins() -> None:
    """Imports each module in the entry point group `rnf_audit.plugins`, which registers what it adds."""
    for plugin in entry_points(group="rnf_audit.plugins"):
        plugin.load()


class MissingPluginError(InputError):
    """A saved audit names something that is not installed here."""


def registered(registry: Mapping[str, T], name: str, what: str) -> T:
    if name not in registry:
        raise MissingPluginError(f"This audit's {what} is {name!r}. Install the plugin that adds it.")
    return registry[name]
