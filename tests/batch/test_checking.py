import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import album, encoded, linear, people, picture, rnf, save, zipped
from scipy.special import logit

from rnf_core import InputError, audit
from rnf_core.batch.chance import beyond_chance


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    table = people(300, wrong=10)
    saved = audit(table.drop(columns="age"), table["age"]).save(
        "ages", workspace=tmp_path_factory.mktemp("w")
    )
    saved.decide(range(5), "correct", table["age"][:5] - 30)
    saved.decide([5, 6], "remove")
    return saved


@pytest.fixture
def batch():
    return people(30, wrong=0, seed=1)


def test_a_clean_batch_passes_under_its_own_index(reference, batch):
    batch.index += 100
    result = reference.check(batch.drop(columns="age"), batch["age"])
    assert result.passed and result.off is None and not result.likely_error.any()
    assert sorted(result.to_frame().index) == list(batch.index)


def test_a_row_is_judged_the_same_alone_and_in_any_company(reference, batch):
    batch.loc[3, "age"] *= 10
    alone, together = reference.check(batch.iloc[[3]]), reference.check(batch)
    assert not alone.passed and np.flatnonzero(together.likely_error).tolist() == [3]
    assert "ten times" in alone.to_frame()["reason"].iloc[0]
    assert together.off is None and reference.check(batch, max_errors=1).passed
    spoilt = reference.check(batch.assign(age=batch["age"].where(batch.index < 5, 7)))
    assert spoilt.scores[:5] == pytest.approx(together.scores[:5], rel=1e-3)
    assert alone.scores[0] == pytest.approx(together.scores[3], rel=1e-3)


@pytest.mark.parametrize(
    ("spoil", "off", "words"),
    [
        (lambda age: age / 1000, "unit", "1000 times too small"),
        (lambda age: age * 2, "unit", "2 times too large"),
        (lambda age: age * 1.8 + 32, "unit", "another scale"),
        (lambda age: age + 6, "shifted", "too high"),
        (lambda age: np.random.default_rng(0).permutation(age), "shuffled", "shuffled"),
        (lambda age: np.roll(age, 1), "shuffled", "1 row too low"),
        (lambda age: age * 0 + 40, "stuck", "Every label is 40"),
    ],
)
def test_a_batch_that_is_off_as_a_whole_fails_however_many_errors_are_allowed(
    reference, batch, spoil, off, words
):
    result = reference.check(batch, spoil(batch["age"]), max_errors=30)
    assert not result.passed and result.off == off and words in result.message
    assert result.causes[0]["rows"] == 30


def aged(batch, rows):
    """These rows are 60 years older, in every column."""
    years = 60 * (batch.index < rows)
    return batch.assign(
        age=batch["age"] + years, tenure=batch["tenure"] + years / 2, pulse=batch["pulse"] - years
    )


def test_a_few_rows_beyond_the_reference_are_unlike_it_but_not_wrong(reference, batch):
    older = aged(batch, 5)
    result = reference.check(older)
    assert result.passed and result.unlike[:5].all() and "outside the reference" in result.warnings[-1]
    assert not reference.check(older.assign(age=older["age"].mask(older.index == 0, 90_000))).passed


@pytest.mark.parametrize(("unlike", "rows"), [(30, 30), (12, 30), (1, 1)])
def test_a_batch_that_cannot_be_judged_never_passes(reference, batch, unlike, rows):
    result = reference.check(aged(batch, unlike)[:rows], max_errors=30)
    assert not result.passed and not result.likely_error.any() and not result.summary()["judged"]
    assert "cannot be judged" in result.message and "outside the reference" in result.message


def test_a_new_category_does_not_excuse_a_whole_batch(reference, batch):
    moved = batch.assign(town="Quito")
    assert reference.check(moved).passed
    assert "cannot be judged" in reference.check(moved.assign(age=moved["age"] + 12)).message


