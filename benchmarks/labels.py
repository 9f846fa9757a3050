"""The labels of the typo suite. Constants are set on `DEVELOPMENT`; `HELD_OUT` is only ever reported."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rnf_core.bench.trial import seed_of
from rnf_core.features.dataset import Dataset, build_dataset
from rnf_core.io.archive import read_file
from rnf_core.io.reading import read_table
from rnf_core.io.table import Reading, Table
from rnf_core.schema.survey import Plan

_ANSWERS = ("is_error", "true_target")
Shape = Callable[[np.ndarray, np.random.Generator], np.ndarray]


class Source(NamedTuple):
    """A column of a file, or a label drawn from a standard normal signal."""

    origin: str | Shape
    label: str = "target"
    ignore: Sequence[str] = ()
    rows: int = 1_000


def _table(name: str, label: str = "target", rows: int = 1_000) -> Source:
    return Source(f"tables/{name}.csv.gz", label, rows=rows)


def _noisy(signal: np.ndarray, scatter: float, rng: np.random.Generator) -> np.ndarray:
    return signal + rng.normal(0, scatter, len(signal))


DEVELOPMENT = {
    **{
        name: _table(name)
        for name in ("abalone", "auto_mpg", "bike_hour", "california_housing", "concrete", "cps1988_wages")
    },
    **{name: _table(name) for name in ("diamonds", "energy", "protein", "wine_red", "yacht")},
    "california: population": _table("california_housing", "population"),
    "concrete: slag (zeros)": _table("concrete", "blast_furnace_slag"),
    "cps1988: education": _table("cps1988_wages", "education"),
    "wine_red: sugar (tail)": _table("wine_red", "residual_sugar"),
    "bike: humidity (bounded)": _table("bike_hour", "hum"),
    "auto_mpg: weight (tiny)": _table("auto_mpg", "weight", 40),
    "doctor visits (counts)": Source("awkward/doctor_visits.csv", "true_target", ["target"]),
    "medical claims (zeros, tail)": Source("awkward/medical_claims.csv", "true_target", ["target"]),
    "simulated earnings (zeros)": Source(
        lambda s, rng: (_noisy(s, 1.5, rng) > -0.5) * np.exp(9.5 + _noisy(0.3 * s, 0.8, rng)).round()
    ),
    "simulated lengths (tail)": Source(lambda s, rng: np.exp(_noisy(6 + 0.5 * s, 0.9, rng)).round()),
    "simulated marks (bounded)": Source(lambda s, rng: _noisy(80 + 12 * s, 9, rng).clip(0, 100).round()),
}
# No file here gives a label to DEVELOPMENT, or gave one to the hard suite's or the real errors' constants.
HELD_OUT = {
    "wheat yield": Source("wild/azodyn_wheat.csv", "Rdt"),
    "ozone": Source("wild/ozone_complet.txt", "maxO3"),
    "beer sales": Source("wild/beer_consumption.csv", "Consumo de cerveja (litros)"),
    "fuel use": Source("wild/car_fuel.csv", "consume"),
    "trip distance (tail)": Source("wild/car_fuel.csv", "distance"),
    "film takings (tail)": Source("wild/disney_gross.csv", "total_gross"),
    "used car prices (tail)": Source("wild/quikr_cars.csv"),
    "fire weather index": Source("wild/algerian_forest_fires.csv", "FWI"),
    "rain (zeros)": Source("wild/algerian_forest_fires.csv", "Rain"),
    "imported car prices": Source("wild/auto_imports.csv", "25"),
    "building prices": Source("wild/residential_building.xlsx", "V-9"),
    "grade averages (bounded)": Source("wild/gpa.csv", "univ_GPA"),
    "city temperatures (tiny)": Source("wild/temperatures_europe.csv", "Moyenne"),
    "house prices by area": Source("wild/chicago_price_per_sqft_utf16.csv", "March 2019"),
    "chick weights": Source("awkward/chick_weights.csv", "true_target", ["target"]),
    "air humidity (bounded)": Source("awkward/thermometer.csv", "RH", ["target"]),
    "simulated orders (counts)": Source(
        lambda s, rng: 1.0 * rng.poisson(rng.gamma(3, np.exp(1 + 0.7 * s) / 3))
    ),
    "simulated payouts (zeros, tail)": Source(
        lambda s, rng: ((rng.random(len(s)) < 0.5) * rng.gamma(2, 300 * np.exp(0.6 * s))).round(2)
    ),
    "simulated shares (bounded)": Source(lambda s, rng: (100 * rng.beta(6 * np.exp(0.8 * s), 2)).round(1)),
    "simulated heights (tiny)": Source(lambda s, rng: _noisy(170 + 7 * s, 5, rng).round(), rows=50),
}


def load(name: str, source: Source, folder: Path) -> Dataset:
    """A shuffled sample of the rows that have a label."""
    rng = np.random.default_rng(seed_of(name))
    if isinstance(source.origin, str):
        table = read_table(read_file(folder / source.origin))
    else:
        values = rng.normal(size=(source.rows, 5))
        signal = values @ [0.7, 0.5, 0.3, 0, 0] + 0.4 * values[:, 0] * values[:, 3]
        table = Table(
            pd.DataFrame(values).add_prefix("x").assign(target=source.origin(signal, rng)), Reading("frame")
        )
    answers = [column for column in _ANSWERS if column in table.cells and column != source.label]
    plan = Plan(source.label, [*source.ignore, *answers], kind="number")  # clean grades would give typos away
    rows = rng.permutation(np.flatnonzero(~np.isnan(build_dataset(table, plan).labels)))[: source.rows]
    sample = table.cells.iloc[rows].reset_index(drop=True)
    return build_dataset(replace(table, cells=sample, misaligned=rows[:0]), plan)
