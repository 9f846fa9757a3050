import json

import numpy as np
import pandas as pd
import pytest
from helpers import album, encoded, linear, people, picture, rnf, save, zipped

from rnf_core import InputError, audit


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


def test_rows_beyond_the_reference_are_unlike_it_but_not_wrong(reference, batch):
    older = batch.assign(age=batch["age"] + 60, tenure=batch["tenure"] + 30, pulse=batch["pulse"] - 60)
    result = reference.check(older)
    assert result.passed and result.unlike.all() and "outside the reference" in result.warnings[-1]
    assert not reference.check(older.assign(age=older["age"] * 1000)).passed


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
    assert "Row 7: 999" in run(batch)[1] and run(batch, "--max-errors", 1)[0] == 0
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
