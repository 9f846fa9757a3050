"""One mistake behind many labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from rnf_core.base.other_cells import cells_text
from rnf_core.features.dataset import Dataset

STRETCH_ID = re.compile(r"(.*-rows)-(\d+)-(\d+)")
STRETCH = re.compile(r"(?<=stretch from )row (\d+) to (\d+)")  # in a message


class CauseKind(StrEnum):
    UNIT = "unit"
    OFFSET = "offset"
    SCATTER = "scatter"
    REVERSED = "reversed"
    DRIFT = "drift"
    STUCK = "stuck"
    MISALIGNED = "slipped"
    COLUMNS = "columns"
    CONFUSED = "confused"
    SPELLING = "spelling"


@dataclass(frozen=True, eq=False)
class Cause:
    id: str  # the same on every scoring that finds this cause
    kind: CauseKind
    message: str
    rows: np.ndarray  # positions in the input, ascending
    repaired: np.ndarray | None  # a value for each of `rows`, NaN where there is none
    strength: float  # the evidence, in standard errors
    is_question: bool  # it could be real, so its rows are not flagged until a reviewer says that it is not
    picture: Mapping[str, Any]  # plain lists and numbers, which `report.cause_figures` draws
    companions: Mapping[str, float] = field(default_factory=dict)  # other columns that are off, and by what
    takes_the_label: str = ""  # the column in which the rows' given labels belong
    whole_rows: int | None = None  # how many rows it has in a folder of which the audit holds only some

    @property
    def size(self) -> int:
        return int(self.whole_rows or len(self.rows))

    @property
    def statement(self) -> str:
        """The message without the question that ends it."""
        return re.sub(r"(?<=\.) [^.]*\?$", "", self.message)

    @property
    def symptom(self) -> str:
        """The statement without its count of rows."""
        return re.sub(r", [\d,]+ rows?,", "", self.statement, count=1)

    @property
    def subject(self) -> str:
        """Whose labels they are, such as "Site C"."""
        return re.split(r", [\d,]+ rows, ", self.message)[0]

    @property
    def is_stretch(self) -> bool:
        """Whether its rows follow each other in time or in the file, rather than share a source."""
        return STRETCH_ID.fullmatch(self.id) is not None

    def other_values(self, dataset: Dataset, rows: np.ndarray) -> dict[str, np.ndarray]:
        """For these of its rows, what the repair writes into columns beside the label."""
        moved = {self.takes_the_label: dataset.labels[rows]} if self.takes_the_label else {}
        known = (name for name in self.companions if name in dataset.numbers)
        return moved | {name: dataset.numbers[name][rows] / self.companions[name] for name in known}

    def other_cells(self, dataset: Dataset, rows: np.ndarray) -> list[str]:
        """The same, as a text for each row."""
        columns = {name: values.tolist() for name, values in self.other_values(dataset, rows).items()}
        return [
            cells_text(
                {n: float(f"{cells[at]:.14g}") for n, cells in columns.items() if not np.isnan(cells[at])}
            )
            for at in range(len(rows))
        ]

    def summary(self) -> dict[str, Any]:
        return {"id": self.id, "kind": self.kind.value, "message": self.message, "rows": self.size}


def respelt(labels: np.ndarray, causes: Sequence[Cause]) -> np.ndarray:
    """With each spelling that one of these causes names in place of its class's own."""
    labels = labels.copy()
    for cause in sorted(
        (each for each in causes if each.kind is CauseKind.SPELLING), key=lambda each: each.id
    ):
        labels[cause.rows] = cause.repaired
    return labels
