import numpy as np
import pandas as pd
import plotly.express as px
import pytest

from rnf_core.base.errors import InputError
from rnf_core.features.dataset import build_dataset
from rnf_core.io.table import Reading, Table
from rnf_core.schema.survey import Plan

N = np.arange(240)
RANDOM = np.random.default_rng(0)
EIGHT, FORTY = RANDOM.integers(1, 9, 240), RANDOM.integers(1, 41, 240)
LETTERS = np.array(list(" ABCDEFGH"))[EIGHT]
NOISE = RANDOM.normal(size=240)
DATES = pd.date_range("2020-01-01", periods=240).astype("str")


def dataset(columns, **plan):
    cells = pd.DataFrame(columns | {"x": NOISE, "y": N % 7})
    return build_dataset(Table(cells, Reading("frame")), Plan("y", **plan))


@pytest.mark.parametrize(
    ("name", "cells", "used_as"),
    [
        *[(name, EIGHT, "source") for name in ("site", "SITEID", "Lab No.", "rater_id", "studyCentre")],
        *[(name, LETTERS, "source") for name in ("annotator", "Measured by", "weighing_station", "Gerät")],
        ("who", [f"rater_{n}" for n in EIGHT], "source"),
        *[
            (name, LETTERS, "category")
            for name in ("town", "colour", "tumour_site", "device_type", "website")
        ],
        *[(name, EIGHT, "number") for name in ("n_sites", "distance_to_clinic", "rater2", "site_area")],
        ("hospital", RANDOM.poisson(0.3, 240), "number"),
        ("hospital", ["yes", "no"] * 120, "category"),
        ("sensor", NOISE, "number"),
        ("sensor", RANDOM.integers(0, 900, 240), "number"),
        *[(name, FORTY, "subject") for name in ("patient", "USUBJID", "Participant ID", "mouse")],
        *[(name, FORTY, "number") for name in ("patient_age", "patients", "number_of_patient")],
        ("patient_id", N * 3, "ignored"),
        *[(name, FORTY, "time") for name in ("day", "Week", "visit_no", "study_day")],
        ("year", FORTY + 1980, "time"),
        ("day", N, "time"),
        ("Time (s)", N * 0.5, "time"),
        ("quarter", [f"Q{n // 6 % 4 + 1} {2000 + n // 24}" for n in N], "time"),
        ("taken", DATES, "time"),
        ("date_of_birth", DATES, "date"),
        *[(name, FORTY, "number") for name in ("time", "reaction_time", "model_year", "day_of_week", "days")],
    ],
)
def test_proposals(name, cells, used_as):
    assert dataset({name: cells}).columns[0].used_as == used_as


def test_a_panel_is_found_by_its_contents_in_any_order():
    cells = px.data.gapminder().rename(columns={"country": "a", "year": "t"}).sample(frac=1, random_state=0)
    read = build_dataset(Table(cells.reset_index(drop=True), Reading("frame")), Plan("lifeExp"))
    assert (read.subject_name, read.time_name, read.sources) == ("a", "t", {})


def test_an_ordinary_category_beside_a_date_is_no_subject():
    assert dataset({"region": FORTY.astype(str).astype(object) + "x", "date": DATES}).subjects is None


def test_items_that_several_raters_score_are_subjects():
    read = dataset({"essay": N // 4, "rater": N % 8, "device": LETTERS})
    assert (read.subject_name, list(read.sources)) == ("essay", ["rater", "device"])


def test_codes_lead_back_to_the_files_spelling():
    read = dataset({"site": ["North", "north ", "South", ""] * 60})
    assert read.sources["site"][:4].tolist() == [0, 0, 1, -1]
    assert read.level_names("site") == ["North", "South"]


def test_finer_units_refine_the_time():
    read = dataset({"year": 2000 + N // 12, "month": N % 12 + 1})
    np.testing.assert_allclose(read.time, 2000 + N / 12)


def test_the_roles_change_no_feature():
    columns = {"site": EIGHT, "lab": LETTERS, "patient": FORTY, "day": N // 2}
    plain = dataset(columns, roles=dict.fromkeys(columns, "number") | {"lab": "category"})
    assert (plain.sources, plain.subjects, plain.time) == ({}, None, None)
    np.testing.assert_array_equal(dataset(columns).features.values, plain.features.values)


def test_the_user_names_them():
    columns = {"a": LETTERS, "b": FORTY, "c": NOISE, "patient": FORTY, "date": DATES}
    read = dataset(columns, roles={"a": "source", "b": "subject", "c": "time"})
    assert [column.used_as for column in read.columns[:5]] == ["source", "subject", "time", "number", "date"]
    assert dataset(columns, ignore=["date"]).time is None


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"a": "time"}, "no dates or numbers"),
        ({"a": "subject", "x": "subject"}, "Only one column"),
        ({"y": "source"}, "both the label and the source"),
        ({"a": "sauce"}, "source, subject"),
    ],
)
def test_impossible_roles_are_refused(roles, message):
    with pytest.raises(InputError, match=message):
        dataset({"a": LETTERS}, roles=roles)


def test_a_subject_given_as_the_group_gets_a_note():
    read = dataset({"patient_id": FORTY}, group="patient_id")
    assert read.subjects is None
    assert "the role subject" in read.notes[0]
    assert not dataset({"team": FORTY}, group="team").notes
