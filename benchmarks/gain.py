"""Does "Did cleaning help?" find a gain where there is one, and none where there is none?"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, show

from rnf_core import audit

MISALIGNED = 0.05


def study(table: pd.DataFrame, labels: pd.Series, method: str, test: pd.DataFrame | None = None) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        result = audit(table.drop(columns=labels.name), labels, method=method)
        gain = result.save("study", workspace=scratch).measure_gain(test)
    lines = gain.table.reindex(["dropped", "random"])
    return {**lines.loc["dropped"], "at random": lines.loc["random", "gain"], "claimed": gain.helped}


def diamonds(folder: Path, rows: int) -> pd.DataFrame:
    whole = pd.read_csv(folder / "diamonds.csv.gz").sample(2 * rows, random_state=0)
    table, trusted, rng = whole[:rows], whole[rows:], np.random.default_rng(0)
    mistyped = table["target"] * rng.choice(
        [1, 10, 0.1], rows, p=[1 - MISALIGNED, MISALIGNED / 2, MISALIGNED / 2]
    )
    shuffled = pd.Series(rng.permutation(table["target"]), table.index, name="target")
    cases = {
        "slipped, held out": (mistyped, "auto"),
        "slipped, trusted test": (mistyped, "auto", trusted),
        "shuffled, auto": (shuffled, "auto"),
        "shuffled, RNF": (shuffled, "rnf"),
    }
    return pd.DataFrame.from_dict({name: study(table, *case) for name, case in cases.items()}, orient="index")


def shuffled_tables(folder: Path, rows: int) -> pd.DataFrame:
    """With RNF, which drops about a quarter of any table, and so steadies the model."""
    lines = {}
    for path in sorted(folder.glob("*.csv.gz")):
        table = pd.read_csv(path).sample(frac=1, random_state=0)[:rows]
        labels = table.iloc[:, -1].sample(frac=1, random_state=1).set_axis(table.index)
        lines[path.name.removesuffix(".csv.gz")] = study(table, labels, "rnf")
    return pd.DataFrame.from_dict(lines, orient="index")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", choices=["diamonds", "shuffled"])
    asked = options.parse_args()
    if asked.only != "shuffled":
        show("Diamonds, 1,500 rows", diamonds(asked.data / "tables", 1_500))
    if asked.only != "diamonds":
        show("Shuffled labels, at most 600 rows", shuffled_tables(asked.data / "tables", 600))
