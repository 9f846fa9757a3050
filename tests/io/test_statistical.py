"""SPSS, Stata and SAS files come back with all that they held."""

import datetime
import io
import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import patch
from hypothesis import given, settings
from hypothesis import strategies as st

from rnf_core import InputError
from rnf_core.io.cells.numbers import read_numbers
from rnf_core.io.changes import Changes, Risk
from rnf_core.io.patch import caveats, patched
from rnf_core.io.reading import read_table
from rnf_core.io.statistical.conversion import converted
from rnf_core.io.statistical.reader import load


def told(content, changes):
    return " ".join(caveat.text for caveat in caveats(content, read_table(content), changes))


def written(folder, kind, frame, **options):
    getattr(pyreadstat, f"write_{kind}")(frame, folder / "file", **options)
    return (folder / "file").read_bytes()


def stata(frame, **options):
    frame.to_stata(buffer := io.BytesIO(), write_index=False, **options)
    return buffer.getvalue()


SURVEY = pd.DataFrame(
    {"age": [31, 99, 45, -9, 52.0], "sex": [1, 2, 9, 1, 2.0], "town": [*"aébcd"], "day": 13e9, "lap": 9e4}
)
LABELS = {
    "column_labels": {"age": "Age in years"},
    "file_label": "Wave 1",
    "variable_value_labels": {"sex": {1: "f", 2: "m"}},
}


def test_spss_keeps_its_labels_codes_and_formats(tmp_path):
    codes = {"age": [99, {"lo": -9, "hi": -1}], "sex": [9]}
    options = {
        "missing_ranges": codes,
        "variable_format": {"day": "DATE11", "lap": "TIME8"},
        "note": "From the field",
    }
    pyreadstat.write_sav(SURVEY, tmp_path / "a", **LABELS, **options, variable_measure={"sex": "nominal"})
    table = read_table(content := (tmp_path / "a").read_bytes())
    assert table.cells[["age", "sex"]].isna().sum().tolist() == [2, 1]
    assert read_numbers(table.cells["lap"]).values[0] == 9e4
    changes = Changes("age", ".", {0: 13, 2: 99}, frozenset({4}))
    (frame, facts), (_, original) = (
        pyreadstat.read_sav(io.BytesIO(each), user_missing=True, disable_datetime_conversion=True)
        for each in (patched(content, table, changes), content)
    )
    assert frame.to_dict("list") == SURVEY[:4].assign(age=[13, 99, 99, -9]).to_dict("list")
    differing = {name for name, value in vars(original).items() if vars(facts)[name] != value}
    assert differing <= {"number_rows", "creation_time", "modification_time"}
    assert "corrected to 99, which the file declares missing" in told(content, changes)


def test_stata_keeps_its_labels_and_lettered_missing_values(tmp_path):
    frame = SURVEY.assign(age=[31, "a", 45, np.nan, 52], sex=np.int32([1, 2, 1, 1, 2]))
    labels = LABELS | {"variable_value_labels": {"sex": {1: "f", 2: "m"}, "age": {"a": "refused"}}}
    pyreadstat.write_dta(frame, tmp_path / "a", **labels, missing_user_values={"age": ["a"]})
    content = (tmp_path / "a").read_bytes()
    np.testing.assert_array_equal(read_table(content).cells["age"], [31, np.nan, 45, np.nan, 52])
    with pd.read_stata(io.BytesIO(patch(content, {0: 13.5}, [4], label="age")), iterator=True) as file:
        after = file.read(convert_missing=True, convert_categoricals=False)
        assert list(map(str, after["age"])) == ["13.5", ".a", "45.0", "."]
        assert after["town"].tolist() == [*"aébc"]
        assert (file.data_label, file.variable_labels()["age"]) == ("Wave 1", "Age in years")
        assert sorted(text for each in file.value_labels().values() for text in each.values()) == [
            "f",
            "m",
            "refused",
        ]


def test_an_older_stata_file_keeps_its_accents_and_shows_no_false_digits():
    frame = pd.DataFrame({"town": ["Zürich", "Oslo"], "v": np.float32([5.1, 4.9])})
    content = stata(frame, version=114)
    assert read_table(content).cells["v"].tolist() == [5.1, 4.9]
    assert pd.read_stata(io.BytesIO(patch(content, {0: 2}))).to_dict("list") == frame.assign(
        v=np.float32([2, 4.9])
    ).to_dict("list")


