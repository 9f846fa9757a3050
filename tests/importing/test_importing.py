import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import decide, people, rnf, save
from planted_causes import CASES, planted
from spellings import SPELLINGS, spelt_people

from rnf_core import InputError
from rnf_core.detect.settings import Settings
from rnf_core.review.agreement import Team


def saved(path, table, name="people"):
    return save(path / f"{name}.csv", table.to_csv(index=False), name=name, method="regenn")


def decided(audit):
    return {row: action if pd.isna(value) else value for row, action, value in audit.outcomes().itertuples()}


def ranked(audit):
    return pd.read_csv(io.BytesIO(audit.export("ranked"))).set_index("row", drop=False).rename_axis(None)


def test_a_log_finds_its_rows_by_key_and_twice_changes_nothing(tmp_path):
    table = people(40)
    first = saved(tmp_path, table)
    first.decide(1, "correct", 33.5, reviewer="ann", note="=SUM(A1)")
    first.decide([2, 3, 39], "remove", reviewer="bo")
    undone = first.decide(4, "keep", reviewer="bo")
    table.loc[3, "age"] = 5
    second = saved(tmp_path, table[-2::-1], "second")
    first.export_to(log := tmp_path / "log.csv", "decisions")

    code, out, _ = rnf("import", log, "--into", "second")
    assert code == 0 and decided(second) == {37: 33.5, 36: "remove", 34: "keep"}
    assert "key '0039': No row has this key" in out and "Its label is 5 here" in out
    columns = ["reviewer", "time", "note", "key"]
    assert second.decisions()[columns].iloc[0].tolist() == first.decisions()[columns].iloc[0].tolist()
    before = second.decisions()
    assert "Added 0 decisions" in rnf("import", log, "--into", "second")[1]
    pd.testing.assert_frame_equal(second.decisions(), before)
    assert first.import_decisions(log).added == 0

    first.undo(undone)
    second.decide(36, "keep", reviewer="bo")
    second.import_decisions(first.decisions())
    assert decided(second) == {37: 33.5, 36: "keep"}


def test_a_log_with_no_key_is_not_laid_over_other_rows(tmp_path):
    table = people(40).drop(columns="id")
    first, same = saved(tmp_path, table), saved(tmp_path, table, "same")
    first.decide([1, 2, 3], "remove")
    assert same.import_decisions(first.decisions()).added == 3
    moved = saved(tmp_path, table.iloc[[0, 1, *range(39, 1, -1)]], "moved")
    assert len(moved.import_decisions(first.decisions()).unmatched) == 3 and decided(moved) == {}


@pytest.mark.parametrize("keyed", [True, False])
@pytest.mark.parametrize("kind", ["xlsx", "csv"])
def test_a_ranked_table_comes_back_from_a_spreadsheet(tmp_path, keyed, kind):
    audit = saved(tmp_path, people(40).drop(columns=[] if keyed else "id").assign(value=range(100, 180, 2)))
    sheet = ranked(audit).sort_values("pulse").astype({"age": float}).assign(Decision=None, Correction=None)
    sheet.loc[[0, 1, 2, 3, 4, 5], "Decision"] = [" Keep", "CORRECT", "delete", "?", "correct", "dunno"]
    sheet.loc[[1, 6], "Correction"] = [31.5, 40]
    sheet.loc[7, "age"] = 22.5
    path = tmp_path / f"filled.{kind}"
    if kind == "xlsx":
        sheet.to_excel(path, index=False)
    else:
        sheet.astype({"Correction": float}).to_csv(path, index=False, sep=";", decimal=",", encoding="cp1252")
    result = audit.import_decisions(path, reviewer="cy")
    assert decided(audit) == {0: "keep", 1: 31.5, 2: "remove", 3: "unsure", 6: 40, 7: 22.5}
    assert sorted(result.unmatched["row"]) == ["4", "5"] and set(audit.decisions()["reviewer"]) == {"cy"}
    audit.decide(0, "remove", reviewer="cy")
    assert audit.import_decisions(path, reviewer="cy").added == 0 and decided(audit)[0] == "remove"


def test_a_ranked_table_of_another_version_is_matched_by_its_cells(tmp_path):
    table = people(40).drop(columns="id")
    sheet = ranked(saved(tmp_path, table)).assign(action=None)
    sheet.loc[[0, 5], "action"] = "remove"
    second = saved(tmp_path, table[:0:-1], "second")
    assert second.import_decisions(sheet).unmatched["row"].tolist() == ["0"]
    assert decided(second) == {34: "remove"}


def test_a_file_with_no_decisions_is_refused(tmp_path):
    saved(tmp_path, people(40)).export_to(out := tmp_path / "ranked.csv", "ranked")
    for arguments, words in (
        ((out, "--into", "people"), "holds no decisions"),
        ((out,), "--into"),
        ((out, "--into", "nobody"), "no audit"),
    ):
        code, _, err = rnf("import", *arguments)
        assert code == 2 and words in err


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_untouched_export_changes_nothing(tmp_path, spelling):
    audit = save(tmp_path / "in.csv", spelt_people(spelling))
    audit.decide(0, "correct", SPELLINGS[spelling].value(33), note="checked")
    audit.undo(audit.decide([1, 2], "remove"))
    before = audit.decisions()
    for kind in ("csv", "xlsx", "parquet"):
        audit.export_to(table := tmp_path / f"ranked.{kind}", "ranked")
        with pytest.raises(InputError, match="holds no decisions"):
            audit.import_decisions(table)
        audit.export_to(log := tmp_path / f"log.{kind}", "decisions")
        again = audit.import_decisions(log)
        assert (again.added, again.known, again.problems()) == (0, 1, [])
    pd.testing.assert_frame_equal(audit.decisions(), before)


