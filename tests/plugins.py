"""The examples of docs/extending.md as an installed package, and a file that needs all three."""

import re

import numpy as np
import pandas as pd
from helpers import ROOT

NAMES = ("letter_grades", "feather_files", "ridge_residual")


def install(folder):
    """Returns the environment in which they are found."""
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "extending.md").read_text("utf-8"), re.S)
    (info := folder / "examples-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: examples\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[rnf_audit.plugins]\n" + "".join(f"{n} = {n}\n" for n in NAMES))
    for name, example in zip(NAMES, examples, strict=True):
        (folder / f"{name}.py").write_text(example)
    return {"PYTHONPATH": str(folder)}


def pupils(seed=0, rows=200):
    """The pupil in row 0 has earned an A."""
    rng = np.random.default_rng(seed)
    marks = np.r_[5.2, rng.uniform(-0.5, 5.49, rows - 1)]
    table = pd.DataFrame(
        {"essay": marks + rng.normal(0, 0.2, rows), "exam": marks + rng.normal(0, 0.2, rows)}
    )
    return table.round(2).assign(grade=np.array(list("FEDCBA"))[marks.round().astype(int)])
