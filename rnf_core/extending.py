"""What a plugin needs to add a label type, a file format or a method. docs/extending.md has examples."""

from rnf_core.detect.contract import Problem, Scoring
from rnf_core.detect.methods import METHODS, Method
from rnf_core.io.cells.numbers import NumberColumn
from rnf_core.io.cells.style import NumberStyle
from rnf_core.io.changes import Caveat, Edits
from rnf_core.io.formats import FORMATS, Format
from rnf_core.io.table import Reading, Table
from rnf_core.schema.label_types import LABEL_TYPES, LabelType

__all__ = [
    "Caveat",
    "Edits",
    "Format",
    "LabelType",
    "Method",
    "NumberColumn",
    "NumberStyle",
    "Problem",
    "Reading",
    "Scoring",
    "Table",
    "add_format",
    "add_label_type",
    "add_method",
]


def add_label_type(label_type: LabelType) -> None:
    """Audit the columns that `label_type.recognises` as that type."""
    LABEL_TYPES[label_type.name] = label_type


def add_format(name: str, format: Format) -> None:
    """Read the files that `format.recognises`. Its reader gives `name` as their `Reading.format`."""
    FORMATS[name] = format


def add_method(name: str, method: Method) -> None:
    """Offer the method as `--method name`, as `method=name` and on the Data page."""
    METHODS[name] = method
