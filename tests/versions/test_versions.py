import io
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, album, people, rnf, save, summary, zipped

from rnf_core import Audit, InputError, audit
from rnf_core.audits.causes import open_causes
from rnf_core.review.agreement import Team
from rnf_core.review.decisions import Action, Decision, Via
from rnf_core.versions.later import named_changes

QUICK = {"method": "regenn"}


def reviewed(path, table, *options, **more):
    saved = save(path, table.to_csv(index=False), *options, **QUICK | more)
    saved.decide(range(4), "correct", table["age"][:4] - 30, reviewer="ann")
    saved.decide([4, 5], "remove", reviewer="bo")
    saved.decide([6, 7], "keep", reviewer="ann", note="checked")
    saved.decide(8, "unsure")
    saved.undo(saved.decide(9, "remove"))
    return saved


def later(path, table, *options, previous="people"):
    table.to_csv(path, index=False)
    found = summary(path, "--previous", previous, "--save", "next", *options)
    return Audit.open("next"), found["previous"]


def by_tenure(saved):
    """The standing log, with each row known by cells that the test never edits."""
    log = saved.decisions().query("not undone and action != 'undo'")
    cells = saved.cells.iloc[log["row"]]
    known = cells["tenure"].astype(float).astype(str) + " " + cells["pulse"].astype(float).astype(str)
    return sorted(
        zip(
            known,
            log["reviewer"],
            log["action"],
            log["value"].fillna(0),
            log["time"],
            log["note"],
            strict=True,
        )
    )


@pytest.mark.parametrize("keyed", [True, False])
@pytest.mark.parametrize("from_cleaned", [True, False])
def test_every_surviving_decision_lands_on_its_own_row(tmp_path, keyed, from_cleaned):
    table, added = people(120), people(30, wrong=0, seed=5).assign(id=range(500, 530))
    table, added = (each.drop(columns=[] if keyed else "id") for each in (table, added))
    saved = reviewed(tmp_path / "old.csv", table)
    before = saved.decisions()
    base = pd.read_csv(io.BytesIO(saved.export("cleaned"))) if from_cleaned else table
    new = pd.concat([base.iloc[1:-9], added]).sample(frac=1, random_state=0).assign(extra=1.5)
    version, counts = later(tmp_path / "new.csv", new.iloc[:, ::-1])

    lost = [0, 4, 5] if from_cleaned else [0]
    gone = {f"{table['tenure'][row]} {table['pulse'][row]}" for row in lost}
    assert by_tenure(version) == [line for line in by_tenure(saved) if line[0] not in gone]
    assert counts["matched_by"] == ("key" if keyed else "content")
    assert (counts["new"], counts["gone"], counts["changed"]) == (30, 9 + len(lost), 0)
    assert counts["carried"] == 9 - len(lost) and set(version.decisions()["via"]) == {"carried"}
    pd.testing.assert_frame_equal(saved.decisions(), before)


def test_only_what_needs_a_person_is_flagged_and_a_changed_label_is_left(tmp_path):
    table = people(120)
    reviewed(tmp_path / "old.csv", table, "--ignore", "town", "--seed", 3, method="auto").set_team(
        Team(2, 0.5)
    )
    table.loc[0, "age"] = 400
    version, counts = later(tmp_path / "new.csv", table)
    assert counts["changed"] == 1 and 0 not in version.outcomes().index
    assert version.cleaned()["age"][0] == 400
    assert np.flatnonzero(version.ranking.likely_error[:10]).tolist() == [0, 8, 9]
    assert (version.run.settings.seed, version.team, list(version.run.inputs.plan.ignore)) == (
        3,
        Team(2, 0.5),
        ["town"],
    )
    version.rescore()
    assert "its label has changed" in version.lineage.left_behind()[0]


def test_an_ambiguous_match_is_listed_and_not_carried(tmp_path):
    table = people(60).drop(columns="id")
    reviewed(tmp_path / "old.csv", table)
    pd.concat([table, table.iloc[[4]]]).to_csv(tmp_path / "new.csv", index=False)
    code, out, _ = rnf("audit", tmp_path / "new.csv", "--previous", "people", "--save", "next")
    assert code == 0 and "Earlier row 4 (remove): It could be row 4, 60" in out
    version = Audit.open("next")
    assert not {4, 60} & set(version.outcomes().index)
    shown = named_changes(version, version.lineage, 5)
    assert shown["detail"][0].startswith("It could be line 6, line 62, so")
    assert (shown["earlier record"][0], shown["row"][1]) == (5, "line 2")


