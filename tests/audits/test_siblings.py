"""Every standing correction to a file is applied, or named as left out."""

import pandas as pd
import pytest
from helpers import people, rnf, save

TABLE = people(40)


@pytest.fixture
def audits(tmp_path):
    """Two columns of one file, each with a correction."""
    ages, pulses = (
        save(tmp_path / "in.csv", TABLE.to_csv(index=False), label=label, name=f"{label}s")
        for label in ("age", "pulse")
    )
    ages.decide([0, 1], "correct", 33)
    pulses.decide(2, "correct", 150)
    return ages, pulses


def exported(tmp_path, name, *options):
    code, _, said = rnf("export", name, "--what", "cleaned", "--out", tmp_path / "out.csv", *options)
    assert code == 0, said
    return pd.read_csv(tmp_path / "out.csv"), said


def test_a_second_audit_of_a_column_names_the_first_or_joins_it(audits, tmp_path):
    again = save(tmp_path / "in.csv", TABLE.to_csv(index=False), name="again")
    again.decide(1, "keep")
    again.decide(3, "correct", 44)
    said = exported(tmp_path, "again")[1]
    assert "Left out, from the audit 'ages' of the same data: 2 cells of 'age' changed" in said
    assert "Left out, from the audit 'pulses'" in said
    with pytest.warns(UserWarning, match="Left out, from the audit 'ages'"):
        again.cleaned(including=["pulses"])

    for name, others in (("again", ("ages", "pulses")), ("pulses", ("again", "ages"))):
        table, said = exported(tmp_path, name, "--with", others[0], "--with", others[1])
        assert (
            table["age"][:4].tolist() == [33, TABLE["age"][1], TABLE["age"][2], 44]
            and table["pulse"][2] == 150
        )
        assert "Left out" not in said and "another audit decided otherwise: id 0001" in said


def test_next_months_file_names_the_other_columns_corrections_until_they_are_carried(audits, tmp_path):
    ages, pulses = audits
    pd.concat([TABLE, people(50)[40:]]).to_csv(later := tmp_path / "later.csv", index=False)
    ages.next_version(later, name="ages 2")
    pulses.rename("heart")
    assert (
        "from the audit 'heart' of an earlier version: 1 cell of 'pulse'" in exported(tmp_path, "ages 2")[1]
    )

    pulses.next_version(later, name="heart 2")
    said = exported(tmp_path, "ages 2")[1]
    assert "earlier version" not in said and "from the audit 'heart 2' of the same data" in said
    table, said = exported(tmp_path, "ages 2", "--with", "heart 2")
    assert (table["age"][0], table["pulse"][2]) == (33, 150) and "Left out" not in said
