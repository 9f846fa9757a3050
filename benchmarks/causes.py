"""Shared causes planted in real tables, and what the stage that looks for them finds and costs."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, show
from plotly.data import gapminder
from sklearn.metrics import average_precision_score

from rnf_core.base.labels import precision, round_to
from rnf_core.detect.causes.cause import Cause
from rnf_core.detect.causes.stage import examine
from rnf_core.detect.settings import Settings
from rnf_core.features.dataset import Dataset, build_dataset
from rnf_core.io.reading import read_table
from rnf_core.pipeline import rank
from rnf_core.schema.survey import Plan

ROWS, COST_ROWS = 1_000, 100_000
# The constants were set on these tables with seed 0. The others were only measured.
DEVELOPMENT = (
    "abalone",
    "auto_mpg",
    "california_housing",
    "cps1988_wages",
    "energy",
    "power_plant",
    "wine_red",
)


@dataclass
class Case:
    """A table with random sites and daily dates, into which causes are planted."""

    table: pd.DataFrame
    labels: np.ndarray
    rng: np.random.Generator
    planted: list[tuple[str, np.ndarray]]

    def site(self, name: str = "C") -> np.ndarray:
        return np.flatnonzero(self.table["site"] == name)

    def days(self, share: float = 1 / 8) -> np.ndarray:
        length = int(share * len(self.labels))
        return self.rng.integers(1, len(self.labels) - length) + np.arange(length)

    def plant(self, kind: str, rows: np.ndarray, change: Callable[[np.ndarray], np.ndarray]) -> "Case":
        self.labels[rows] = change(self.labels[rows])
        self.planted.append((kind, rows))
        return self

    def times(self, rows: np.ndarray, factor: float) -> "Case":
        return self.plant("unit", rows, lambda values: values * factor)

    def plus(self, rows: np.ndarray, deviations: float | np.ndarray, kind: str = "offset") -> "Case":
        return self.plant(kind, rows, lambda values: values + deviations * self.table["target"].std())

    def drifting(self, rows: np.ndarray) -> "Case":
        return self.plus(rows, np.linspace(0, 2, len(rows)), "drift")

    def stuck(self) -> "Case":
        return self.plant("stuck", self.days(), lambda values: values[0])

    def misaligned(self, rows: np.ndarray) -> "Case":
        return self.plant("slipped", rows, lambda values: np.roll(values, 1))

    def rounded(self) -> "Case":
        """As a file would hold them: no finer than the other labels."""
        self.labels = round_to(self.labels, precision(self.table["target"].to_numpy(), share=0.99))
        return self

    def with_slips(self) -> "Case":
        rows = self.rng.choice(len(self.labels), len(self.labels) // 20, replace=False)
        self.labels[rows] = self.rng.permutation(self.labels[rows]) * self.rng.choice(
            [1, 1, 10, 0.1], len(rows)
        )
        return self

    def with_unlike_sites(self) -> "Case":
        """Sites that see different rows, by the feature that says most about the label."""
        ranks = self.table.select_dtypes("number").rank(pct=True).fillna(0.5)
        best = ranks.drop(columns="target").corrwith(ranks["target"]).abs().idxmax()
        place = (ranks[best] + self.rng.normal(0, 0.25, len(ranks))).rank(pct=True)
        self.table["site"] = self.rng.permutation(list("ABCDEFGH"))[(place * 7.999).astype(int)]
        return self

    def with_true_differences(self) -> "Case":
        effects = self.rng.normal(0, 0.1 * self.table["target"].std(), 8)
        self.labels += effects[pd.factorize(self.table["site"])[0]]
        self.table["target"] = self.labels.copy()
        return self

    def undated(self) -> "Case":
        del self.table["day"]
        return self


SUITE: dict[str, Callable[[Case], Case]] = {
    "site × 2.20462": lambda c: c.times(c.site(), 2.20462),
    "site × 2.54": lambda c: c.times(c.site(), 2.54),
    "site ÷ 2.20462": lambda c: c.times(c.site(), 1 / 2.20462),
    "site × 1,000": lambda c: c.times(c.site(), 1000),
    "site + 1 sd": lambda c: c.plus(c.site(), 1),
    "site − 1 sd": lambda c: c.plus(c.site(), -1),
    "site careless": lambda c: c.plant("scatter", c.site(), lambda v: c.rng.choice(c.labels, len(v))),
    "days × 10": lambda c: c.times(c.days(), 10),
    "days × 0.1": lambda c: c.times(c.days(), 0.1),
    "days × 1.60934": lambda c: c.times(c.days(), 1.60934),
    "days stuck": Case.stuck,
    "days slipped": lambda c: c.misaligned(c.days()),
    "site reversed": lambda c: c.plant("reversed", c.site(), lambda v: c.labels.min() + c.labels.max() - v),
    "last quarter drifts to 2 sd": lambda c: c.drifting(np.arange(3 * len(c.labels) // 4, len(c.labels))),
    "site × 2.20462 and days × 10": lambda c: c.times(c.site(), 2.20462).times(c.days(), 10),
    "site + 1 sd and days stuck": lambda c: c.plus(c.site(), 1).stuck(),
    "two sites, × 2.54 and ÷ 1,000": lambda c: c.times(c.site(), 2.54).times(c.site("F"), 0.001),
    "3% of days × 10": lambda c: c.times(c.days(0.03), 10),
    "one site's later days × 2.20462": lambda c: c.times(c.site()[len(c.site()) // 2 :], 2.20462),
    "site × 2.20462, rounded": lambda c: c.times(c.site(), 2.20462).rounded(),
    "days × 1.60934, rounded": lambda c: c.times(c.days(), 1.60934).rounded(),
    "site × 2.20462, 5% slips": lambda c: c.with_slips().times(c.site(), 2.20462),
    "days slipped, 5% slips": lambda c: c.with_slips().misaligned(c.days()),
    "unlike sites, one × 2.20462": lambda c: c.with_unlike_sites().times(c.site(), 2.20462),
    "sites differ, one + 1 sd": lambda c: c.with_true_differences().plus(c.site(), 1),
    "no date, rows × 10": lambda c: c.undated().times(c.days(), 10),
    "no date, 90% slipped": lambda c: c.undated().misaligned(np.arange(len(c.labels) // 10, len(c.labels))),
}
NOTHING: dict[str, Callable[[Case], Case]] = {
    "nothing": lambda c: c,
    "5% slips": Case.with_slips,
    "unlike sites": Case.with_unlike_sites,
    "sites differ": Case.with_true_differences,
}


def part_of(name: str) -> str:
    return "development" if name in DEVELOPMENT else "unseen"


def dataset_of(table: pd.DataFrame, **plan: object) -> Dataset:
    content = table.to_csv(index=False).encode()
    return build_dataset(read_table(content), Plan("target", **plan))


def fresh_case(published: pd.DataFrame, seed: int, rows: int = ROWS) -> Case:
    rng = np.random.default_rng(seed)
    table = published.drop(columns="dteday", errors="ignore")
    table = table.sample(min(rows, len(table)), random_state=rng).reset_index(drop=True)
    table["site"] = rng.choice(list("ABCDEFGH"), len(table))
    table["day"] = pd.date_range(end="2024-12-31", periods=len(table)).strftime("%Y-%m-%d")
    return Case(table, table["target"].to_numpy(float, copy=True), rng, [])


def f1(found: np.ndarray, planted: np.ndarray) -> float:
    return 2 * len(np.intersect1d(found, planted)) / (len(found) + len(planted))


def marks(case: Case, causes: list[Cause]) -> Iterator[dict[str, float]]:
    truth = case.table["target"].to_numpy(float)
    false = sum(all(f1(cause.rows, rows) < 0.3 for _, rows in case.planted) for cause in causes)
    for kind, rows in case.planted:
        best = max(causes, key=lambda cause: f1(cause.rows, rows), default=None)
        is_located = best is not None and f1(best.rows, rows) >= 0.8
        is_right = is_located and best.kind == kind
        mark = {"located": is_located, "right kind": is_right, "false causes": false / len(case.planted)}
        if is_right:
            mark["certain"] = not best.is_question
        if is_right and kind == "unit":
            mark["restored"] = np.isclose(best.repaired, truth[best.rows], rtol=1e-9, atol=0).mean()
        yield mark


def run_suite(tables: dict[str, pd.DataFrame], seed: int, only: str) -> None:
    lines, false = [], []
    for name, published in tables.items():
        part = part_of(name)
        plain = fresh_case(published, seed + sum(map(ord, name))).table
        built = dataset_of(plain)
        for title, plant in (SUITE | NOTHING).items():
            if not re.search(only, title):
                continue
            rng = np.random.default_rng([seed, *map(ord, name + title)])
            case = plant(Case(plain.copy(), plain["target"].to_numpy(float, copy=True), rng, []))
            dataset = built if case.table.equals(plain) else dataset_of(case.table)
            causes = examine(replace(dataset, labels=case.labels)).causes
            found = list(marks(case, causes))
            lines += [{"part": part, "case": title} | mark for mark in found]
            if not case.planted:
                false.append({"case": title, "tables": 1, "false causes": len(causes)})
            if not all(m["right kind"] and not m["false causes"] for m in found) or (causes and not found):
                print(f"{name}, {title}:", [cause.message for cause in causes], flush=True)
    if lines:
        results = pd.DataFrame(lines).set_index(["part", "case"]).astype(float)
        show("Planted causes", results.groupby("case", sort=False).mean())
        show("All of them", results.groupby("part").mean().assign(causes=results.groupby("part").size()))
    if false:
        show("Nothing planted", pd.DataFrame(false).groupby("case", sort=False).sum())


def run_published(tables: dict[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        categories = [
            c for c in table if c != "target" and 2 <= table[c].nunique() <= 12 and table[c].dtype.kind == "O"
        ]
        trials = {"first 1,000 rows": (table[:ROWS], {}), "whole": (table, {})}
        for column in categories:
            trials[f"{column} as a source"] = (
                table.sample(min(ROWS, len(table)), random_state=0),
                {column: "source"},
            )
        for title, (rows, roles) in trials.items():
            causes = examine(dataset_of(rows, roles=roles)).causes
            print(f"{name}, {title}:", [cause.message for cause in causes], flush=True)


def ranked_precision(table: pd.DataFrame) -> tuple[float, list[Cause]]:
    ranking = rank(dataset_of(table.drop(columns=["is_error", "true_target"], errors="ignore")), Settings())
    return average_precision_score(table["is_error"], -ranking.column("place")), list(ranking.causes)


def panels(seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Countries by year, with 3% of the labels off by a tenth to a half, or by a factor of ten."""
    for label, others in (("lifeExp", ["pop", "gdpPercap"]), ("gdpPercap", ["lifeExp"]), ("pop", [])):
        rng = np.random.default_rng(seed)
        table = gapminder()[["country", "continent", "year", *others, label]].rename(
            columns={label: "target"}
        )
        sizes = 1 + rng.uniform(0.1, 0.5, len(table)) * rng.choice([-1, 1], len(table))
        is_error = rng.random(len(table)) < 0.03
        factors = np.where(is_error, np.where(rng.random(len(table)) < 0.2, 10, sizes), 1)
        yield (
            f"gapminder {label}",
            table.assign(target=(table["target"] * factors).round(1), is_error=is_error),
        )


