import pandas as pd
import pytest
from helpers import people

from rnf_core.base.files import file_stem
from rnf_core.io.reading import read_table
from rnf_core.io.table import Reading, Table
from rnf_core.schema.row_names import RowNames
from rnf_core.schema.survey import survey_columns


@pytest.mark.parametrize("ending", [".csv", ".csv.gz", ".sas7bdat", ".XLSX", ".gz", ""])
def test_a_stem_keeps_the_points_of_a_name(ending):
    assert file_stem(f"data/preise.2026.01{ending}") == "preise.2026.01"


def test_a_row_is_named_by_its_key_or_else_as_its_file_counts():
    def names(table):
        return RowNames.of(table, survey_columns(table).columns).names([0, 7])

    plain = people(30).drop(columns="id")
    assert names(read_table(people(30).to_csv(index=False).encode())) == ["id 0000", "id 0007"]
    assert names(read_table(plain.to_csv(index=False).encode())) == ["line 2", "line 9"]
    assert names(read_table(plain.to_parquet())) == ["record 1", "record 8"]
    assert names(Table(pd.DataFrame(plain), Reading("frame"))) == ["row 0", "row 7"]