def typed_into(audit, path, cells):
    """The ranked xlsx with these cells, by row and column, typed over. A pair is a value and its format."""
    book = openpyxl.load_workbook(io.BytesIO(audit.export("ranked", kind="xlsx")))
    names, *lines = book.active.values
    for (row, name), value in cells.items():
        line = [line[names.index("row")] for line in lines].index(row)
        cell = book.active.cell(line + 2, names.index(name) + 1)
        cell.value, cell.number_format = value if isinstance(value, tuple) else (value, "General")
    book.save(path)
    return path


def test_whatever_is_typed_into_the_ranked_table_is_applied_or_listed(tmp_path):
    table = people(40).astype({"age": "Int64"})
    table.loc[[20, 21], "age"] = None
    audit = saved(tmp_path, table)
    last = int(audit.ranking.order[30])
    cells = {(20, "age"): 31, (21, "label"): 32, (1, "age"): 33, (1, "label"): 33, (2, "age"): "2O.5"}
    cells |= {(3, "suggested"): 34.5, (4, "age"): 35, (4, "label"): 36, (5, "age"): None, (6, "age"): 1720}
    path = typed_into(audit, tmp_path / "typed.xlsx", cells | {(last, "removed"): True})
    audit.rescore(Settings("rnf"))  # the file's suggestions are now an earlier scoring's

    result = audit.import_decisions(path)
    assert decided(audit) == {20: 31, 21: 32, 1: 33}
    why = dict(zip(result.unmatched["row"].astype(int), result.unmatched["why"], strict=True))
    words = {
        2: "not a number",
        3: "suggestion was typed",
        4: "different values",
        5: "cleared",
        6: "far outside",
    }
    assert set(why) == {*words, last} and all(words[row] in why[row] for row in words)
    assert audit.import_decisions(path, confirm=True).added == 1 and decided(audit)[6] == 1720


def test_a_percentage_is_read_as_the_labels_are(tmp_path):
    audit = save(tmp_path / "in.csv", spelt_people("percent"))
    cells = {(0, "age"): (0.12, "0%"), (1, "age"): 13, (2, "label"): (0.12345, "0.00%"), (3, "age"): "15%"}
    audit.import_decisions(typed_into(audit, tmp_path / "typed.xlsx", cells))
    cleaned = pd.read_csv(io.BytesIO(audit.export("cleaned")))
    assert cleaned["age"][:4].tolist() == ["12.0%", "13.0%", "12.345%", "15.0%"]


def test_the_last_import_holds_and_so_does_a_logs_last_verdict(tmp_path):
    audit = saved(tmp_path, people(40))
    for action in ("keep", "remove", "keep"):
        assert audit.import_decisions(pd.DataFrame({"row": [3], "action": [action]})).added == 1
        assert decided(audit) == {3: action}
    twice = audit.import_decisions(pd.DataFrame({"row": [4, 4], "action": ["remove", "keep"]}))
    assert (twice.added, twice.known, decided(audit)[4]) == (1, 1, "keep")


def test_whatever_a_log_exports_is_imported(tmp_path):
    table = planted(*CASES["pounds"][:2])
    first, second = (save(tmp_path / "in.csv", table.to_csv(), label="y", name=name) for name in "ab")
    (cause,), label = first.ranking.causes, first.labels
    first.set_team(Team(1))
    second.set_team(Team(1))
    first.decide_cause(cause.id, "repair", reviewer="ann")
    first.decide(int(cause.rows[0]), "correct", 61, reviewer="bob")
    free = np.setdiff1d(range(20), cause.rows).tolist()
    decide(first, free[0], "correct", label[free[0]] + 0.5, blind=True)
    decide(first, free[1], "keep", label[free[1]] + 0.5, blind=True)
    for action in ("remove", "keep"):
        decide(first, free[2], action)
    decide(first, free[3], "remove")
    decide(first, free[3], "correct", 9999, reviewer="bob", settles=True)
    first.export_to(log := tmp_path / "log.xlsx", "decisions")

    assert second.import_decisions(log).problems() == []
    pd.testing.assert_frame_equal(second.outcomes().sort_index(), first.outcomes().sort_index())
    assert [state.answer for state in second.causes] == [state.answer for state in first.causes]


def test_an_import_is_previewed_and_undone_in_one_step(tmp_path):
    first, second = saved(tmp_path, people(40)), saved(tmp_path, people(40), "second")
    taken_back = first.decide(1, "remove", reviewer="ann")
    second.import_decisions(first.decisions())
    first.undo(taken_back)
    first.decide(2, "correct", 33, reviewer="ann")
    first.decide(2, "keep", reviewer="bob")
    first.export_to(log := tmp_path / "log.csv", "decisions")

    out = rnf("import", log, "--into", "second", "--preview")[1]
    assert "It would add 3 decisions" in out and "id 0002" in out and "correct to 33, by ann" in out
    assert decided(second) == {1: "remove"}
    for _ in range(2):
        command = rnf("import", log, "--into", "second")[1].rpartition("run: rnf ")[2]
        assert decided(second) == {2: "disputed"}
        assert rnf(*command.split())[0] == 0 and decided(second) == {1: "remove"}


def test_a_line_that_is_older_than_a_decision_made_here_is_listed(tmp_path):
    first, second = saved(tmp_path, people(40)), saved(tmp_path, people(40), "second")
    decide(first, 1, "remove", reviewer="ann", settles=True)
    decide(second, 1, "keep", reviewer="bob", settles=True)
    (problem,) = second.import_decisions(first.decisions()).problems()
    assert problem.endswith("bob has decided this row since: keep.") and decided(second) == {1: "keep"}
