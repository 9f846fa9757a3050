"""Size limits. Each can be changed through the environment variable of the same name."""

import os
from enum import Enum

from rnf_core.base.errors import InputError

MEGABYTE = 1_000_000


class Limit(Enum):
    RNF_MAX_FILE_MB = (2_000, "MB")
    RNF_MAX_UNPACKED_MB = (8_000, "MB once unpacked")
    RNF_MAX_CELLS = (200_000_000, "cells")
    RNF_MEMORY_CELLS = (25_000_000, "cells")  # a larger folder of Parquet files is scored in a stream
    RNF_MAX_FILES = (500_000, "files")
    RNF_MAX_PIXELS = (120_000_000, "pixels")

    @property
    def most(self) -> float:
        setting = os.environ.get(self.name, self.value[0])
        try:
            return float(setting)
        except ValueError:
            raise InputError(f"{self.name} is {setting!r}. Set it to a number.") from None

    def check(self, amount: float, subject: str) -> None:
        if amount > self.most:
            raise InputError(
                f"{subject} is over the limit of {self.most:,.0f} {self.value[1]}. "
                f"Use a smaller input, or raise the limit with {self.name}."
            )
