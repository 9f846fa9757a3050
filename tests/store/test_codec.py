import json
from dataclasses import asdict, fields

import numpy as np

from rnf_core.base.checks import Check
from rnf_core.detect.causes.cause import Cause, CauseKind
from rnf_core.detect.settings import Settings
from rnf_core.features.inputs import Inputs, PictureOptions
from rnf_core.features.pictures.presets import Recipe
from rnf_core.io.table import Reading, ReadOptions
from rnf_core.review.agreement import Team
from rnf_core.schema.roles import Column, Role
from rnf_core.schema.survey import Plan
from rnf_core.store import codec
from rnf_core.store.manifest import Encoding, Origin, Run, State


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

    column = filled(Column, role=Role.ANGLE, codes=(99.0,))
    encoding = filled(Encoding, columns=[column], shown_columns=["a"], notes=["b"])
    assert codec.decode_encoding(encoding.id, as_json(codec.encode_encoding(encoding))) == encoding

    plan = filled(Plan, ignore=("a",), roles={"b": "text"})
    reading = ReadOptions("utf-8", ";", 2, "sheet")
    inputs = filled(Inputs, plan=plan, reading=reading, pictures=filled(PictureOptions))
    assert codec.decode_inputs(as_json(codec.encode_inputs(inputs))) == inputs

    facts = {"inputs": inputs, "settings": Settings("rnf", 4, {"parts": 3}, {"rounds": [1, 2]})}
    run = filled(Run, **facts, checks=[filled(Check)], notes=["a"], learnt_rows=[1], answers={"site": True})
    assert codec.decode_run(run.id, *as_json(codec.encode_run(run)).values()) == run

    state = filled(State, team=Team(0.5, 0.2, True), spot_check=[1])
    assert codec.decode_state(as_json(codec.encode_state(state))) == state

    arrays = {"rows": np.array([3]), "repaired": np.array([2.5])}
    cause = filled(Cause, **arrays, kind=CauseKind.UNIT, strength=7.0, is_question=True)
    assert vars(codec.decode_cause(codec.encode_cause(cause))) == vars(cause)


def test_format_1_settings_that_are_now_refused_still_open():
    stored = {"method": "regenn", "seed": 0, "parts": 5, "neighbours": 4, "threshold": -1, "grid": None}
    assert asdict(codec.decode_settings(stored)) == asdict(Settings("regenn", 0, {"neighbours": 4}))