@pytest.mark.parametrize(
    "order", [range(59, -1, -1), [*range(4), 5, 6, 7, 4, *range(8, 60)]], ids=["all", "some"]
)
def test_an_id_that_is_numbered_afresh_is_not_taken_for_a_key(tmp_path, order):
    table = people(60)
    saved = reviewed(tmp_path / "old.csv", table)
    version, counts = later(tmp_path / "new.csv", table.iloc[list(order)].assign(id=table["id"].to_numpy()))
    assert counts["matched_by"] == "content" and by_tenure(version) == by_tenure(saved)


def test_a_chosen_key_is_remembered_and_follows_an_edited_row(tmp_path):
    table = people(60).drop(columns="id").assign(serial=np.arange(60) * 7 + 0.5)
    reviewed(tmp_path / "old.csv", table, "--key", "serial")
    table.loc[6, ["tenure", "pulse"]] += 1
    version, counts = later(tmp_path / "new.csv", table[::-1])
    assert (counts["key"], counts["edited"]) == ("serial", 1)
    assert version.decisions().query("row == 53")[["key", "action"]].to_numpy().tolist() == [["42.5", "keep"]]
    for options, words in (
        (("--key", "town"), "3 different values"),
        (("--label", "pulse"), "say nothing about"),
    ):
        code, _, err = rnf("audit", tmp_path / "new.csv", "--previous", "people", *options)
        assert code == 2 and words in err


def test_an_answer_on_a_shared_cause_outlives_its_row(tmp_path):
    table = people(60)
    saved = save(tmp_path / "old.csv", table.to_csv(index=False), **QUICK)
    saved.record([Decision("answer", 3, "ann", Action.REAL, via=Via.CAUSE, cause="site")])
    version, _ = later(tmp_path / "new.csv", table.iloc[10:])
    assert version.run.answers == {"site": True} and version.outcomes().empty


def test_a_mended_cause_that_is_back_in_new_rows_is_asked_about_again(tmp_path):
    table = people(200, wrong=0).drop(columns="town").assign(site=list("ABCD") * 50)
    table.loc[table["site"] == "C", "age"] *= 12
    saved = save(
        tmp_path / "old.csv", table[:160].to_csv(index=False), "--role", "site=source", method="auto"
    )
    (cause,) = open_causes(saved)
    saved.decide_cause(cause.id, "repair")
    version, counts = later(tmp_path / "new.csv", table)
    assert counts["carried"] == 40 and [each.id for each in open_causes(version)] == [cause.id]
    version.decide_cause(cause.id, "repair")
    assert version.cleaned()["age"].max() < 100


def test_pictures_are_known_by_their_bytes(tmp_path):
    files = album(12)
    save(tmp_path / "old.zip", zipped(files), "--image-model", "classical", **QUICK).decide(2, "remove")
    renamed = {f"photos/p{11 - n}.jpg": files[f"photos/p{n}.jpg"] for n in range(12)}
    labels = "file,age\n" + "".join(f"p{n}.jpg,{31 - n}\n" for n in range(12))
    (tmp_path / "new.zip").write_bytes(zipped(renamed | {"labels.csv": labels}))
    found = summary(tmp_path / "new.zip", "--previous", "people", "--save", "next")
    assert found["image_model"] == "classical" and Audit.open("next").outcomes().index.tolist() == [9]


def test_frames_and_matrices_have_later_versions():
    table, matrix = people(60), np.random.default_rng(0).normal(size=(60, 300))
    matrix += table[["tenure"]].to_numpy()
    for name, features in (("frame", table.drop(columns="age")), ("matrix", matrix)):
        saved = audit(features, table["age"], **QUICK).save(name)
        saved.decide(3, "correct", 21)
        saved.next_version(features[:1:-1], table["age"][:1:-1], name=f"{name} 2")
        assert Audit.open(f"{name} 2").cleaned()["age"].loc[3] == 21
    with pytest.raises(InputError, match="exists already"):
        saved.next_version(matrix, table["age"], name="frame")


def test_a_format_1_audit_can_be_the_previous_one(tmp_path, workspace):
    shutil.copytree(ROOT / "tests" / "fixtures" / "version-1" / "workspace", workspace.root)
    old = Audit.open("people")
    version, counts = later(tmp_path / "new.csv", old.cells[::-1])
    carried = version.outcomes()
    assert counts["carried"] == len(carried) > 0
    pd.testing.assert_frame_equal(
        carried.set_axis(len(old.cells) - 1 - carried.index).sort_index(), old.outcomes()
    )
