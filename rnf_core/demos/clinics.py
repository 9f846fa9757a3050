"""Body weights from eight clinics, one of which wrote pounds."""

from pathlib import Path

import numpy as np
import pandas as pd

from rnf_core.features.inputs import Inputs
from rnf_core.schema.survey import Plan

_PEOPLE, _POUNDS = 800, 2.20462


def true_weights(rng: np.random.Generator) -> pd.DataFrame:
    is_man = rng.random(_PEOPLE) < 0.5
    height = rng.normal(164 + 13 * is_man, 6.5)
    mass_index = rng.lognormal(np.log(25.5), 0.14, _PEOPLE)
    return pd.DataFrame(
        {
            "site": rng.choice(list("ABCDEFGH"), _PEOPLE),
            "sex": np.where(is_man, "M", "F"),
            "age": rng.integers(18, 80, _PEOPLE),
            "height": height.round(),
            "waist": rng.normal(18 + 2.5 * mass_index + 8 * is_man, 3).round(),
            "arm": rng.normal(9 + 0.8 * mass_index + 1.5 * is_man, 1.1).round(1),
            "weight": (mass_index * (height / 100) ** 2).round(1),
        }
    ).astype({"height": int, "waist": int})


def clinics(folder: Path, rng: np.random.Generator) -> tuple[Inputs, np.ndarray]:
    table = true_weights(rng)
    weights, in_pounds = table["weight"].to_numpy(copy=True), np.flatnonzero(table["site"] == "C")
    typos = rng.choice(np.flatnonzero(table["site"] != "C"), 8, replace=False)
    weights[in_pounds] *= _POUNDS
    weights[typos[:3]] *= 10
    weights[typos[3:]] += rng.choice([-30, 30], len(typos) - 3)
    table.assign(weight=weights.round(1)).to_csv(folder / "clinics.csv", index=False)
    return Inputs(str(folder / "clinics.csv"), Plan("weight")), np.r_[in_pounds, typos]
