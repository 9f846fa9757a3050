"""The methods by name. Adding one takes a scorer's file and a line here."""

from importlib import import_module
from typing import Any, NamedTuple

from rnf_core.errors import InputError


class Method(NamedTuple):
    title: str
    scorer: str  # imported on first use, so that `rnf --help` answers at once
    summary: str


METHODS = {
    "auto": Method(
        "Calibrated detector", "calibrated.detector:score_calibrated", "The chance that each label is wrong"
    ),
    "rnf": Method("RNF", "rnf:score_rnf", "The paper's relative noise filter"),
    "cdf": Method("CDF", "cdf:score_cdf", "The covering distance filter"),
    "regenn": Method("RegENN", "regenn:score_regenn", "Far from the neighbours' labels"),
    "discenn": Method("DiscENN", "discenn:score_discenn", "Outvoted by the neighbours' label bins"),
    "mi": Method("MI", "mi:score_mi", "Lowers the mutual information"),
}


def scorer(method: str) -> Any:
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. Choose one of {', '.join(METHODS)}.")
    module, _, name = METHODS[method].scorer.partition(":")
    return getattr(import_module(f"rnf_core.score.{module}"), name)