@pytest.mark.parametrize("label", ["target", "whole_weight"])
@pytest.mark.parametrize(("in_reference", "in_batch"), [(1, 1000), (1000, 1)])
def test_abalone_weighed_in_another_unit_fail(real_data, label, in_reference, in_batch):
    table = pd.read_csv(real_data / "tables" / "abalone.csv.gz").sample(240, random_state=0)
    old, same, new = (
        part.assign(**part.filter(like="weight") * unit)
        for part, unit in ((table[:200], in_reference), (table[200:], in_reference), (table[200:], in_batch))
    )
    saved = audit(old.drop(columns=label), old[label], method="regenn").save("abalone")
    assert saved.check(same).passed and not saved.check(new).passed


@pytest.mark.parametrize("cell", ["oops", None])
def test_unusable_labels_are_errors(reference, batch, cell):
    def spoilt(rows, **options):
        return reference.check(
            batch.assign(age=batch["age"].astype("str").mask(batch.index < rows, cell)), **options
        )

    assert not spoilt(2).passed and spoilt(2, max_errors=2).passed
    result = spoilt(29, max_errors=30)
    assert not result.passed and "29 rows have no label that can be checked" in result.message
    assert json.loads(json.dumps(result.summary(), allow_nan=False))["errors"] == 29


def test_as_many_blanks_as_the_reference_has_are_no_errors(batch):
    table = people(150, wrong=0)
    saved = audit(table.drop(columns="age"), table["age"].mask(table.index % 5 == 0), method="regenn").save(
        "gaps"
    )
    assert saved.check(batch.assign(age=batch["age"].mask(batch.index < 8))).passed
    assert not saved.check(batch.assign(age=batch["age"].mask(batch.index < 16))).passed


def test_a_label_must_be_odder_to_fail_a_larger_batch(reference):
    large = people(2_000, wrong=0, seed=2)
    large["age"] = large["age"].astype(float)
    right = large.loc[0, "age"]
    for mistake in range(4, 30):
        large.loc[0, "age"] = right + mistake
        if not reference.check(large[:1]).passed:
            break
    result = reference.check(large)
    assert result.passed and result.likely_error[0] and "by chance among so many" in result.message
    assert not reference.check(large.assign(age=large["age"].mask(large.index == 0, 10 * right))).passed
    assert not reference.check(large.assign(age=large["age"] + 2 * mistake * (large.index < 60))).passed


@pytest.mark.parametrize("rows", [1, 50, 3_000])
def test_labels_as_odd_as_the_gate_assumes_fail_few_batches_of_any_size(rows):
    log_odds = logit(0.4) + 2.5 * np.log(0.002 / np.random.default_rng(0).random((1_000, rows)))
    assert np.mean([beyond_chance(each, 4_000) > 0 for each in log_odds]) < 0.04


@pytest.mark.filterwarnings("ignore:The features")
def test_clean_batches_of_long_tailed_wages_pass(real_data):
    table = pd.read_csv(real_data / "tables" / "cps1988_wages.csv.gz").sample(frac=1, random_state=4)
    saved = audit(table.drop(columns="target")[:400], table["target"][:400]).save("wages")
    assert (
        sum(not saved.check(table[start : start + 1_000]).passed for start in range(400, 10_400, 1_000)) <= 1
    )


def test_a_shift_of_labels_far_from_zero_is_not_called_a_unit():
    features, labels = linear(600, scatter=4)
    saved = audit(features[:200], labels[:200] + 400, method="regenn").save("plant")
    shifted = [saved.check(features[at : at + 25], labels[at : at + 25] + 411) for at in range(200, 600, 25)]
    assert {result.off for result in shifted} == {"shifted"}


def test_a_verdict_says_what_it_is_about_and_what_it_covers(reference, batch, tmp_path):
    batch.to_excel(tmp_path / "new.xlsx", sheet_name="May", index=False, engine="xlsxwriter")
    result = reference.check(tmp_path / "new.xlsx")
    assert (
        "The column 'age' of new.xlsx, sheet 'May', was checked against the audit 'ages'." in result.message
    )
    assert [result.summary()[key] for key in ("column", "reference", "sheet")] == ["age", "ages", "May"]
    size = float(re.search(r"Mistakes of ([\d.]+),", result.message)[1])
    caught = [
        not reference.check(batch.assign(age=batch["age"] + size * (-1) ** row * (batch.index == row))).passed
        for row in range(20)
    ]
    assert np.mean(caught) >= 0.7


