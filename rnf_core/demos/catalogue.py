"""The demos by name. Each writes an ordinary input file, which is then audited like any other."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from rnf_core.demos.clinics import clinics
from rnf_core.demos.digits import digits
from rnf_core.demos.portraits import distinct_portraits
from rnf_core.demos.reviews import reviews
from rnf_core.features.inputs import Inputs, PictureOptions
from rnf_core.features.pictures.presets import CLASSICAL
from rnf_core.schema.survey import Plan

_PORTRAITS = 420


@dataclass(frozen=True)
class Demo:
    title: str
    blurb: str
    origin: str
    make: Callable[[Path, np.random.Generator], tuple[Inputs, np.ndarray]]
    """Writes the data into a folder; returns its inputs and the rows with planted errors."""


def _portraits(folder: Path, rng: np.random.Generator) -> tuple[Inputs, np.ndarray]:
    ages = rng.integers(3, 90, _PORTRAITS)
    labels, planted = ages.copy(), rng.choice(_PORTRAITS, 36, replace=False)
    for row in planted[:32]:
        labels[row] = rng.choice([age for age in range(3, 90) if abs(age - ages[row]) >= 25])
    labels[planted[32:34]] = 999
    labels[planted[34:]] *= 10
    names = [f"portrait{row:03}.jpg" for row in range(_PORTRAITS)]
    with zipfile.ZipFile(folder / "portraits.zip", "w") as archive:
        archive.writestr("ages.csv", pd.DataFrame({"file": names, "age": labels}).to_csv(index=False))
        for name, content in zip(names, distinct_portraits(ages, rng), strict=True):
            archive.writestr(name, content)
    return Inputs(
        str(folder / "portraits.zip"), Plan("age"), pictures=PictureOptions(model=CLASSICAL)
    ), planted


def _life_expectancy(folder: Path, rng: np.random.Generator) -> tuple[Inputs, np.ndarray]:
    from plotly.data import gapminder

    table = gapminder()[["country", "continent", "year", "pop", "gdpPercap", "lifeExp"]].round(
        {"gdpPercap": 0, "lifeExp": 1}
    )
    table.columns = ["country", "continent", "year", "population", "income", "life expectancy"]
    labels, planted = table["life expectancy"].to_numpy(copy=True), rng.choice(len(table), 70, replace=False)
    labels[planted[:52]] += rng.choice([-1, 1], 52) * rng.uniform(5, 22, 52)
    labels[planted[52:64]] *= rng.choice([0.1, 10], 12)
    labels[planted[64:]] = 0
    table.assign(**{"life expectancy": labels.round(1)}).astype({"income": int}).to_csv(
        folder / "gapminder.csv", index=False
    )
    return Inputs(str(folder / "gapminder.csv"), Plan("life expectancy")), planted


def _nuclei(folder: Path, rng: np.random.Generator) -> tuple[Inputs, np.ndarray]:
    from sklearn.datasets import load_breast_cancer

    nuclei = load_breast_cancer(as_frame=True).data
    table = nuclei.filter(like="mean ").drop(columns=["mean radius", "mean perimeter"])
    table = table.rename(columns=lambda name: name.removeprefix("mean ")).join(nuclei["worst radius"])
    labels, planted = table["area"].to_numpy(copy=True), rng.choice(len(table), 28, replace=False)
    labels[planted] *= rng.choice([0.1, 0.5, 2, 10, -1], len(planted))
    table.assign(area=labels.round(1)).to_csv(folder / "cell-nuclei.csv", index=False)
    return Inputs(str(folder / "cell-nuclei.csv"), Plan("area")), planted


DEMOS = {
    "portraits": Demo(
        "Ages on portraits",
        "420 faces, some with the wrong age. The features come from the pixels.",
        "These portraits are synthetic: the project draws them in code.",
        _portraits,
    ),
    "digits": Demo(
        "Handwritten digits",
        "700 scans in a folder for each digit. Some are in the wrong one, above all sevens among the ones.",
        "Real data from Alpaydin and Kaynak (UCI, CC BY 4.0), as bundled with scikit-learn.",
        digits,
    ),
    "reviews": Demo(
        "Graded reviews",
        "500 hotel reviews from Terrible to Excellent. Some guests read the scale backwards.",
        "These reviews are synthetic: the project writes them in code.",
        reviews,
    ),
    "clinics": Demo(
        "One site in pounds",
        "800 body weights from eight clinics. One wrote pounds, and there are a few typos.",
        "These people are synthetic: the project generates them.",
        clinics,
    ),
    "gapminder": Demo(
        "Life expectancy",
        "142 countries over 55 years, with typos and placeholders.",
        "Real data from Gapminder (CC BY 4.0), as bundled with Plotly.",
        _life_expectancy,
    ),
    "nuclei": Demo(
        "Lab measurements",
        "569 areas of cell nuclei, some doubled, ten times off or with a stray sign.",
        "Real data from Wolberg, Street and Mangasarian (UCI, CC BY 4.0), as bundled with scikit-learn.",
        _nuclei,
    ),
}
