import io

import pandas as pd
import pytest
from helpers import people, rnf, save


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
