"""A small table, and each kind of shared cause planted in it."""

import numpy as np
import pandas as pd

ROWS, POUNDS = 300, 2.20462
DAYS = np.arange(120, 170)


def table_of(sites="ABCDEF", dated=True):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(ROWS, 2)).round(2), columns=["a", "b"])
    table["y"] = (60 + 8 * table["a"] + 5 * table["b"] + rng.normal(0, 2, ROWS)).round(1)
    table["site"] = rng.choice(list(sites), ROWS)
    return table.assign(day=pd.date_range("2024-01-01", periods=ROWS)) if dated else table


TRUTH, SITE = table_of()["y"].to_numpy(), np.flatnonzero(table_of()["site"] == "C")


def planted(rows, change, table=None):
    table = table_of() if table is None else table
    table.loc[rows, "y"] = change(table["y"].to_numpy()[rows])
    return table


# The rows, their change, the kind, whether it is only asked, words of the message, and the repair's error.
CASES = {
    "pounds": (SITE, lambda y: (y * POUNDS).round(1), "unit", False, "looks like pounds (× 2.205)", 0),
    "inches": (SITE, lambda y: y / 2.54, "unit", False, "inches (÷ 2.54)", 0),
    "cents": (
        DAYS,
        lambda y: y * 100,
        "unit",
        False,
        "2024-04-30 to 2024-06-18, 50 rows, looks 100 times",
        0,
    ),
    "lenient": (SITE, lambda y: y + 10, "offset", True, "higher than similar rows", 1),
    "a quarter more": (SITE, lambda y: (y * 1.27).round(1), "offset", True, "% higher", 2),
    "careless": (SITE, lambda y: y[::-1], "scatter", False, "strays", None),
    "backwards": (SITE, lambda y: 125 - y, "reversed", False, "backwards", 1),
    "drift": (np.arange(220, ROWS), lambda y: y + np.linspace(0, 20, 80), "drift", True, "drifts", 2),
    "stuck": (DAYS, lambda y: y[0], "stuck", False, "stays at", None),
    "slipped": (DAYS, lambda y: np.roll(y, 1), "slipped", False, "1 row too far down", 0),
    "mostly slipped": (
        np.arange(9, ROWS),
        lambda y: np.roll(y, -2),
        "slipped",
        False,
        "2 rows too far up",
        0,
    ),
    "one site, later": (SITE[25:], lambda y: y * POUNDS, "unit", False, "Site C, day 2024", 0),
    "most days in pounds": (np.arange(90, ROWS), lambda y: (y * POUNDS).round(1), "unit", False, "pounds", 0),
}
