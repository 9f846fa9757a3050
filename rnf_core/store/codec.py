"""The manifest to and from JSON values.

Every stored key is spelt out here and nowhere else, so renaming a field cannot break a saved audit. A key
that format 1 lacks is read with `get`.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from rnf_core.base.checks import Check
from rnf_core.base.plugins import registered
from rnf_core.detect.causes.cause import Cause, CauseKind
from rnf_core.detect.methods import METHODS, OPTIONS
from rnf_core.detect.settings import Settings
from rnf_core.features.inputs import Inputs, PictureOptions
from rnf_core.features.pictures.presets import FIRST_RELEASE, Recipe
from rnf_core.io.table import Reading, ReadOptions
from rnf_core.review.agreement import Team
from rnf_core.schema.roles import Column, Role
from rnf_core.schema.survey import Plan
from rnf_core.store.manifest import Encoding, Origin, Planted, Run, State

Stored = Mapping[str, Any]
ORIGIN_KEYS = (
    "file",
    "hash",
    "reading",
    "fields",
    "label",
    "image_model",
    "recipe",
    "unlabelled",
    "inputs",
    "demo",
)
STATE_KEYS = ("run", "gamma", "team", "spot_check")
_ENCODING_KEYS = ("columns", "telling", "decimal", "embedded", "notes")
# Stored key: field. A key that an older audit lacks leaves the field at its default.
_READING_FIELDS = {
    "format": "format",
    "encoding": "encoding",
    "separator": "separator",
    "header_row": "header_row",
    "sheet": "sheet",
    "sheets": "sheets",
    "notes": "notes",
    "multiplies": "multiplies",
    "paths": "paths",
    "root": "root",
    "totals": "totals",
    "uncalculated": "uncalculated",
    "parts": "parts",
    "matrix": "matrix",
}


def encode_origin(origin: Origin) -> Stored:
    reading, planted, recipe = origin.reading, origin.planted, origin.recipe
    return {
        "file": origin.file,
        "hash": origin.hash,
        "reading": {key: getattr(reading, field) for key, field in _READING_FIELDS.items()},
        "fields": list(origin.fields),
        "label": origin.label,
        "image_model": origin.image_model,
        "recipe": recipe and {"side": recipe.side, "layers": recipe.layers, "cropped": recipe.cropped},
        "unlabelled": list(origin.unlabelled),
        "inputs": list(origin.paths),
        "demo": planted and {"origin": planted.credit, "planted": list(planted.rows)},
    }


def decode_origin(stored: Stored) -> Origin:
    reading, demo = stored["reading"], stored.get("demo")
    recipe = FIRST_RELEASE if stored["image_model"] else None
    if given := stored.get("recipe"):
        recipe = Recipe(given["side"], given["layers"], given["cropped"])
    return Origin(
        file=stored["file"],
        hash=stored["hash"],
        reading=Reading(**{field: reading[key] for key, field in _READING_FIELDS.items() if key in reading}),
        fields=stored["fields"],
        label=stored["label"],
        image_model=stored["image_model"],
        unlabelled=stored["unlabelled"],
        paths=stored.get("inputs", []),
        planted=demo and Planted(credit=demo["origin"], rows=demo["planted"]),
        recipe=recipe,
    )


def encoding_keys(encoding: str) -> list[str]:
    return [f"{key} {encoding}".strip() for key in _ENCODING_KEYS]


def encode_encoding(encoding: Encoding) -> Stored:
    columns = [
        {
            "name": column.name,
            "role": column.role,
            "reason": column.reason,
            "unreadable": column.unreadable,
            "label_type": column.label_type,
            "is_time": column.is_time,
            "codes": list(column.codes),
            "copies_label": column.copies_label,
            "day_first": column.day_first,
        }
        for column in encoding.columns
    ]
    values = (
        columns,
        list(encoding.shown_columns),
        encoding.decimal,
        encoding.embedded,
        list(encoding.notes),
    )
    return dict(zip(encoding_keys(encoding.id), values, strict=True))


def decode_encoding(encoding: str, stored: Stored) -> Encoding:
    stored_columns, shown, decimal, embedded, notes = (stored[key] for key in encoding_keys(encoding))
    columns = [
        Column(
            name=column["name"],
            role=Role(column["role"]),
            reason=column["reason"],
            unreadable=column["unreadable"],
            label_type=column.get("label_type", "angle" if column.get("is_angle") else "number"),
            is_time=column.get("is_time", False),
            codes=tuple(column.get("codes", ())),
            copies_label=column.get("copies_label", False),
            day_first=column.get("day_first"),
        )
        for column in stored_columns
    ]
    return Encoding(
        id=encoding, columns=columns, shown_columns=shown, decimal=decimal, embedded=embedded, notes=notes
    )


def run_key(run: str) -> str:
    return f"run {run}"


def study_key(run: str, question: str) -> str:
    return f"study {run} {question}"


def encode_run(run: Run) -> Stored:
    checks = [
        {"name": c.name, "status": c.status, "message": c.message, "figures": c.figures} for c in run.checks
    ]
    stored = {
        "request": encode_inputs(run.inputs) | encode_settings(run.settings),
        "encoding": run.encoding,
        "rows": run.rows,
        "causes": run.causes,
        "answers": dict(run.answers),
        "ranking": {
            "method": run.settings.method,
            "count": run.count,
            "checks": checks,
            "notes": list(run.notes),
            "error_interval": run.error_interval,
            "learnt_rows": list(run.learnt_rows),
        },
    }
    return {run_key(run.id): stored}


def decode_run(run: str, stored: Stored) -> Run:
    found = stored["ranking"]
    return Run(
        id=run,
        inputs=decode_inputs(stored["request"]),
        settings=decode_settings(stored["request"]),
        encoding=stored.get("encoding", ""),
        rows=stored["rows"],
        count=found["count"],
        causes=stored.get("causes", 0),
        checks=[
            Check(name=c["name"], status=c["status"], message=c["message"], figures=c["figures"])
            for c in found["checks"]
        ],
        notes=found["notes"],
        error_interval=found["error_interval"],
        learnt_rows=found["learnt_rows"],
        answers=stored.get("answers", {}),
    )


def encode_cause(cause: Cause) -> Stored:
    """A line of a Parquet file, since a cause may have a million rows."""
    return {
        "id": cause.id,
        "kind": str(cause.kind),
        "message": cause.message,
        "rows": cause.rows,
        "repaired": cause.repaired,
        "strength": float(cause.strength),
        "is_question": bool(cause.is_question),
        "picture": json.dumps(cause.picture),
    }


def decode_cause(stored: Stored) -> Cause:
    return Cause(
        id=stored["id"],
        kind=CauseKind(stored["kind"]),
        message=stored["message"],
        rows=np.array(stored["rows"], dtype=int),
        repaired=None if stored["repaired"] is None else np.array(stored["repaired"], dtype=float),
        strength=stored["strength"],
        is_question=stored["is_question"],
        picture=json.loads(stored["picture"]),
    )


def encode_state(state: State) -> Stored:
    team = state.team
    return {
        "run": state.run,
        "gamma": state.gamma,
        "team": {"tolerance": team.tolerance, "overlap": team.overlap, "blind": team.blind},
        "spot_check": list(state.spot_check),
    }


def decode_state(stored: Stored) -> State:
    team = stored["team"]
    return State(
        run=stored["run"],
        gamma=stored["gamma"],
        team=Team(tolerance=team["tolerance"], overlap=team["overlap"], blind=team["blind"]),
        spot_check=stored["spot_check"],
    )


def encode_inputs(inputs: Inputs) -> dict[str, Any]:
    plan, reading, pictures = inputs.plan, inputs.reading, inputs.pictures
    return {
        "data": inputs.data,
        "features": inputs.features,
        "label": plan.label or None,
        "ignore": list(plan.ignore),
        "group": plan.group,
        "roles": dict(plan.roles),
        "decimal": plan.decimal,
        "predictions": plan.predictions,
        "encoding": reading.encoding,
        "separator": reading.separator,
        "header_row": reading.header_row,
        "sheet": reading.sheet,
        "images": pictures.place,
        "image_column": pictures.column,
        "image_model": pictures.model,
        "flips": pictures.flips,
    }


def decode_inputs(stored: Stored) -> Inputs:
    return Inputs(
        data=stored["data"],
        features=stored["features"],
        plan=Plan(
            label=stored["label"] or "",
            ignore=tuple(stored["ignore"]),
            group=stored["group"],
            roles=stored["roles"],
            decimal=stored["decimal"],
            predictions=stored["predictions"],
        ),
        reading=ReadOptions(
            encoding=stored["encoding"],
            separator=stored["separator"],
            header_row=stored["header_row"],
            sheet=stored["sheet"],
        ),
        pictures=PictureOptions(
            place=stored["images"],
            column=stored["image_column"],
            model=stored["image_model"],
            flips=stored["flips"],
        ),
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