def test_a_statistical_file_that_is_damaged_or_too_large_is_named(tmp_path):
    pyreadstat.write_sav(SURVEY, tmp_path / "a")
    content = (tmp_path / "a").read_bytes()
    with pytest.raises(InputError, match="The SPSS file cannot be read"):
        read_table(content[:-30])
    pyreadstat.write_sav(SURVEY, tmp_path / "a", **LABELS)
    labelled = (tmp_path / "a").read_bytes()
    with pytest.raises(InputError, match="The SPSS file"):  # labels for a variable that is not there
        read_table(labelled.replace(struct.pack("<3i", 4, 1, 2), struct.pack("<3i", 4, 1, 164)))
    with pytest.raises(InputError, match="RNF_MAX_CELLS"):
        read_table(content[:80] + struct.pack("<i", 10**8) + content[84:])


@pytest.mark.parametrize(
    ("kind", "options"),
    [("sav", {}), ("sav", {"row_compress": True}), ("sav", {"compress": True}), ("dta", {}), ("xport", {})],
)
def test_a_correction_and_its_undoing_leave_the_same_bytes_and_ask_nothing(tmp_path, kind, options):
    content = written(tmp_path, kind, SURVEY.assign(story="long " * 120), **options)
    assert not told(content, Changes("age", ".", {0: 13}, frozenset({1}), np.ones(5)))
    again = patch(patch(content, {0: 13.5}, label="age"), {0: 31}, label="age")
    # Packed rows may be cut into words in more than one way.
    same = content.index(struct.pack("<2i", 999, 0)) if options else None
    assert again[:same] == content[:same]
    pd.testing.assert_frame_equal(load(again, kind, None)[0], load(content, kind, None)[0])


def test_spss_keeps_its_weighting_its_encoding_and_its_long_labels(tmp_path):
    frame = pd.DataFrame({"v": ["1", "2", "3"], "sex": [1, 2, 1.0], "w": [0.5, 2, 1]})
    labels = {"column_labels": {"sex": "q" * 250}, "variable_value_labels": {"sex": {1: "z" * 110}}}
    content = written(tmp_path, "sav", frame, **labels, row_compress=True)
    for ours, theirs in (
        (b"q" * 250, "в".encode("cp1251") * 250),
        (b"z" * 110, "ж".encode("cp1251") * 110),
        (struct.pack("<i", 65_001), struct.pack("<i", 1_251)),
        (struct.pack("<i", 5) + b"UTF-8", struct.pack("<i", 12) + b"windows-1251"),
    ):
        content = content.replace(ours, theirs)
    content = content[:76] + struct.pack("<i", 3) + content[80:]  # weighted by the third slot
    after = patch(content, {0: 1_234_567.125}, [1], np.array([0.25, 1, 1]))
    values, facts = pyreadstat.read_sav(io.BytesIO(after))
    assert values.to_numpy().tolist() == [["1234567.125", 1, 0.5, 0.25], ["3", 1, 1, 1]]
    assert (facts.column_labels[1], facts.variable_value_labels) == ("в" * 250, {"sex": {1: "ж" * 110}})
    assert struct.unpack_from("<i", after, 76) == (4,)  # the text now takes two


def test_a_missing_code_in_a_date_or_a_time_is_missing(tmp_path):
    frame = pd.DataFrame({"day": [13e9, 99, 1e15], "at": [13e9, -1, 13e9], "lap": [90.0, 999, 60]})
    codes = {"day": [99], "at": [{"lo": -9, "hi": -1}], "lap": [999]}
    formats = {"day": "DATE11", "at": "DATETIME20", "lap": "TIME8"}
    table = read_table(
        content := written(tmp_path, "sav", frame, missing_ranges=codes, variable_format=formats)
    )
    assert table.cells.isna().to_numpy().tolist() == [[False] * 3, [True] * 3, [True, False, False]]
    assert table.cells.iloc[0].tolist() == [
        *(
            datetime.date(1994, 9, 26),
            datetime.datetime(1994, 9, 26, 23, 6, 40),
            datetime.timedelta(seconds=90),
        )
    ]
    assert "read as blank, and are kept in the file: 'day'" in table.reading.notes[1]
    after = load(patch(content, {2: 75}, label="lap"), "sav", None)[0]
    pd.testing.assert_frame_equal(after, frame.assign(lap=[90.0, 999, 75]))


def test_a_far_date_in_stata_spoils_nothing_else(tmp_path):
    frame = pd.DataFrame({"day": [1, 2_936_549, 2e9], "at": [1e3, 2_936_549 * 864e5, 1e18], "v": 1.0})
    cells = read_table(written(tmp_path, "dta", frame, variable_format={"day": "%td", "at": "%tc"})).cells
    assert cells.astype("str").fillna("").to_numpy()[:, :2].tolist() == [
        ["1960-01-02", "1960-01-01 00:00:01"],
        ["9999-12-31", "9999-12-31 00:00:00"],
        ["", ""],
    ]