def run_subjects(folder: Path, seed: int) -> None:
    for name in ("thermometer", "rater_panel", "chick_weights", "pig_weights"):
        found, causes = ranked_precision(pd.read_csv(folder / "awkward" / f"{name}.csv"))
        print(f"{name}: average precision {found:.3f}", [cause.message for cause in causes], flush=True)
    results = {}
    for name, table in panels(seed):
        logs = np.log(table["target"])
        results[name] = {"ours": ranked_precision(table)[0]}
        for window in (3, 5):
            medians = logs.groupby(table["country"]).rolling(window, 1, center=True).median().droplevel(0)
            gaps = (logs - medians).abs()
            results[name][f"rolling median of {window}"] = average_precision_score(table["is_error"], gaps)
    show("Regions by year: average precision", pd.DataFrame(results).T)


def run_cost(published: pd.DataFrame, seed: int) -> None:
    """In processor time, so that other work on the machine does not count."""
    rows = pd.concat([published] * (1 + COST_ROWS // len(published)))
    results = {}
    for title in ("nothing", "site × 2.20462", "site × 2.20462 and days × 10"):
        case = (SUITE | NOTHING)[title](fresh_case(rows, seed, COST_ROWS))
        start = time.process_time()
        dataset = dataset_of(case.table.assign(target=case.labels))
        built = time.process_time()
        examine(dataset)
        stage = time.process_time() - built
        rank(dataset, Settings())
        rest = time.process_time() - start - 2 * stage
        results[title] = {"stage, s": stage, "rest of the audit, s": rest, "added": stage / rest}
    show(f"Cost at {COST_ROWS:,} rows", pd.DataFrame(results).T)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", default=["suite", "published", "subjects", "cost"])
    options.add_argument("--tables", choices=["development", "unseen"], help="default: all")
    options.add_argument("--case", default="", help="only the cases with this in their name")
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()
    paths = {
        path.name.split(".")[0]: path for path in sorted(Path(arguments.data, "tables").glob("*.csv.gz"))
    }
    tables = {
        name: pd.read_csv(path) for name, path in paths.items() if arguments.tables in (None, part_of(name))
    }
    if "suite" in arguments.parts:
        run_suite(tables, arguments.seed, arguments.case)
    if "published" in arguments.parts:
        run_published(tables)
    if "subjects" in arguments.parts:
        run_subjects(Path(arguments.data), arguments.seed)
    if "cost" in arguments.parts:
        run_cost(pd.read_csv(paths["diamonds"]), arguments.seed)


if __name__ == "__main__":
    main()
