import json
from dataclasses import asdict, fields

import numpy as np
import pytest

from rnf_core.base.checks import Check
from rnf_core.detect.causes.cause import Cause, CauseKind
from rnf_core.detect.settings import Settings
from rnf_core.explain.ranking import Whole
from rnf_core.features.inputs import Inputs, PictureOptions
from rnf_core.features.pictures.presets import Recipe
from rnf_core.io.table import Reading, ReadOptions
from rnf_core.review.agreement import Team
from rnf_core.schema.roles import Column, Role
from rnf_core.schema.survey import Plan
from rnf_core.store import codec
from rnf_core.store.manifest import Encoding, Origin, Planted, Run, State


def filled(kind, /, **given):
    """Every field is set, so one that the codec forgets comes back different."""
    return kind(**{field.name: f"some {field.name}" for field in fields(kind)} | given)


def as_json(value):
    return json.loads(json.dumps(value))


def test_no_field_is_lost():
    filled_recipe = Recipe(*Recipe._fields)
    origin = filled(
        Origin,
        reading=filled(Reading),
        fields=[1],
        unlabelled=["a"],
        paths=["b"],
        planted=None,
        recipe=filled_recipe,
    )
    assert codec.decode_origin(as_json(codec.encode_origin(origin))) == origin

    column = filled(Column, role=Role.ANGLE, codes=(99.0,), grades=("low", "high"))
    encoding = filled(Encoding, columns=[column], shown_columns=["a"], notes=["b"])
    assert codec.decode_encoding(encoding.id, as_json(codec.encode_encoding(encoding))) == encoding

    plan = filled(Plan, ignore=("a",), order=("low", "high"), roles={"b": "text"})
    reading = ReadOptions("utf-8", ";", 2, "sheet", ("ann", "bob"), "table", "query")
    inputs = filled(Inputs, plan=plan, reading=reading, pictures=filled(PictureOptions))
    assert codec.decode_inputs(as_json(codec.encode_inputs(inputs))) == inputs

    facts = {"inputs": inputs, "settings": Settings("rnf", 4, {"parts": 3}, {"rounds": [1, 2]})}
    facts["whole"] = filled(Whole)
    run = filled(Run, **facts, checks=[filled(Check)], notes=["a"], learnt_rows=[1], answers={"site": True})
    assert codec.decode_run(run.id, *as_json(codec.encode_run(run)).values()) == run

    state = filled(State, team=Team(0.5, 0.2, True), spot_check=[1])
    assert codec.decode_state(as_json(codec.encode(state))) == state

    arrays = {"rows": np.array([3]), "repaired": np.array([2.5])}
    cause = filled(Cause, **arrays, kind=CauseKind.UNIT, strength=7.0, is_question=True)
    assert vars(codec.decode_cause(codec.encode_cause(cause))) == vars(cause)


def test_format_1_settings_that_are_now_refused_still_open():
    stored = {"method": "regenn", "seed": 0, "parts": 5, "neighbours": 4, "threshold": -1, "grid": None}
    assert asdict(codec.decode_settings(stored)) == asdict(Settings("regenn", 0, {"neighbours": 4}))


# What saved audits hold. A key may join these, but none may go or change.
STORED_KEYS = {
    Origin: "file hash reading fields label image_model recipe unlabelled inputs demo",
    Reading: "format encoding separator header_row sheet sheets notes multiplies paths root totals "
    "uncalculated parts matrix",
    Planted: "origin planted",
    Encoding: "columns telling decimal embedded notes",
    Column: "name role reason unreadable label_type is_time codes copies_label day_first",
    Run: "encoding rows causes answers count checks notes error_interval learnt_rows",
    Check: "name status message figures",
    Cause: "id kind message rows repaired strength is_question picture",
    State: "run gamma team spot_check",
    Team: "tolerance overlap blind",
    Inputs: "data features",
    Plan: "label ignore group roles decimal predictions",
    ReadOptions: "encoding separator header_row sheet",
    PictureOptions: "images image_column image_model flips",
}


@pytest.mark.parametrize("kind", STORED_KEYS)
def test_renaming_a_field_does_not_rename_its_stored_key(kind):
    assert set(STORED_KEYS[kind].split()) <= set(codec.stored_keys(kind).values())


def test_a_recipe_is_stored_by_its_names():
    origin = Origin("a.zip", "hash", Reading("names"), [0], "age", "model", recipe=Recipe(160, 10))
    assert codec.encode_origin(origin)["recipe"] == {"side": 160, "layers": 10, "cropped": False}


def test_a_key_that_an_older_audit_lacks_takes_its_default():
    column = {"name": "heading", "role": "label", "reason": "", "unreadable": 0, "is_angle": True}
    stored = {"columns": [column], "telling": [], "decimal": ".", "embedded": 0, "notes": []}
    assert codec.decode_encoding("", stored).columns == [
        Column("heading", Role.LABEL, "", label_type="angle")
    ]