@pytest.mark.parametrize("weight", [1.0, 1.5])
def test_a_batch_is_read_by_its_own_decimal_mark(tmp_path, weight):
    """With whole weights, nothing in the batch says what the comma of 1,446 is."""
    rng = np.random.default_rng(0)
    size = rng.integers(10, 90, 180)
    prices = pd.DataFrame(
        {"size": size * weight, "price": (1 + size / 100 + rng.normal(0, 0.02, 180)).round(3)}
    )
    save(tmp_path / "old.csv", prices[:150].to_csv(index=False), label="price", name="fuel")
    new = prices[150:].assign(
        size=prices["size"].map("{:g}".format), price=prices["price"].map("{:.3f}".format)
    )
    (tmp_path / "new.csv").write_text(new.to_csv(index=False, sep=";").replace(".", ","))
    assert [rnf("check", "fuel", tmp_path / "new.csv", *mark)[0] for mark in ([], ["--decimal", ","])] == [
        0,
        0,
    ]
    assert "1000 times too large" in rnf("check", "fuel", tmp_path / "new.csv", "--decimal", ".")[1]


def test_a_copy_of_the_label_vouches_for_no_batch(tmp_path, batch):
    table = people(150, wrong=0)
    saved = save(tmp_path / "in.csv", table.assign(months=table["age"] * 12).to_csv(index=False))
    assert saved.check(batch).passed
    batch.loc[3, "age"] += 40
    assert not saved.check(batch.assign(months=batch["age"] * 12)).passed


def test_the_reference_is_the_reviewed_data():
    features, labels = linear(150)
    high = np.flatnonzero(features[:, 0] > 0)
    saved = audit(features, np.where(features[:, 0] > 0, labels + 40, labels), method="rnf").save("steps")
    new_features, new_labels = linear(30, seed=1)
    assert not saved.check(new_features, new_labels).passed
    saved.decide(high, "correct", labels[high])
    assert saved.check(new_features, new_labels).passed


def test_the_command_exits_by_its_verdict(reference, batch, tmp_path):
    def run(table, *options):
        table.to_csv(tmp_path / "batch.csv", index=False, sep=";", decimal=",")
        return rnf("check", "ages", tmp_path / "batch.csv", "--workspace", reference.workspace.root, *options)

    assert run(batch)[0] == run(batch.iloc[:1])[0] == 0
    batch.loc[7, "age"] = 999
    code, out, _ = run(batch, "--json", "--out", tmp_path / "out.csv")
    assert code == 1 and [each["row"] for each in json.loads(out)["suspects"]] == [7]
    assert pd.read_csv(tmp_path / "out.csv")["row"][0] == 7
    assert "id 0007: 999" in run(batch)[1] and run(batch, "--max-errors", 1)[0] == 0
    code, _, err = run(batch.drop(columns="pulse"))
    assert code == 2 and "'pulse'" in err
    assert run(batch.assign(age="none"))[0] == run(batch, "--max-errors", -1)[0] == 2
    assert run(batch, "--out", tmp_path / "batch.csv")[0] == 2


def test_a_wide_matrix_is_checked():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(130, 2))
    matrix, labels = hidden @ rng.normal(size=(2, 300)), 50 + 8 * hidden[:, 0] + rng.normal(size=130)
    saved = audit(matrix[:100], labels[:100], method="rnf").save("wide")
    assert saved.check(matrix[100:], labels[100:]).passed
    assert saved.check(matrix[100:], labels[100:] * 10).off == "unit"
    with pytest.raises(InputError, match="300 numbers"):
        saved.check(matrix[100:, :280], labels[100:])


def test_pictures_are_checked(tmp_path):
    saved = save(tmp_path / "old.zip", zipped(album(24)), "--image-model", "classical")
    new = {f"n{n}.jpg": encoded(picture(100 + n)) for n in range(2)}
    (tmp_path / "new.zip").write_bytes(zipped(new | {"labels.csv": "file,age\nn0.jpg,30\nn1.jpg,31000\n"}))
    assert saved.check(tmp_path / "new.zip").likely_error.tolist() == [False, True]
