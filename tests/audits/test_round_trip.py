import datetime
import decimal
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import linear, people, rich_frame, rnf, save
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from rnf_core import Audit, InputError, NoiseFilter, audit
from rnf_core.detect.settings import Settings
from rnf_core.schema.survey import Plan
from rnf_core.store.frames import frame_bytes, read_frame


def saved_frame(frame, name="staff", **options):
    return audit(frame.drop(columns="age"), frame["age"], **{"method": "rnf"} | options).save(name)


def test_a_frame_comes_back_differing_only_where_decided():
    frame = rich_frame()
    saved = saved_frame(frame)
    pd.testing.assert_frame_equal(saved.cleaned(), frame)

    elsewhere = Audit.open("staff")
    elsewhere.decide([0, 1], "correct", [33, 44], reviewer="ann")
    elsewhere.decide(2, "remove")
    elsewhere.undo(elsewhere.decide([3], "remove"))
    expected = frame.drop(index=frame.index[2])
    expected.iloc[[0, 1], -1] = [33, 44]
    pd.testing.assert_frame_equal(saved.cleaned(), expected)
    assert saved.decisions()["action"].tolist() == ["correct", "correct", "remove", "remove", "undo"]
    assert pd.read_parquet(io.BytesIO(saved.export("cleaned")))["age"].equals(expected["age"])

    elsewhere.set_gamma(0.25)
    assert len(saved.cleaned(unreviewed="drop")) in range(60 - 15 - 1, 60 - 15 + 3)
    assert saved.cleaned(unreviewed="weight")["weight"].iloc[:2].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("kind", "value", "becomes"),
    [
        ("int8", 100, "int8"),
        ("int8", 300, "int64"),
        ("Int64", 4.5, "Float64"),
        ("uint8", -1, "int64"),
        ("float32", 4.1, "float32"),
        ("category", 4.5, "category"),
        ("str", 4.5, "str"),
        ("object", 7, "object"),
    ],
)
def test_a_labels_type_widens_only_for_a_correction_that_does_not_fit(kind, value, becomes):
    frame = people(50).astype({"age": kind})
    saved = saved_frame(frame[["tenure", "age"]])
    saved.decide([5], "correct", value, confirm=True)
    labels = saved.cleaned()["age"]
    assert (str(labels.dtype), float(str(labels.iloc[5]))) == (becomes, value)
    assert labels.drop(5).astype(float).equals(frame["age"].drop(5).astype(float))


COLUMNS = [
    pd.Series([1, None, 3], dtype="Int8"),
    pd.Series(["a", None, "=1"], dtype=object),
    pd.Series(["a", None, "b"], dtype="string"),
    pd.Series(["a", None, "b"], dtype="str"),
    pd.Series([True, "x", 2.5]),
    pd.Series([decimal.Decimal("1.10"), datetime.date(2020, 1, 2), b"\xff"]),
    pd.Series([[1, 2], {"a": (1,)}, pd.NA]),
    pd.Series(pd.Categorical([3, 1, None], [3, 2, 1], ordered=True)),
    pd.Series(pd.cut([1, 5, 9], 2)),
    pd.Series(pd.date_range("2020-03-28", periods=3, tz="Europe/Oslo")),
    pd.Series(pd.date_range("2020-01-01", periods=3, unit="s")),
    pd.Series(pd.period_range("2020-01", periods=3, freq="M")),
    pd.Series(pd.to_timedelta([1, None, 3], unit="h")),
    pd.Series([1.5, np.nan, np.inf], dtype="float32"),
    pd.Series([1, None, 2**60], dtype="int64[pyarrow]"),
    pd.Series([1j, 2, 3]),
    pd.Series([0, 0, 1], dtype="Sparse[int]"),
]
INDEXES = [
    pd.RangeIndex(10, 4, -2, name="n"),
    pd.Index(["x", "x", "y"]),
    pd.Index([1, "a", None], name=0),
    pd.date_range("2020-01-01", periods=3, name="day"),
    pd.CategoricalIndex(["b", "a", "b"]),
    pd.MultiIndex.from_arrays([["a", "a", "b"], [1, 2, 1]], names=["who", None]),
]


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "a ", 0, 1.5]), st.sampled_from(COLUMNS)), min_size=1, max_size=6
    ),
    st.sampled_from(INDEXES),
)
def test_any_frame_is_stored_as_it_is(columns, index):
    frame = pd.concat([values for _, values in columns], axis=1).set_axis(index)
    frame.columns = [name for name, _ in columns]
    pd.testing.assert_frame_equal(read_frame(frame_bytes(frame)), frame, check_index_type=True)


