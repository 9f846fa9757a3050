import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import graded_reviews, linear, rnf, save, summary
from hypothesis import given, settings
from hypothesis import strategies as st

from rnf_core import Audit, InputError, audit
from rnf_core.demos.reviews import GRADES
from rnf_core.schema.label_types import Grade

SEVERITY = ["None", "Mild", "Moderate", "Severe"]
CLASSICAL = ("--text-model", "classical")


def patients(rows=300, words=SEVERITY):
    """Row 0 is the worst case, graded as the mildest."""
    rng = np.random.default_rng(0)
    signs = np.r_[2.5, rng.normal(size=rows - 1)]
    grades = np.digitize(signs + rng.normal(0, 0.25, rows), [-0.8, 0, 0.8])
    grades[0] = 0
    return pd.DataFrame(
        {"signs": signs.round(2), "age": rng.integers(20, 80, rows), "severity": np.array(words)[grades]}
    )


def saved(tmp_path, table=None, *options):
    content = (patients() if table is None else table).to_csv(index=False)
    return save(tmp_path / "in.csv", content, *options, label="severity", method="auto")


def read(content):
    return pd.read_csv(io.BytesIO(content), keep_default_na=False)


def test_grades_in_words_need_no_option_and_get_words_back():
    table = patients()
    result = audit(table[["signs", "age"]], table["severity"])
    top = result.to_frame().iloc[0]
    assert result.kind == "grade"
    assert (top["row"], top["label"], top["suggested"], top["likely_error"]) == (0, "None", "Severe", True)
    assert set(result.suggested) == set(SEVERITY)


def test_numbers_on_a_short_scale_are_grades_unless_asked_otherwise():
    table = patients(words=[1, 2, 3, 4])
    as_grade, as_number = (audit(table[["signs"]], table["severity"], kind=kind) for kind in (None, "number"))
    assert (as_grade.kind, as_number.kind) == ("grade", "number")
    assert set(as_grade.suggested) == {1, 2, 3, 4}
    assert as_grade.likely_error[table["severity"] == 4].sum() == 0  # the ceiling is no surprise


def test_a_count_is_no_grade():
    X, _ = linear(300)[:2]
    assert audit(X, np.random.default_rng(0).poisson(1.5, 300), method="regenn").kind == "number"


def test_unknown_words_are_classes_until_they_are_given_an_order(tmp_path):
    words = ["bronze", "silver", "gold", "platinum, plus"]
    patients(words=words).to_csv(path := tmp_path / "in.csv", index=False)
    assert summary(path, "--label", "severity")["kind"] == "class"
    code, _, message = rnf("audit", path, "--label", "severity", "--kind", "grade")
    assert code == 2
    assert "Give it, lowest first (--order)" in message
    assert "'gold'" in rnf("audit", path, "--label", "severity", "--order", "bronze,silver")[2]
    found = summary(path, "--label", "severity", "--order", 'Bronze, silver,gold,"platinum, plus"')
    assert (found["kind"], found["scored"]) == ("grade", 300)


def test_an_order_that_the_file_declares_is_used(tmp_path):
    words = ["bronze", "silver", "gold", "platinum"]
    table = patients(words=words).astype({"severity": pd.CategoricalDtype(words, ordered=True)})
    assert audit(table[["signs"]], table["severity"]).suggested[0] == "platinum"
    opened = save(tmp_path / "in.parquet", table.to_parquet(), label="severity", method="auto")
    opened.decide(0, "correct", "platinum")
    cleaned = pd.read_parquet(io.BytesIO(opened.export("cleaned")))["severity"]
    assert (cleaned[0], cleaned.dtype) == ("platinum", table["severity"].dtype)

    codes = patients(words=[0.0, 1.0, 2.0, 3.0]).rename(columns={"severity": "visits"})
    pyreadstat.write_sav(codes, tmp_path / "in.sav", variable_value_labels={"visits": dict(enumerate(words))})
    assert summary(tmp_path / "in.sav", "--label", "visits", "--method", "regenn")["kind"] == "grade"


def test_decisions_are_given_logged_and_imported_in_words(tmp_path):
    table = patients()
    table.loc[5, "severity"] = table["severity"][5].upper() + " "
    first = saved(tmp_path, table)
    first.decide([0, 1], "correct", ["severe", "none"])
    for wrong in ("awful", 2.5):
        with pytest.raises(InputError, match="not a grade"):
            first.decide(2, "correct", wrong)
    table.loc[[0, 1], "severity"] = "Severe", "None"
    assert read(first.export("cleaned")).equals(table)
    assert first.decisions()["value"].tolist() == ["Severe", "None"]
    assert first.cleaned()["severity"].tolist() == table["severity"].tolist()
    assert b"a grade from None to Severe" in first.export("report")

    second = save(tmp_path / "in.csv", (tmp_path / "in.csv").read_bytes(), label="severity", name="again")
    first.export_to(log := tmp_path / "log.csv", "decisions")
    assert second.import_decisions(log).added == 2
    assert read(second.export("cleaned")).equals(table)


def test_a_filled_in_ranked_table_is_imported_in_words(tmp_path):
    opened = saved(tmp_path)
    ranked = read(opened.export("ranked")).assign(decision="")
    ranked.loc[0, "decision"] = "severe"
    ranked.to_csv(path := tmp_path / "ranked.csv", index=False)
    result = opened.import_decisions(path)
    assert (result.added, len(result.unmatched)) == (1, 0)
    assert opened.cleaned()["severity"][0] == "Severe"


def test_a_later_version_keeps_the_order_although_a_grade_is_gone(tmp_path):
    first = saved(tmp_path)
    first.decide(0, "correct", "Severe")
    later = patients().query("severity != 'Mild'")
    assert first.next_version(later, name="later").cleaned()["severity"].iloc[0] == "Severe"


def test_the_gate_judges_texts_and_their_grades(tmp_path):
    table, right = graded_reviews(400, wrong=3)
    table[50:].to_csv(path := tmp_path / "in.csv", index=False)
    summary(path, "--label", "rating", "--save", "hotel", *CLASSICAL)
    assert Audit.open("hotel").check(table[3:50]).passed
    result = Audit.open("hotel").check(table[:50])
    assert not result.passed
    assert list(result.suggested[:3]) == list(right[:3])


def test_a_reversed_scale_is_named_and_the_filters_work_too():
    table, right = graded_reviews(wrong=12)
    result = audit(table[["review"]], table["rating"], text_model="classical")
    top = result.to_frame().head(12)
    assert set(top["row"]) == set(range(12))
    assert top["suggested"].tolist() == right[top["row"]].tolist()
    assert top["reason"].str.contains("read backwards").all()
    filtered = audit(patients()[["signs"]], patients()["severity"], method="rnf")
    assert 0 < filtered.gamma < 0.5
    assert set(filtered.suggested) <= set(SEVERITY)


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.integers(0, 4), st.sampled_from([str, str.upper, str.lower, " {} ".format])), min_size=1
    )
)
def test_a_grade_reads_the_same_however_it_is_typed(cells):
    scale = Grade(GRADES)
    values = scale.read(pd.Series([spell(GRADES[at]) for at, spell in cells]), None).values
    assert list(scale.spelt(values)) == [GRADES[at] for at, _ in cells]
