"""Arrow's typed columns as cells, and the dates that Python cannot hold."""

import pandas as pd
import pyarrow as pa

CALENDAR_SECONDS = (-62_135_596_800, 253_402_300_799)  # the years 1 to 9999, which Python's dates can hold
FAR_DATES = "Dates outside the years 1 to 9999 were read as blank, and are kept in the file: {}."


def to_cells(table: pa.Table) -> pd.DataFrame:
    """Integers stay Arrow's: one blank would otherwise turn a column of long ids into rounded floats."""
    return table.to_pandas(
        ignore_metadata=True,
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None,
    )
