"""What is known about a saved audit, apart from its rows. `codec` says how each part is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rnf_core.base.checks import Check
from rnf_core.detect.settings import Settings
from rnf_core.explain.ranking import Whole
from rnf_core.features.inputs import Inputs
from rnf_core.features.pictures.presets import Recipe
from rnf_core.io.table import Reading
from rnf_core.review.agreement import Team
from rnf_core.schema.roles import Column


@dataclass(frozen=True)
class Planted:
    """A demo's errors, and where its data is from."""

    credit: str
    rows: Sequence[int]


@dataclass(frozen=True)
class Origin:
    """Where the rows came from. It never changes."""

    file: str
    hash: str  # of the file and its pictures
    reading: Reading
    fields: Sequence[int]
    label: str
    image_model: str | None = None
    unlabelled: Sequence[str] = ()
    paths: Sequence[str] = ()  # the inputs, which no export may replace
    planted: Planted | None = None
    recipe: Recipe | None = None  # how the image model was read; a new batch must be read alike


@dataclass(frozen=True)
class Encoding:
    """How the columns were used. A run with other roles adds another; the first has an empty `id`."""

    id: str
    columns: Sequence[Column]
    shown_columns: Sequence[str]
    decimal: str
    embedded: int
    notes: Sequence[str]


@dataclass(frozen=True)
class Run:
    """One scoring: what was asked for, and what it found beyond its rows. It never changes."""

    id: str
    inputs: Inputs
    settings: Settings
    rows: int
    count: int
    checks: Sequence[Check]
    notes: Sequence[str]
    error_interval: Sequence[float] | None
    learnt_rows: Sequence[int]
    encoding: str = ""
    causes: int = 0
    answers: Mapping[str, bool] = field(default_factory=dict)  # by cause, whether it had been called real
    raters: Sequence[Mapping[str, Any]] = ()
    whole: Whole | None = None
    plain_by: str = ""  # the release that scored it, if it is the file's own ranking, untouched by verdicts


@dataclass(frozen=True)
class State:
    """What users change."""

    run: str
    gamma: float | None  # None leaves it to the method
    team: Team
    spot_check: Sequence[int] = ()
