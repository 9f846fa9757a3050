"""Runs the trials in parallel and keeps each as it ends, so that an interrupted run resumes."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from rnf_core.base.database import transaction
from rnf_core.base.errors import InputError
from rnf_core.base.files import file_stem, write_whole, writing
from rnf_core.base.parallel import cluster, cores
from rnf_core.base.progress import Progress, silent
from rnf_core.bench.models import MODELS
from rnf_core.bench.noise import PAPER_NOISES
from rnf_core.bench.trial import Lines, compare_filters, paper_trial, sweep_gamma
from rnf_core.detect.methods import METHODS
from rnf_core.detect.problem import scored_problem
from rnf_core.detect.settings import Settings
from rnf_core.features.dataset import Dataset, build_dataset
from rnf_core.features.encode import Features
from rnf_core.io.archive import read_file
from rnf_core.io.formats import table_suffixes
from rnf_core.io.reading import read_table
from rnf_core.io.table import Table
from rnf_core.io.tables import table_bytes
from rnf_core.schema.survey import Plan

RESULT_COLUMNS = (
    "table",
    "noise",
    "rate",
    "repeat",
    "method",
    "model",
    "mse",
    "gamma",
    "precision",
    "recall",
    "average_precision",
    "r_d",
    "p_d",
    "r_s",
    "p_s",
    "train_rows",
    "seconds",
)
FEWEST_ROWS = 30
_MIGRATIONS = [["CREATE TABLE trials (key TEXT PRIMARY KEY, lines TEXT NOT NULL)"]]
T = TypeVar("T")
Tables = Mapping[str, tuple[Features, np.ndarray]]


@dataclass(frozen=True)
class Protocol:
    noises: Sequence[str] = tuple(PAPER_NOISES)
    rates: Sequence[float] = (0.1, 0.2, 0.3, 0.4)
    repeats: int = 5
    methods: Sequence[str] = ("nof", *METHODS, "oracle")
    models: Sequence[str] = tuple(MODELS)
    most_rows: int = 1_500
    sweep_noises: Sequence[str] = ("uniform-1.5", "normal-1")


QUICK = Protocol(
    ("uniform-1.5", "normal-1", "laplace-1", "two-sided"),
    repeats=1,
    most_rows=250,
    sweep_noises=("normal-1",),
)


def load_tables(folder: Path, label: str | None = None) -> Tables:
    return read_folder(folder, label, lambda table, label: bench_table(build_dataset(table, Plan(label))))


def read_folder(folder: Path, label: str | None, prepare: Callable[[Table, str], T]) -> dict[str, T]:
    """Each table, prepared with its label. With no `label`, that is the column target, or else the last."""
    paths = sorted(p for p in folder.glob("[!.]*") if p.suffix.lower() in table_suffixes() and p.is_file())
    if not paths:
        raise InputError(f"There are no tables in {folder}. Give a folder of CSV, Excel or Parquet files.")
    stems = [file_stem(path) for path in paths]
    tables = {}
    for path, stem in zip(paths, stems, strict=True):
        try:
            table = read_table(read_file(path))
            usual = "target" if "target" in table.cells else str(table.cells.columns[-1])
            tables[stem if stems.count(stem) == 1 else path.name] = prepare(table, label or usual)
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from None
    return tables


def bench_table(dataset: Dataset) -> tuple[Features, np.ndarray]:
    problem, rows = scored_problem(dataset, Settings("rnf"))
    if len(rows) < FEWEST_ROWS:
        raise InputError(f"Too few rows: a benchmark needs at least {FEWEST_ROWS} with a label. Add rows.")
    return problem.features, problem.labels


def run_bench(tables: Tables, protocol: Protocol, out: Path, progress: Progress = silent) -> None:
    """Writes results.csv, and gamma_sweep.csv for Figure 2."""
    if protocol.most_rows < FEWEST_ROWS or protocol.repeats < 1:
        raise InputError(f"A benchmark needs at least {FEWEST_ROWS} rows a table and one repeat.")
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
    work = {
        "results": (
            compare_filters,
            (tuple(protocol.methods), tuple(protocol.models)),
            protocol.noises,
            protocol.rates,
        ),
        "gamma_sweep": (sweep_gamma, (("svr", "gp", "forest"),), protocol.sweep_noises, (0.3,)),
    }
    digests = {
        name: hashlib.sha256(features.values.tobytes() + labels.tobytes()).hexdigest()
        for name, (features, labels) in tables.items()
    }
    code = _code_digest()
    plan: dict[str, tuple[str, dict[str, Any]]] = {}
    for repeat, (kind, (_, arguments, noises, rates)) in product(range(protocol.repeats), work.items()):
        for table, noise, rate in product(tables, noises, rates):
            key = json.dumps(
                [code, kind, digests[table], protocol.most_rows, arguments, table, noise, rate, repeat]
            )
            plan[key] = (kind, {"table": table, "noise": noise, "rate": rate, "repeat": repeat})

    store = out / "trials.sqlite"
    with transaction(store, _MIGRATIONS) as db:
        done = {key: json.loads(lines) for key, lines in db.execute("SELECT * FROM trials") if key in plan}

    waiting = [key for key in plan if key not in done]

    def tasks() -> Iterator[tuple[Any, ...]]:
        for key in waiting:
            kind, place = plan[key]
            trial = paper_trial(*tables[place["table"]], protocol.most_rows, **place)
            yield key, work[kind][0], trial, *work[kind][1]

    progress(0, f"Trial {len(done):,} of {len(plan):,}")
    for finished, (key, stored) in enumerate(_as_finished(tasks()), 1):
        with transaction(store, _MIGRATIONS, write=True) as db:
            db.execute("REPLACE INTO trials VALUES (?, ?)", (key, stored))
        done[key] = json.loads(stored)
        # The share leaves out trials of an earlier run, which would make the time left far too short.
        progress(finished / len(waiting), f"Trial {len(done):,} of {len(plan):,}")

    for wanted in work:
        if lines := [
            place | line for key, (kind, place) in plan.items() if kind == wanted for line in done[key]
        ]:
            frame = pd.DataFrame(lines, columns=RESULT_COLUMNS if wanted == "results" else None)
            write_whole(
                out / f"{wanted}.csv",
                table_bytes(frame.sort_values(["table", "noise", "rate", "repeat"], kind="stable"), "csv"),
            )


def _code_digest() -> str:
    """Of all that decides a trial's result, so that a run never resumes across a change to it."""
    package = Path(__file__).parents[1]
    paths = sorted(path for folder in ("base", "score", "bench") for path in (package / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


def _run(key: str, experiment: Callable[..., Lines], trial: Any, *arguments: Any) -> tuple[str, str]:
    return key, json.dumps(
        [line | {"train_rows": len(trial.truth)} for line in experiment(trial, *arguments)]
    )


def _as_finished(tasks: Iterator[tuple[Any, ...]]) -> Iterator[tuple[str, str]]:
    if (client := cluster()) is None:
        yield from Parallel(cores(), return_as="generator_unordered", batch_size=1)(
            delayed(_run)(*task) for task in tasks
        )
        return
    from distributed import as_completed

    for future in as_completed([client.submit(_run, *task, pure=False) for task in tasks], loop=client.loop):
        yield future.result()
