"""One mistake behind many labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np


class CauseKind(StrEnum):
    UNIT = "unit"
    OFFSET = "offset"
    SCATTER = "scatter"
    REVERSED = "reversed"
    DRIFT = "drift"
    STUCK = "stuck"
    SLIPPED = "slipped"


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

    def summary(self) -> dict[str, Any]:
        return {"id": self.id, "kind": self.kind.value, "message": self.message, "rows": len(self.rows)}
