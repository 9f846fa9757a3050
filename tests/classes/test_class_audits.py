"""Classes through the rest of the product: files, teams, imports, later versions, the gate and the report."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import ANIMALS, animals, decide, encoded, picture, rnf, summary

from rnf_core import Audit, InputError, audit
from rnf_core.audits.studies import compare_methods
from rnf_core.base.progress import silent
from rnf_core.io.pictures.path_labels import table_from_names
from rnf_core.review.agreement import Team
from rnf_core.screens.review import ReviewBackend

TABLE, RIGHT = animals()
FORMATS = {
    "csv": (lambda table, path: table.to_csv(path, index=False), pd.read_csv),
    "xlsx": (
        lambda table, path: table.to_excel(path, index=False),
        partial(pd.read_excel, engine="openpyxl"),
    ),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "json": (lambda table, path: table.to_json(path, orient="records"), pd.read_json),
}


@pytest.fixture
def saved():
    return audit(TABLE.drop(columns="animal"), TABLE["animal"]).save("animals")


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("names", [("cat, wild", 'the "dog"', "狐"), (False, True)], ids=["words", "truth"])
def test_a_corrected_class_is_written_as_the_file_writes_it(tmp_path, kind, names):
    (table, right), (write, read) = animals(60, 2, names=names), FORMATS[kind]
    write(table, path := tmp_path / f"a.{kind}")
    assert summary(path, "--label", "animal", "--method", "rnf", "--save", "a")["kind"] == "class"
    Audit.open("a").decide([0, 1], "correct", [str(each) for each in right[:2]])
    pd.testing.assert_frame_equal(
        read(io.BytesIO(Audit.open("a").export("cleaned"))), table.assign(animal=right)
    )


@pytest.mark.parametrize(("names", "kind"), [(ANIMALS, "category"), ((False, True), bool), ((3, 8), "int8")])
def test_a_cleaned_frame_keeps_the_type_of_its_classes(names, kind):
    table, right = animals(300, 3, names=names)
    saved = audit(table.drop(columns="animal"), table["animal"].astype(kind)).save("a")
    saved.decide([0, 1, 2], "correct", right[:3])
    pd.testing.assert_series_equal(saved.cleaned()["animal"], pd.Series(right, name="animal").astype(kind))


def test_only_a_class_can_be_given_and_reviewers_agree_only_on_the_same_one(saved):
    for value in ("yak", 7):
        with pytest.raises(InputError, match=r"is not a class\. Give one of cat, dog, fox, owl"):
            saved.decide(0, "correct", value)
    saved.set_team(Team(1.0))
    for reviewer, value in (("ann", 1.0), ("bob", 2.0)):
        decide(saved, 20, "correct", value, reviewer, blind=True)
    assert saved.outcomes()["action"].tolist() == ["disputed"]


def test_a_filled_in_table_of_classes_is_imported(saved):
    ranked = pd.read_csv(io.BytesIO(saved.export("ranked")))
    ranked["action"] = np.where(ranked["likely_error"], "correct", "")
    ranked["value"] = ranked["suggested"].str.upper().where(ranked["likely_error"])
    assert saved.import_decisions(ranked).added == 8
    assert saved.cleaned()["animal"].tolist() == RIGHT.tolist()
    assert set(saved.decisions()["value"]) <= set(ANIMALS)


def test_a_later_version_with_a_new_class_keeps_the_decisions(saved):
    saved.decide([0, 1], "correct", RIGHT[:2])
    ants = TABLE.tail(20).assign(m0=-9 + np.arange(20) / 10, animal="ant")
    later = saved.next_version(pd.concat([ants, TABLE], ignore_index=True), name="later")
    assert later.cleaned()["animal"][:22].tolist() == ["ant"] * 20 + RIGHT[:2].tolist()
    carried = later.comparison().query("change == 'carried'")
    assert (
        carried["label"].tolist() == TABLE["animal"][:2].tolist() and RIGHT[0] in carried["decision"].iloc[0]
    )
    later.rescore()
    assert sorted(later.ranking.suspect_rows)[-6:] == list(range(22, 28))


def test_the_gate_passes_right_classes_and_names_what_is_wrong_with_others(saved):
    batch, right = animals(80, 0, seed=5)
    assert saved.check(batch).passed and saved.check(batch.assign(animal=batch["animal"].str.title())).passed
    faults = {
        "confused": batch["animal"].replace({"cat": "dog", "dog": "cat"}),
        "shuffled": np.random.default_rng(0).permutation(right),
        "stuck": "cat",
    }
    assert [saved.check(batch.assign(animal=labels)).off for labels in faults.values()] == list(faults)
    result = saved.check(animals(80, 4, seed=5)[0])
    assert (
        not result.passed
        and result.likely_error[:4].all()
        and result.suggested[:4].tolist() == right[:4].tolist()
    )
    unknown = saved.check(batch.assign(animal=["yak", *right[1:]]))
    assert not unknown.passed and "'yak' is not one of the classes" in unknown.to_frame()["reason"].iloc[0]


def test_the_studies_and_the_report_take_classes(saved):
    assert compare_methods(saved.dataset, saved.run.settings, silent)["caught"].min() > 0.8
    assert saved.measure_gain().table["error"].between(0, 0.1).all()
    text = saved.export("report").decode().partition("An audit of")[2]
    assert "share of wrong classes" in text and "too high" not in text and "in other units" not in text


def test_a_cell_of_the_confusion_matrix_narrows_the_review_and_a_blind_one_has_none(saved):
    def answer(**request):
        return ReviewBackend(saved, "ann").answer({"id": 1, **request})

    *pair, count = answer(open={})["opened"]["confusions"]["cells"][0]
    reply = answer(open={"pair": pair}, details=[0])
    assert [[card["label"], card["suggested"]] for card in reply["pages"][0][1]] == [pair] * count
    sides = reply["details"][0]["typical"]
    assert [(side["name"], len(side["rows"])) for side in sides] == [(TABLE["animal"][0], 3), (RIGHT[0], 3)]
    saved.set_team(Team(0, blind=True))
    reply = answer(open={"pair": pair}, details=[0])
    assert reply["opened"]["total"] == 240 and not reply["opened"]["confusions"]
    assert not reply["details"][0]["typical"] and "chances" not in reply["pages"][0][1][0]


def test_a_panel_of_classes_gets_a_consensus_and_its_careless_rater_is_last(tmp_path):
    rng = np.random.default_rng(0)
    slips = {"ann": 0.03, "bob": 0.03, "cy": 0.7, "di": 0.03}
    wide = pd.DataFrame(
        {n: np.where(rng.random(240) < p, rng.permutation(RIGHT), RIGHT) for n, p in slips.items()}
    )
    wide.to_csv(path := tmp_path / "panel.csv", index=False)
    found = summary(path, "--raters", ",".join(slips), "--save", "panel")
    assert (
        found["kind"] == "class" and found["raters"][0]["name"] == "cy" and found["raters"][0]["bias"] is None
    )
    assert found["likely_errors"] == pytest.approx((wide.to_numpy() != RIGHT[:, None]).sum(), rel=0.1)
    consensus = pd.read_csv(io.BytesIO(Audit.open("panel").export("consensus")))
    assert np.mean(consensus["consensus"] == RIGHT) > 0.98


@pytest.mark.parametrize(
    ("paths", "label"),
    [
        (["pets/train/cat/{}.jpg", "pets/test/dog/{}.jpg"], "cat"),
        (["cat/images/cat.4{}37.jpg", "dog/images/dog.9{}12.jpg"], "cat"),
        (["001.Auk/auk_{}.jpg", "002.Tern/tern_{}.jpg"], "001.Auk"),
        (["class_0/{}.png", "class_1/{}.png"], "class_0"),
        (["female/3{}_anna.jpg", "male/6{}_ben.jpg"], "30"),
        (["age 30/{}.jpg", "age 40/{}.jpg"], "30"),
    ],
)
def test_folders_that_are_named_in_words_are_classes_unless_the_names_hold_a_label(paths, label):
    table, likely, _ = table_from_names([path.format(n) for path in paths for n in range(8)], None)
    assert table.cells[likely][0] == label


def test_a_folder_of_classes_is_cleaned_as_a_table_and_its_pictures_stay_as_they_are(tmp_path):
    folder = tmp_path / "pets"
    for n in range(16):
        (path := folder / ANIMALS[n % 2] / f"{n}.jpg").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded(picture(n)))
    before = {path: path.read_bytes() for path in folder.rglob("*.jpg")}
    assert summary(folder, "--image-model", "classical", "--save", "pets")["kind"] == "class"
    Audit.open("pets").decide(0, "correct", "dog")
    Audit.open("pets").decide(1, "remove")
    assert rnf("export", "pets", "--what", "cleaned", "--out", out := tmp_path / "labels.csv")[0] == 0
    assert out.read_text().splitlines()[:3] == ["file,class", "cat/0.jpg,dog", "cat/12.jpg,cat"]
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before
