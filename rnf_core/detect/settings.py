"""How to score: a method, its options and a seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rnf_core.base.errors import InputError, listed
from rnf_core.detect.methods import DEFAULT_METHOD, METHODS, OPTIONS, Grid, Method, find_method


@dataclass(frozen=True)
class Settings:
    """An option that is absent or None takes the method's default."""

    method: str = DEFAULT_METHOD
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)
    grid: Grid | None = None

    def __post_init__(self) -> None:
        find_method(self.method)
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {self.seed}.")
        grid = self.grid or {}
        is_listed = (
            name in OPTIONS and hasattr(values, "__len__") and len(values) for name, values in grid.items()
        )
        if self.grid is not None and not (grid and all(is_listed)):
            raise InputError(f"A grid lists values for some of {', '.join(OPTIONS)}.")
        for name, option in OPTIONS.items():
            for value in (self.options.get(name), *grid.get(name, ())):
                if value is not None:
                    option.check(name, value)

    @property
    def declared(self) -> Method:
        """The method's declaration, which says what it can do."""
        return METHODS[self.method]

    @property
    def used_options(self) -> dict[str, Any]:
        taken = self.declared.defaults
        return {name: value for name, value in self.options.items() if name in taken and value is not None}

    @property
    def used_grid(self) -> Grid:
        taken = self.declared.defaults
        return {name: values for name, values in (self.grid or {}).items() if name in taken}

    def unused_note(self) -> list[str]:
        """A sentence, if options were given that this method has no use for."""
        given = [name for name, value in self.options.items() if value is not None]
        unused = [name for name in (*given, *(self.grid or ())) if name not in self.declared.defaults]
        if not unused:
            return []
        return [f"The method {self.method} takes no {listed(dict.fromkeys(unused))}, so it ran without."]