def test_a_value_that_cannot_be_stored_is_named_and_nothing_is_saved(workspace):
    with pytest.raises(InputError, match="'thing' holds object values"):
        saved_frame(people(60).assign(thing=object()))
    assert not workspace.names()


def test_arrays_a_wide_matrix_and_an_own_model_are_saved(tmp_path):
    features, labels = linear(60)
    wide = np.repeat(features, 90, axis=1)
    saved = audit(wide, labels, method="rnf", model=Ridge()).save("wide")
    assert np.array_equal(saved.cleaned(), np.column_stack([wide, labels]))
    assert "your own model" in saved.ranking.notes[-1]
    assert rnf("export", "wide", "--what", "cleaned", "--out", tmp_path / "out.csv")[0] == 0
    assert pd.read_csv(tmp_path / "out.csv")["label"].to_numpy() == pytest.approx(labels)
    with pytest.raises(InputError, match="exists already"):
        audit(features, labels, method="rnf").save("wide")


def test_a_files_audit_is_read_as_a_typed_frame_and_refuses_bad_decisions(tmp_path):
    saved = save(tmp_path / "in.csv", people().to_csv(index=False, sep=";", decimal=","))
    pd.testing.assert_frame_equal(saved.cleaned(), people().astype({"pulse": int}))
    for arguments, message in [
        (([200], "keep"), "no row 200"),
        (([1, -1], "keep"), "no row -1"),
        (("0001", "keep"), "no row '0001'"),
        (([1], "delete"), "not a decision"),
        (([1], "correct"), "needs a number"),
        (([1], "correct", "5O"), "is not a number"),
        (([1], "correct", 1720), "far outside the usual range.*confirm=True"),
        (([1], "keep", 5), "Only a correction"),
        (([1, 2], "correct", [5]), "1 values for 2 rows"),
        (([1, 1], "correct", [5, 6]), "listed twice"),
    ]:
        with pytest.raises(InputError, match=message):
            saved.decide(*arguments)
    assert saved.decisions().empty
    saved.decide([1], "keep", note=None)
    assert len(saved.decisions()) == 1


def test_other_settings_and_roles_keep_the_decisions_and_gamma(tmp_path):
    saved = save(tmp_path / "in.csv")
    saved.decide([0], "remove")
    saved.set_gamma(0.1)
    saved.rescore(Settings("cdf", options={"parts": 4}), Plan("age", ignore=("pulse",)), learn=False)
    fresh = save(tmp_path / "in.csv", None, "--ignore", "pulse", "--parts", 4, name="fresh", method="cdf")
    again = Audit.open("people")
    assert np.array_equal(again.ranking.column("score"), fresh.ranking.column("score"))
    assert (again.ranking.count, len(again.decisions()), again.run.settings.options) == (20, 1, {"parts": 4})
    assert Audit.from_bundle(io.BytesIO(again.export("audit"))).run.inputs.plan.ignore == ("pulse",)


def test_a_result_shows_itself_with_users_text_as_text():
    frame = rich_frame().rename(index=lambda key: f"<b>{key}")
    result = audit(frame.drop(columns="age"), frame["age"])
    html = result._repr_html_()
    assert f"&lt;b&gt;{rich_frame().index[result.to_frame()['row'].iloc[0]]}" in html
    assert "<b>staff" not in html
    assert (html.count("<polyline"), html.count("<tr>"), "<script" in html) == (3, 11, False)
    assert f"γ = {result.gamma:.1%}" in html


def test_a_fitted_filter_still_pickles():
    fitted = NoiseFilter("rnf").fit(*linear(60))
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).result_.scores, fitted.result_.scores)


def test_options_that_cannot_be_right_are_refused_and_unused_ones_named():
    features, labels = linear(60)
    for threshold in (-1, np.nan, "high"):
        with pytest.raises(InputError, match="threshold must be a number"):
            audit(features, labels, method="regenn", threshold=threshold)
    with pytest.warns(UserWarning, match="auto takes no neighbours"):
        assert "chose" not in " ".join(audit(features, labels, grid={"neighbours": [3, 5]}).warnings)
    with pytest.warns(UserWarning, match="paired by position"):
        audit(pd.DataFrame(features), pd.Series(labels)[::-1], method="rnf")
