"""The methods and their options, declared once. The command line and the pages are built from these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral, Real
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from rnf_core.base.errors import InputError

if TYPE_CHECKING:
    from rnf_core.detect.contract import Fitted, Problem, Scorer

Grid = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Option:
    """A number that steers a method. `title` names it on a page."""

    title: str
    kind: type[int] | type[float]
    least: float
    most: float
    help: str

    def allows(self, value: Any) -> bool:
        is_number = isinstance(value, Integral if self.kind is int else Real)
        return is_number and self.least <= value <= self.most

    def check(self, name: str, value: object) -> None:
        if not self.allows(value):
            kind = "a whole number" if self.kind is int else "a number"
            raise InputError(f"{name} must be {kind} from {self.least:,} to {self.most:,}, not {value!r}.")


@dataclass(frozen=True)
class Method:
    """A scorer, and what it can do.

    `scorer` takes a `Problem` and the options in `defaults`, and returns a `Scoring`; or, if the method
    `is_probabilistic`, a `Fitted`. `grid` is what the pages offer to tune.
    """

    title: str
    scorer: str  # as "module:name". It is imported on first use, so that `rnf --help` answers at once
    summary: str
    defaults: Mapping[str, Any] = field(default_factory=dict)
    grid: Grid | None = None
    is_probabilistic: bool = False  # it gives probabilities, and scores new rows as the gate needs
    takes_predictions: bool = False  # the user's own, in place of features
    reads_text: bool = False
    takes_classes: bool = False


OPTIONS = {
    "parts": Option("Models, J", int, 2, 1_000, "models in the committee (rnf, cdf): default 5"),
    "neighbours": Option(
        "Neighbours, k", int, 1, 1_000, "default 3 for rnf and cdf, 9 for the other filters"
    ),
    "rounds": Option("Rounds", int, 1, 1_000, "splits to average (rnf, cdf): default 1, or 5 for pictures"),
    "threshold": Option("Threshold", float, 0, 10**12, "regenn's alpha (5), or mi's threshold (0.05)"),
}
# `model` is a scikit-learn regressor, so only Python can give it.
_COMMITTEE = {"parts": 5, "neighbours": 3, "rounds": None, "model": None}
DEFAULT_METHOD = "auto"
METHODS = {
    DEFAULT_METHOD: Method(
        "Calibrated detector",
        "rnf_core.detect.calibrated.detector:Detector",
        "The chance that each label is wrong",
        {"model": None},
        is_probabilistic=True,
        takes_predictions=True,
        reads_text=True,
        takes_classes=True,
    ),
    "rnf": Method(
        "RNF",
        "rnf_core.detect.filters.rnf:score_rnf",
        "The paper's relative noise filter",
        _COMMITTEE,
        takes_classes=True,
    ),
    "cdf": Method("CDF", "rnf_core.detect.filters.cdf:score_cdf", "The covering distance filter", _COMMITTEE),
    "regenn": Method(
        "RegENN",
        "rnf_core.detect.filters.regenn:score_regenn",
        "Far from the neighbours' labels",
        {"neighbours": 9, "threshold": 5.0},
        {"neighbours": [5, 9, 15], "threshold": [1, 1.5, 2, 3, 5]},
    ),
    "discenn": Method(
        "DiscENN",
        "rnf_core.detect.filters.discenn:score_discenn",
        "Outvoted by the neighbours' label bins",
        {"neighbours": 9},
        {"neighbours": [3, 5, 9, 15, 25]},
    ),
    "mi": Method(
        "MI",
        "rnf_core.detect.filters.mi:score_mi",
        "Lowers the mutual information",
        {"neighbours": 9, "threshold": 0.05},
        {"neighbours": [5, 9], "threshold": [0.01, 0.02, 0.05, 0.1]},
    ),
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose one of {', '.join(METHODS)}.")
    return METHODS[name]


def methods_that(can: Callable[[Method], bool]) -> str:
    """Their names, for a message."""
    return " or ".join(name for name, method in METHODS.items() if can(method))


def scorer(name: str = DEFAULT_METHOD, **options: Any) -> "Scorer":
    """The method's scorer, with these options in place of its defaults."""
    method = find_method(name)
    function = partial(resolve_name(method.scorer), **{**method.defaults, **options})
    return (lambda problem: function(problem).scoring()) if method.is_probabilistic else function


def fit(name: str, problem: "Problem") -> "Fitted":
    """A probabilistic method, fitted with its defaults."""
    return resolve_name(METHODS[name].scorer)(problem, **METHODS[name].defaults)
