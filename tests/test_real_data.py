import pandas as pd
import pytest
from helpers import summary

from rnf_core import audit


def test_every_table_is_audited(real_data, tmp_path):
    paths = sorted((real_data / "tables").iterdir())
    assert len(paths) == 15
    for path in paths:
        result = summary(path, "--label", "target", "--out", tmp_path / "out.parquet")
        assert (
            result["rows"]
            == result["scored"]
            == len(pd.read_csv(path))
            == len(pd.read_parquet(tmp_path / "out.parquet"))
        )
        assert result["gamma"] < 0.15, path.name


def test_every_wild_file_is_read_as_its_author_meant(real_data):
    expected = pd.read_csv(real_data / "wild" / "expected.csv")
    assert len(expected) == 20
    for file in expected.itertuples():
        label = (
            file.label_position
            if file.label_column.startswith(("(no header", "ISE ("))
            else file.label_column
        )
        encoding = [
            f"--encoding={name}" for key, name in (("gbk", "gbk"), ("sjis", "shift_jis")) if key in file.file
        ]
        result = summary(real_data / "wild" / file.file, "--label", label, *encoding)
        assert (result["rows"], result["scored"]) == (file.rows, file.rows_with_label), file.file
        assert result["label_mean"] == pytest.approx(file.label_mean, rel=1e-6), file.file


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("name", "words", "share"),
    [
        ("davis_weight", "swapped with the column 'height'", 1),
        ("reported_heights", "(?:centimetres|feet).* instead of inches", 0.7),
        ("pima_bmi", "0 looks like a placeholder", 1),
        ("air_quality_co_sentinel", "-200 looks like a placeholder", 1),
    ],
)
def test_real_slips_are_named(real_data, name, words, share):
    table = pd.read_csv(real_data / "real_errors" / f"{name}.csv").drop(
        columns="true_target", errors="ignore"
    )
    wrong, labels = table.pop("is_error") == 1, table.pop("target")
    named = audit(table, labels).to_frame()["reason"].str.contains(words).sort_index()
    assert named[wrong].mean() >= share
    assert not named[~wrong].any()


def test_price_slips_are_found_among_cheap_and_dear_stones(real_data):
    stones = (
        pd.read_csv(real_data / "tables" / "diamonds.csv.gz")
        .sample(3_000, random_state=7)
        .reset_index(drop=True)
    )
    truth = stones.pop("target")
    prices = truth * ([0.1, 0.5, 2, 10] * 37 + [0.5, 2] + [1] * 2_850)
    result = audit(stones, prices)
    found = pd.Series(result.likely_error[:150]).groupby(truth[:150] > truth.median()).mean()
    assert found.min() > 0.9
    assert (result.to_frame()["row"][:150] < 150).mean() >= 0.95
    assert result.low.min() > 0
