"""A folder of Parquet files, in memory and in a stream."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from helpers import animals, rnf, summary
from sklearn.metrics import average_precision_score

from rnf_core import Audit, InputError, audit
from rnf_core.io.parquet import folder as parquet_folder
from rnf_core.screens.review import ReviewBackend
from rnf_core.screens.tune import Digest
from rnf_core.streaming import folder as streaming


def weighings(rows):
    """Site C reports pounds, and one label in fifty is ten times too large. Site E has only twelve rows."""
    rng = np.random.default_rng(0)
    height, waist, site = (
        rng.normal(170, 9, rows),
        rng.normal(85, 8, rows),
        np.sort(rng.choice([*"ABCD"], rows)),
    )
    site[-12:] = "E"
    right = (0.5 * height + 0.8 * waist - 80 + rng.normal(0, 2, rows)).round(1)
    is_typo = (rng.random(rows) < 0.02) & (site != "C")
    weight = np.where(site == "C", right * 2.20462, np.where(is_typo, 10 * right, right)).round(1)
    table = {"id": np.arange(rows, dtype=np.int32), "height": height.astype(np.float32), "waist": waist}
    return pd.DataFrame({**table, "weight": weight, "site": site}), right, is_typo


def written(table, path="data", by="site"):
    table.to_parquet(path, partition_cols=[by], index=False, basename_template="part-{i}.parquet")
    Path(path, "_SUCCESS").touch()
    return path


def schemas(folder):
    return {path.relative_to(folder): pq.read_schema(path).types for path in Path(folder).rglob("*.parquet")}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setenv("RNF_MEMORY_CELLS", "12000")
    monkeypatch.setattr(parquet_folder, "BATCH_ROWS", 1_100)
    monkeypatch.setattr("rnf_core.streaming.ranked._PAGE_CELLS", 30_000)
    for name, value in {"_TOP_ROWS": 150, "_EVEN_ROWS": 400, "_ROWS_OF_A_CAUSE": 5}.items():
        monkeypatch.setattr(streaming, name, value)


def test_a_folder_is_one_table_and_comes_back_with_its_partitions_and_types():
    table, right, _ = weighings(400)
    found = summary(written(table), "--label", "weight", "--save", "scales")
    assert (found["rows"], found["causes"][0]["id"], found["warnings"][:-1]) == (400, "unit-site-c", [])
    saved = Audit.open("scales")
    saved.decide_cause("unit-site-c", "repair"), saved.decide(0, "remove")
    assert rnf("export", "scales", "--what", "cleaned", "--out", "clean", "--mark")[0] == 0
    clean, in_pounds = pd.read_parquet("clean"), table["site"] == "C"
    assert np.allclose(clean["weight"], np.where(in_pounds, right, table["weight"]), atol=0.11)
    assert clean["removed"].tolist() == [1] + [0] * 399
    assert rnf("export", "scales", "--what", "cleaned", "--out", "clean.zip")[0] == 0
    zipfile.ZipFile("clean.zip").extractall("unpacked")
    assert schemas("unpacked") == schemas("data")
    assert summary("clean.zip", "--label", "weight", "--method", "rnf")["rows"] == 399
    for taken in ("clean", "data", "data/inside"):
        assert rnf("export", "scales", "--what", "cleaned", "--out", taken)[0] == 2


def test_what_is_not_one_table_is_not_read_as_one():
    written(table := weighings(60)[0])
    table.rename(columns={"weight": "mass"}).to_csv("data/labels.csv", index=False)
    assert summary("data", "--label", "mass", "--method", "rnf")["rows"] == 60
    Path("data/site=B/part-0.parquet").write_bytes(b"PAR1 cut short")
    assert "site=B/part-0.parquet is damaged" in rnf("audit", "data", "--label", "weight")[2]
    Path("data/_delta_log").mkdir(), Path("data/_delta_log/0.json").touch()
    assert "Delta table" in rnf("audit", "data", "--label", "weight")[2]


def test_a_large_folder_is_scored_in_a_stream_and_every_export_reaches_every_row(little_memory):
    table, right, is_typo = weighings(4_000)
    table.loc[7, "weight"], in_pounds = np.nan, (table["site"] == "C").to_numpy()
    found = summary(written(table), "--label", "weight", "--save", "scales", "--out", "ranked.parquet")
    assert (found["rows"], found["scored"], found["roles"]) == (4_000, 3_999, {"site": "source"})
    assert [(each["id"], each["rows"]) for each in found["causes"]] == [("unit-site-c", in_pounds.sum())]
    ranked, wrong = pd.read_parquet("ranked.parquet"), is_typo | in_pounds
    assert ranked["rank"].tolist() == list(range(1, 4_001)) and (ranked["row"] == ranked["id"]).all()
    assert average_precision_score(wrong[ranked["row"]], -ranked["rank"]) > 0.99
    assert (
        ranked["removed"].sum() == found["removed"] and ranked["likely_error"].sum() == found["likely_errors"]
    )
    assert found["error_interval"][0] <= wrong.sum() <= found["error_interval"][1]

    saved, first = Audit.open("scales"), int(np.flatnonzero(is_typo)[-1])
    digest = Digest(saved).whole
    assert saved.run.rows < 600 and digest["rows"] * digest["standsFor"] == pytest.approx(3_999)
    assert digest["chosen"] / digest["rows"] == pytest.approx(found["gamma"], abs=0.003)
    assert saved.tally.suspects < found["likely_errors"]
    assert f"{found['likely_errors']:,} suspects" in rnf("list")[1]
    shown = ReviewBackend(saved, "ann").answer({"id": "1", "open": {}, "status": True})["status"]
    assert f"The whole folder has {found['likely_errors']:,} suspects" in shown["basis"]
    saved.decide(first, "correct", right[first]), saved.decide_cause("unit-site-c", "repair")
    assert saved.decisions()["row"][0] == first
    assert saved.tally.outlook.remaining.expected == pytest.approx(is_typo.sum(), rel=0.3)
    with pytest.raises(InputError, match="not among the rows"):
        saved.decide(range(4_000), "keep")

    assert rnf("export", "scales", "--what", "cleaned", "--out", "clean")[0] == 0
    expected = np.where(in_pounds | (table.index == first), right, table["weight"])
    assert np.isclose(pd.read_parquet("clean")["weight"], expected, atol=0.11, equal_nan=True).mean() > 0.999
    assert schemas("clean") == schemas("data")
    for unreviewed in ("drop", "suggest", "weight"):
        assert (
            rnf("export", "scales", "--what", "cleaned", "--unreviewed", unreviewed, "--out", unreviewed)[0]
            == 0
        )
        kept = pd.read_parquet(unreviewed)
        assert (
            len(kept) > 3_880
            and ((kept["weight"] > 300) * kept.get("weight_2", 1)).sum() < 0.1 * is_typo.sum()
        )
    assert rnf("export", "scales", "--what", "ranked", "--out", "ranked.csv")[0] == 0
    assert pd.read_csv("ranked.csv")["row"].equals(ranked["row"])
    assert "3,999 labels" in saved.export("report").decode()
    assert saved.check(table[~wrong].dropna()[:200]).passed

    Path("scales.rnf").write_bytes(saved.export("audit"))
    copy = Audit.from_bundle(Path("scales.rnf"))
    assert copy.tally == saved.tally and copy.import_decisions(saved.decisions()).added == 0
    for refused in (saved.rescore, saved.cleaned, saved.training_table, lambda: saved.check("data")):
        with pytest.raises(InputError, match="too large for memory"):
            refused()
    shutil.copy("data/site=A/part-0.parquet", "data/site=A/part-1.parquet")
    assert "have changed since the audit" in rnf("export", "scales", "--what", "cleaned", "--out", "late")[2]
    assert not Path("late").exists()


def test_a_stream_takes_classes_however_rare_and_gives_python_every_row(little_memory):
    table, right = animals(3_500, 60)
    table.loc[3_000:3_001, "animal"] = "okapi"
    result = audit(written(table.assign(year=table.index // 2_000), by="year"), "animal")
    assert len(result.scores) == len(result.to_frame()) == 3_500 and not np.isnan(result.scores).any()
    assert (result.suggested[:60] == right[:60]).mean() > 0.9 and result.likely_error[60:].mean() < 0.01


def test_a_period_in_another_unit_is_named_by_the_folders_own_rows(little_memory):
    table, right, _ = weighings(4_000)
    table["weight"] = np.where((table.index >= 1_000) & (table.index < 1_800), right * 1_000, right)
    table["weight"] = table["weight"].map("{:.1f}".format).mask(table.index == 5, "7O.5")
    result = audit(written(table.drop(columns="site").assign(part=0), by="part"), "weight")
    (cause,) = result.causes
    assert "from record 10" in cause.message and 770 < cause.rows <= 800
    assert result.likely_error[1_000:1_800].all() and result.to_frame()["suggested"].iloc[0] == 70.5