def test_each_stata_variable_keeps_its_own_value_labels():
    names = ["v", "edu1", *(f"x{n}" for n in range(9)), "edu", "a" * 32, "_merge"]
    labels = {"edu1": {1: "one"}, "edu": {1: "other"}, "a" * 32: {1: "long", 2_147_483_623: "refused"}}
    content = stata(pd.DataFrame(np.ones((3, 14), np.int32), columns=names), version=118, value_labels=labels)
    before, after = (load(each, "dta", None)[1] for each in (content, patch(content, {0: 2.5}, [1])))
    assert after.variable_value_labels == before.variable_value_labels
    assert after.variable_value_labels["a" * 32] == {1: "long", "b": "refused"}


def test_stata_keeps_its_notes_and_is_sorted_only_as_far_as_it_still_is():
    content = stata(pd.DataFrame({"id": [1, 1, 2], "v": [1, 2, 3]}), version=114)
    note = b"_dta".ljust(33, b"\0") + b"note1".ljust(33, b"\0") + b"From the field\0"
    sort, notes = 109 + 2 * 34, 109 + 2 * 199 + 2
    content = (
        content[:sort]
        + struct.pack("<3h", 1, 2, 0)
        + content[sort + 6 : notes]
        + (struct.pack("<bi", 1, len(note)) + note + content[notes:])
    )
    after = patch(content, {0: 9})
    assert note in after and struct.unpack_from("<3h", after, sort) == (1, 0, 0)


@pytest.mark.parametrize(
    "options",
    [
        {"version": 114, "byteorder": ">"},
        {"version": 117, "convert_strl": ["story"]},
        {"version": 118, "convert_strl": ["story", "text"]},
        {"version": 119, "convert_strl": ["story"]},
    ],
    ids=lambda options: options["version"],
)
@settings(max_examples=4)
@given(st.sampled_from([7, 101, 0.1, -1e9 - 0.5]), st.frozensets(st.integers(0, 3), min_size=1, max_size=3))
def test_every_stata_type_takes_any_correction(options, value, dropped):
    frame = pd.DataFrame({kind: np.arange(5, dtype=kind) for kind in ("int8", "int16", "int32", "float32")})
    frame = frame.assign(text=[*"12345"], story=["same", "", "other", "same", "other"])
    content, corrected = stata(frame, **options), {name: {4: value} for name in frame.columns[:5]}
    changes = Changes("int8", ".", corrected.pop("int8"), dropped, np.ones(5), others=corrected)
    after = pd.read_stata(io.BytesIO(patched(content, read_table(content), changes)))
    expected = frame.assign(weight=1).drop(index=dropped)
    assert after.pop("story").tolist() == expected.pop("story").tolist()
    expected = expected.to_numpy(float, copy=True)
    expected[-1, :5] = value
    np.testing.assert_allclose(after.to_numpy(float), expected, rtol=1e-7)


def test_a_stata_variable_that_widens_keeps_its_lettered_missing_values():
    content = stata(pd.DataFrame({"v": np.int8([1, 77, 78])}), version=118).replace(b"\x01MN", b"\x01eg")
    after = pd.read_stata(io.BytesIO(patch(content, {0: 0.5})), convert_missing=True)
    assert list(map(str, after["v"])) == ["0.5", ".", ".b"]


def test_sas_keeps_its_special_missing_values(tmp_path):
    frame = pd.DataFrame({"v": [1, 2, 3.0], "w": [5, np.nan, 7]})
    content = written(tmp_path, "xport", frame)
    refused, missing = b"R" + bytes(7), b"." + bytes(7)
    assert refused in patch(content.replace(missing, refused), {0: 9}, [2])

    facts = load(content, "xport", None)[1]  # no library writes a SAS data set
    facts.missing_user_values = {"w": ["R"]}
    assert refused in converted(b"", "sas7bdat", frame.assign(w=[5, "R", 7]), facts)


def test_a_portable_file_is_a_loss_only_if_it_is_weighted(tmp_path):
    content = written(tmp_path, "por", pd.DataFrame({"V": [1, 2.0], "W": [3, 4.0]}))
    head, _, rest = content.replace(b"\r\n", b"").partition(b"70/1/V")
    text = head + b"61/W70/1/V" + rest
    weighted = b"".join(text[n : n + 80] + b"\r\n" for n in range(0, len(text), 80))
    for each, risk in ((content, Risk.NOTICE), (weighted, Risk.LOSS)):
        assert [c.risk for c in caveats(each, read_table(each), Changes("V", ".", {}, frozenset()))] == [risk]


def test_a_transport_file_of_several_data_sets_is_not_run_together(tmp_path):
    content = written(tmp_path, "xport", SURVEY, file_format_version=5)
    with pytest.raises(InputError, match="several data sets"):
        read_table(content + content[240:])
