"""Later versions, the gate for new batches and the scan of every column, on the shared tables."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, show

from rnf_core import Audit, audit
from rnf_core.scanning.table import scan

BATCH = 30
SIZES, CLEAN_DRAWS = (1, 10, 50, 300, 3_000), 3
# The gate's constants were set on these tables. The others are only ever reported.
DEVELOPMENT = (
    *("abalone", "airfoil", "auto_mpg", "california_housing"),
    *("cps1988_wages", "energy", "protein", "wine_red"),
)
TYPOS = ("×10", "÷10", "×100", "swapped digits", "doubled digit", "wrong first digit")


def tables(folder: Path, only: list[str] | None, seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    for path in sorted((folder / "tables").iterdir()):
        if not only or path.name.partition(".")[0] in only:
            table = pd.read_csv(path).sample(frac=1, random_state=seed, ignore_index=True)
            yield path.name.partition(".")[0], table


def mistyped(value: float, kind: str, rng: np.random.Generator) -> float:
    if kind in TYPOS[:3]:
        return float(f"{value * {'×10': 10, '÷10': 0.1, '×100': 100}[kind]:.12g}")
    text = list(np.format_float_positional(value, trim="-"))
    digits = [at for at, character in enumerate(text) if character.isdigit()]
    first, *rest = digits[next((n for n, at in enumerate(digits) if text[at] != "0"), 0) :]
    if kind == "swapped digits" and rest:
        text[first], text[rest[0]] = text[rest[0]], text[first]
    elif kind == "doubled digit":
        text[first] *= 2
    else:
        text[first] = str(rng.integers(1, 10))
    return float("".join(text))


def gate(table: pd.DataFrame, rows: int, batches: int, place: str, rng: np.random.Generator) -> pd.DataFrame:
    """A line for each batch. Half of the references have 2% of their labels mistyped, and 1% corrected."""
    rows = min(rows, int(0.6 * len(table)))
    features, labels, found = table.drop(columns="target"), table["target"].to_numpy(float), []
    wrong, spoilt = rng.permutation(rows)[: int(rng.choice([0, 0.02]) * rows)], labels[:rows].copy()
    spoilt[wrong] = [mistyped(value, rng.choice(TYPOS), rng) for value in spoilt[wrong]]
    saved = audit(features[:rows], spoilt).save("reference", workspace=place)
    if len(wrong):
        saved.decide(wrong[::2], "correct", labels[wrong[::2]], confirm=True)
    for size in (size for size in SIZES if size <= len(table) - rows):
        for draw in range(CLEAN_DRAWS * batches):
            batch = rows + rng.choice(len(table) - rows, size, replace=False)
            cells, right = features.iloc[batch], labels[batch]
            typos = rng.choice([10, 0.1], size)
            cases = {
                "clean": right,
                "one typo": right * np.where(np.arange(size) < 1, typos, 1),
                "10% typos": right * np.where(np.arange(size) < size / 10, typos, 1),
                "thousands": right / 1000,
                "doubled": right * 2,
                "shifted": right + labels.std(),
                "shuffled": rng.permutation(right),
            }
            checked = {
                case: saved.check(cells, values)
                for case, values in cases.items()
                if case == "clean" or (draw < batches and size > 1) or case == "one typo"
            }
            if draw < batches:
                numbers = cells.select_dtypes("float")
                if numbers.size:
                    checked["features ×1000"] = saved.check(cells.assign(**(numbers * 1000)), right)
            named = {"thousands": "unit", "doubled": "unit", "shifted": "shifted", "shuffled": "shuffled"}
            found.append(
                {"size": size}
                | {f"{case} fails": not each.passed for case, each in checked.items()}
                | {f"{case} named": checked[case].off == named[case] for case in named if case in checked}
                | {"shift called a unit": checked["shifted"].off == "unit" if "shifted" in checked else None}
            )
    return pd.DataFrame(found).astype(float)


def speed(
    table: pd.DataFrame, rows: int, batches: int, place: str, rng: np.random.Generator
) -> dict[str, float]:
    """The whole table, in processor seconds. The check is the first, so it includes the fitting."""
    started = time.process_time()
    saved = audit(table.drop(columns="target")[BATCH:], table["target"][BATCH:]).save("all", workspace=place)
    audited = time.process_time()
    Audit.open(saved.name, workspace=place).check(table[:BATCH])
    seconds = audited - started, time.process_time() - audited
    return {"rows": len(table), "audit": seconds[0], "check": seconds[1], "ratio": seconds[1] / seconds[0]}


def with_typos(
    table: pd.DataFrame, rng: np.random.Generator
) -> tuple[pd.DataFrame, dict[tuple[int, str], str]]:
    names = [name for name in table.select_dtypes("number") if table[name].nunique() > 2]
    table, planted = table.astype(dict.fromkeys(names, float)), {}
    for name in names:
        for row in np.flatnonzero(rng.random(len(table)) < 0.01).tolist():
            before, kind = table.loc[row, name], str(rng.choice(TYPOS))
            if np.isfinite(before) and (after := mistyped(before, kind, rng)) != before:
                table.loc[row, name], planted[row, name] = after, kind
    return table, planted


def cells(
    table: pd.DataFrame, rows: int, batches: int, place: str, rng: np.random.Generator
) -> dict[str, float]:
    spoilt, planted = with_typos(table[:rows], rng)
    flagged = set(scan(spoilt)[["row", "column"]].itertuples(index=False, name=None))
    gross = {cell for cell, kind in planted.items() if kind in TYPOS[:3]}
    counts = {"planted": len(planted), "flagged": len(flagged), "right": len(flagged & set(planted))}
    return counts | {"gross": len(gross), "gross found": len(flagged & gross)}


def versions(
    table: pd.DataFrame, rows: int, batches: int, place: str, rng: np.random.Generator
) -> dict[str, float]:
    """50 decisions; then 50 rows removed, 150 added and all shuffled: four ways."""
    rows, found = min(rows, len(table) - 150), []
    table = table.assign(id=[f"r{n}" for n in range(len(table))], target=table["target"].astype(float))
    decided = rng.permutation(rows)[:50]
    for columns in (table.columns, table.columns.drop("id")):
        table[columns][:rows].to_csv(path := Path(place, "old.csv"), index=False)
        old = pd.read_csv(path)
        saved = audit(old.drop(columns="target"), old["target"], method="regenn").save(
            f"{len(columns)}", workspace=place
        )
        saved.decide(decided[:30], "correct", table["target"][decided[:30]] + 1.5, confirm=True)
        saved.decide(decided[30:40], "remove")
        saved.decide(decided[40:], "keep")
        for name, base in (("raw", old), ("cleaned", saved.cleaned())):
            new = pd.concat(
                [base.drop(rng.choice(base.index, 50, replace=False)), table[columns][rows : rows + 150]]
            )
            new = new.sample(frac=1, random_state=0)
            new.to_csv(path := Path(place, "new.csv"), index=False)
            later = saved.next_version(path, name=f"{saved.name} {name}")
            changes, carried = later.comparison(), set(new.index[later.outcomes().index])
            listed = set(changes.loc[changes["change"] == "ambiguous", "previous_row"])
            surviving = set(decided) & set(new.index)
            found.append(
                {
                    "surviving": len(surviving),
                    "on its row": len(surviving & carried),
                    "listed": len(surviving & listed),
                    "lost": len(surviving - carried - listed),
                    "on a twin": sum(
                        table.drop(columns="id").duplicated(keep=False)[list(carried - surviving)]
                    ),
                    "elsewhere": len(carried - surviving),
                }
            )
    return pd.DataFrame(found).sum().to_dict()


def main() -> None:
    parts = {"versions": versions, "gate": gate, "speed": speed, "scan": cells}
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=parts)
    arguments.add_argument("--table", action="append")
    arguments.add_argument("--rows", type=int, default=400)
    arguments.add_argument("--batches", type=int, default=8)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--references", type=int, default=1, help="for the gate: draws from each table")
    options, results = arguments.parse_args(), {}
    for seed in range(options.seed, options.seed + (options.references if options.part == "gate" else 1)):
        for name, table in tables(options.data, options.table, seed):
            with tempfile.TemporaryDirectory() as place:
                rng = np.random.default_rng([seed, len(table)] if options.part == "gate" else seed)
                results[name, seed] = parts[options.part](table, options.rows, options.batches, place, rng)
            print(name, flush=True)
    if options.part == "gate":
        show_gate(pd.concat(results, names=["table", "seed"]))
        return
    found = pd.DataFrame(results).T.droplevel(1)
    show(options.part, found)
    show("Over all tables", found.sum() if options.part in ("versions", "scan") else found.mean())


def show_gate(batches: pd.DataFrame) -> None:
    is_development = batches.index.get_level_values("table").isin(DEVELOPMENT)
    for title, part in (("Development", batches[is_development]), ("Held out", batches[~is_development])):
        sizes = part.groupby(part["size"].astype(int))
        show(f"{title}, by size", sizes.mean().drop(columns="size").assign(batches=sizes.size()).T)
    show("Clean batches that fail", batches.pivot_table("clean fails", "table", "size"))


if __name__ == "__main__":
    main()
