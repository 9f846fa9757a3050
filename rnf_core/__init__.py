"""RNF Audit finds wrong labels. The names below are public; everything else is internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rnf_core.api import NoiseFilter, audit
    from rnf_core.audits.audit import Audit
    from rnf_core.base.errors import InputError
    from rnf_core.detect.selection import select_ratio
    from rnf_core.estimators import CleanClassifier, CleanRegressor
    from rnf_core.results import AuditResult
    from rnf_core.scanning.table import scan

__version__ = "1.0.0"
__all__ = [
    "Audit",
    "AuditResult",
    "CleanClassifier",
    "CleanRegressor",
    "InputError",
    "NoiseFilter",
    "audit",
    "scan",
    "select_ratio",
]
_HOMES = {
    "Audit": "audits.audit",
    "AuditResult": "results",
    "CleanClassifier": "estimators",
    "CleanRegressor": "estimators",
    "InputError": "base.errors",
    "NoiseFilter": "api",
    "audit": "api",
    "scan": "scanning.table",
    "select_ratio": "detect.selection",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `rnf --help` does not wait for scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import_module("rnf_core.base.plugins").load_plugins()
    return getattr(import_module(f"rnf_core.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
