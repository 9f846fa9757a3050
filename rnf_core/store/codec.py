"""The manifest to and from JSON values.

A record is stored field by field, under the fields' names. A new field needs only a default, which older
audits then take. A field that is renamed needs its old name in `_STORED_AS`.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np

from rnf_core.base.checks import Check
from rnf_core.base.plugins import registered
from rnf_core.detect.causes.cause import Cause, CauseKind
from rnf_core.detect.methods import METHODS, OPTIONS
from rnf_core.detect.settings import Settings
from rnf_core.explain.ranking import Whole
from rnf_core.features.inputs import Inputs, PictureOptions
from rnf_core.features.pictures.presets import FIRST_RELEASE, Recipe
from rnf_core.io.table import Reading, ReadOptions
from rnf_core.review.agreement import Team
from rnf_core.schema.roles import Column, Role
from rnf_core.schema.survey import Plan
from rnf_core.store.manifest import Encoding, Origin, Planted, Run, State

Stored = Mapping[str, Any]
T = TypeVar("T")

# The fields whose stored key is not their name.
_STORED_AS: Mapping[type, Mapping[str, str]] = {
    Origin: {"paths": "inputs", "planted": "demo"},
    Planted: {"credit": "origin", "rows": "planted"},
    Encoding: {"shown_columns": "telling"},
    PictureOptions: {"place": "images", "column": "image_column", "model": "image_model"},
}
_UNDER_RANKING = ("count", "checks", "notes", "error_interval", "learnt_rows")  # of a run's fields


def stored_keys(kind: Any) -> dict[str, str]:
    """The key of each field of a dataclass."""
    return {field.name: _STORED_AS.get(kind, {}).get(field.name, field.name) for field in fields(kind)}


def encode(record: Any, *left_out: str) -> dict[str, Any]:
    """A dataclass as a JSON object, without the fields that are named."""
    keys = stored_keys(type(record))
    return {key: _json_value(getattr(record, name)) for name, key in keys.items() if name not in left_out}


def _json_value(value: Any) -> Any:
    if isinstance(value, list | tuple | range):
        return [_json_value(item) for item in value]
    if isinstance(value, Mapping):
        return dict(value)
    return encode(value) if is_dataclass(value) else value


def _decode(kind: type[T], stored: Stored, /, **decoded: Any) -> T:
    """A dataclass from a JSON object. `decoded` gives the fields that are not plain JSON values."""
    values = {name: stored[key] for name, key in stored_keys(kind).items() if key in stored}
    return kind(**values | decoded)


def encode_origin(origin: Origin) -> Stored:
    return encode(origin) | {"recipe": origin.recipe and origin.recipe._asdict()}


def decode_origin(stored: Stored) -> Origin:
    demo, recipe = stored.get("demo"), FIRST_RELEASE if stored["image_model"] else None
    return _decode(
        Origin,
        stored,
        reading=_decode(Reading, stored["reading"]),
        planted=demo and _decode(Planted, demo),
        recipe=Recipe(**stored["recipe"]) if stored.get("recipe") else recipe,
    )


def encoding_keys(encoding: str) -> dict[str, str]:
    """For each key of an encoding, the name of its entry in the database."""
    return {key: f"{key} {encoding}".strip() for key in stored_keys(Encoding).values() if key != "id"}


def encode_encoding(encoding: Encoding) -> Stored:
    stored = encode(encoding)
    return {entry: stored[key] for key, entry in encoding_keys(encoding.id).items()}


def decode_encoding(encoding: str, entries: Stored) -> Encoding:
    stored = {key: entries[entry] for key, entry in encoding_keys(encoding).items() if entry in entries}
    return _decode(Encoding, stored, id=encoding, columns=[_decode_column(c) for c in stored["columns"]])


def _decode_column(stored: Stored) -> Column:
    if stored.get("is_angle"):  # as it was stored before there were label types
        stored = {"label_type": "angle", **stored}
    return _decode(
        Column,
        stored,
        role=Role(stored["role"]),
        codes=tuple(stored.get("codes", ())),
        grades=tuple(stored.get("grades", ())),
    )


def run_key(run: str) -> str:
    return f"run {run}"


def study_key(run: str, question: str) -> str:
    return f"study {run} {question}"


def encode_run(run: Run) -> Stored:
    stored = encode(run, "id", "inputs", "settings")
    ranking = {"method": run.settings.method} | {key: stored.pop(key) for key in _UNDER_RANKING}
    request = encode_inputs(run.inputs) | encode_settings(run.settings)
    return {run_key(run.id): {"request": request, "ranking": ranking, **stored}}


def decode_run(run: str, stored: Stored) -> Run:
    return _decode(
        Run,
        {**stored, **stored["ranking"]},
        id=run,
        inputs=decode_inputs(stored["request"]),
        settings=decode_settings(stored["request"]),
        checks=[_decode(Check, check) for check in stored["ranking"]["checks"]],
        whole=_decode(Whole, stored["whole"]) if stored.get("whole") else None,
    )


def encode_cause(cause: Cause) -> Stored:
    """A line of a Parquet file, since a cause may have a million rows."""
    return encode(cause) | {
        "kind": str(cause.kind),
        "strength": float(cause.strength),
        "is_question": bool(cause.is_question),
        "picture": json.dumps(cause.picture),
        "companions": json.dumps(cause.companions),
    }


def decode_cause(stored: Stored) -> Cause:
    return _decode(
        Cause,
        stored,
        kind=CauseKind(stored["kind"]),
        companions=json.loads(stored.get("companions", "{}")),
        rows=np.array(stored["rows"], dtype=int),
        repaired=None if stored["repaired"] is None else np.array(stored["repaired"], dtype=float),
        picture=json.loads(stored["picture"]),
    )


def decode_state(stored: Stored) -> State:
    return _decode(State, stored, team=_decode(Team, stored["team"]))


def encode_inputs(inputs: Inputs) -> dict[str, Any]:
    """One flat object, so no two of its parts may have a key in common."""
    parts = encode(inputs.plan) | encode(inputs.reading) | encode(inputs.pictures)
    return encode(inputs, "plan", "reading", "pictures") | parts | {"label": inputs.plan.label or None}


def decode_inputs(stored: Stored) -> Inputs:
    return _decode(
        Inputs,
        stored,
        plan=_decode(
            Plan,
            stored,
            label=stored["label"] or "",
            ignore=tuple(stored["ignore"]),
            order=tuple(stored.get("order", ())),
        ),
        reading=_decode(ReadOptions, stored),
        pictures=_decode(PictureOptions, stored),
    )


def encode_settings(settings: Settings) -> dict[str, Any]:
    """Options are stored under their public names, which never change. A user's own model is not stored."""
    options = {
        name: OPTIONS[name].kind(value) for name, value in settings.used_options.items() if name in OPTIONS
    }
    grid = {
        name: [OPTIONS[name].kind(v) for v in values if v is not None]
        for name, values in settings.used_grid.items()
    }
    return {"method": settings.method, "seed": settings.seed, "grid": grid or None, **options}


def decode_settings(stored: Stored) -> Settings:
    """Format 1 stored every option, used or not, and let through thresholds that are now refused."""
    taken = registered(METHODS, stored["method"], "method").defaults

    def usable(name: str, value: Any) -> bool:
        return name in taken and OPTIONS[name].allows(value)

    options = {name: stored[name] for name in OPTIONS if usable(name, stored.get(name))}
    grid = {name: [v for v in values if usable(name, v)] for name, values in (stored["grid"] or {}).items()}
    return Settings(
        method=stored["method"],
        seed=stored["seed"],
        options=options,
        grid={name: values for name, values in grid.items() if values} or None,
    )
