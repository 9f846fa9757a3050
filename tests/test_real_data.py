import numpy as np
import pandas as pd
import pytest
from helpers import dataset_of, patch, summary
from sklearn.metrics import average_precision_score

from rnf_core import audit
from rnf_core.bench import corrected
from rnf_core.detect.settings import Settings
from rnf_core.detect.subjects.consensus import consensus
from rnf_core.pipeline import rank


def test_every_table_is_audited(real_data, tmp_path):
    paths = sorted((real_data / "tables").iterdir())
    assert len(paths) == 15
    for whole in paths:
        # One keeps enough for the boosted trees to join. The browser tests audit the largest table whole.
        most = 10_000 if whole.name.startswith("california") else 500
        table, path = pd.read_csv(whole), tmp_path / whole.name
        table.iloc[:: -(-len(table) // most)].to_csv(path, index=False)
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
        result = summary(real_data / "wild" / file.file, "--label", label, "--method", "rnf")
        assert (result["rows"], result["scored"]) == (file.rows, file.rows_with_label), file.file
        assert result["label_mean"] == pytest.approx(file.label_mean, rel=1e-6), file.file


DETECTOR_CASES = (
    *("survey_feature_codes.csv", "lab_censored_feature.csv", "survey_codes.csv"),
    *("ids.jsonl", "icu_weight.csv", "wind.csv", "visits.csv"),
)
READING_CASES = (
    *("volume_km.csv", "subtotals.csv", "race_text.csv", "survey.sav", "survey.dta", "nested.jsonl"),
    *("heic_mixed.zip", "hf_splits.zip", "age_sex_folders.zip", "studio_number.zip", "studio_hash.zip"),
)


@pytest.mark.parametrize("name", [*DETECTOR_CASES, *READING_CASES])
def test_every_reported_file_gives_its_labels(real_data, tmp_path, name):
    expected = pd.read_csv(real_data / "reported" / "expected.csv", index_col="file", dtype={"lead": "str"})
    assert set(expected["scored"].dropna().index) == {*DETECTOR_CASES, *READING_CASES}
    case = expected.fillna({"options": "", "lead": ""}).loc[name]
    lead = {int(row) for row in case["lead"].split()} if name in READING_CASES else set()
    options = [
        *case["options"].split(),
        "--method",
        "auto" if lead else "regenn",
        "--out",
        tmp_path / "out.csv",
    ]
    result = summary(real_data / "reported" / name, "--label", case["label"], *options)
    assert (result["scored"], result["label_mean"]) == (case["scored"], pytest.approx(case["mean"], abs=1e-4))
    assert lead <= set(pd.read_csv(tmp_path / "out.csv")["row"][: len(lead) + 1])


@pytest.mark.parametrize(
    ("name", "label", "value", "written"),
    [
        ("volume_km.csv", "volume", 884_540, "884.54K"),
        ("race_text.csv", "finish", 14_523, "4:02:03"),
        ("subtotals.csv", "revenue", 1234.56, "1234.56"),
        ("nested.jsonl", "ground_truth.value", 12.5, "12.5}}"),
    ],
)
def test_a_correction_to_a_reported_file_changes_one_line_in_its_style(
    real_data, name, label, value, written
):
    before = (real_data / "reported" / name).read_bytes()
    lines = zip(before.splitlines(), patch(before, {34: value}, label=label).splitlines(), strict=True)
    ((old, new),) = ((old.decode(), new.decode()) for old, new in lines if old != new)
    assert new.endswith(written) and old.startswith(new.removesuffix(written))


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


def test_errors_that_people_corrected_are_found_and_no_false_cause_is_asserted(real_data):
    cases, found = corrected.load(real_data / "corrected", None), []
    assert len(cases) == 9
    for name, (_, dataset, is_wrong, _) in cases.items():
        ranking = rank(dataset, Settings())
        assert all(cause.is_question or is_wrong[cause.rows].mean() > 0.5 for cause in ranking.causes), name
        is_raised = (ranking.ranks <= ranking.suspects) | (
            ranking.shared_causes(np.arange(len(is_wrong))) != ""
        )
        found.append((average_precision_score(is_wrong, -ranking.ranks), is_raised[is_wrong].mean()))
    assert (np.mean(found, axis=0) >= [0.65, 0.6]).all()


@pytest.mark.parametrize("order", [None, "item_id", "annotator_id"])
def test_a_real_panel_has_no_careless_rater_and_its_agreed_labels_are_right(real_data, order):
    table = pd.read_csv(real_data / "rated" / "abuse_panel.csv")
    table = table.sort_values(order, ignore_index=True) if order else table
    dataset = dataset_of(table, "severity")
    ranking = rank(dataset, Settings())
    is_unanimous = table.groupby("item_id")["severity"].transform("nunique") == 1
    assert ranking.causes == [] and not ranking.likely_error[is_unanimous].any()
    assert (ranking.column("suggested") - table["severity"])[is_unanimous].abs().max() <= 1
    assert consensus(dataset)["consensus"].between(-3, 1).all()
