"""Every row's line goes to disk. The audit holds the top suspects and an even sample of the ranking."""

import math
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rnf_core.base.errors import InputError
from rnf_core.base.files import writing
from rnf_core.base.parallel import stream_tasks
from rnf_core.base.progress import Progress, portion
from rnf_core.base.wording import counted
from rnf_core.detect.calibrated.totals import removal_count
from rnf_core.detect.causes.cause import Cause
from rnf_core.detect.contract import LIKELY
from rnf_core.detect.settings import Settings
from rnf_core.explain.ranking import STANDS_FOR, WHOLE_PLACE, Ranking, Whole
from rnf_core.features.encode import Encoder
from rnf_core.features.inputs import Prepared
from rnf_core.features.new_rows import batch_dataset
from rnf_core.io.parquet.folder import Folder
from rnf_core.streaming.lines import CAUSE, LINES, PLACES, REPAIRED, REPAIRED_CELLS, Lines
from rnf_core.streaming.scorer import StreamScorer

_TOP_ROWS, _EVEN_ROWS, _UNSCORED_ROWS, _ROWS_OF_A_CAUSE = 20_000, 50_000, 1_000, 200
_CURVE_ROWS = 1_000_000  # γ is chosen on at most so many, evenly along the ranking
_FITTED, _SCORED = 0.1, 0.9  # shares of the time


@dataclass(frozen=True)
class Streamed:
    prepared: Prepared  # of the held rows
    ranking: Ranking
    lines: Lines


def rank_folder(
    sample: Prepared, folder: Folder, settings: Settings, scratch: Path, progress: Progress
) -> Streamed:
    if not settings.declared.is_probabilistic or settings.used_options.get("model") is not None:
        raise InputError(
            "The folder is too large for memory, so only the method auto, with its own models, can score it. "
            "Choose that, or raise RNF_MEMORY_CELLS."
        )
    digest, places, decimal = folder.digest(), sample.source.table.spans[:, 0], sample.inputs.plan.decimal
    scorer = StreamScorer(sample.dataset, places, settings, decimal, portion(progress, 0, _FITTED))
    with writing(scratch):
        kept = tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True)
        lines = Lines(Path(kept.name), kept)
        _write_lines(scorer, folder, lines.folder / LINES, portion(progress, _FITTED, _SCORED))
        progress(_SCORED, "Ranking all the rows")
        pa.default_memory_pool().release_unused()
        whole, place, weights = _ranked(lines, digest)
        np.savez(lines.folder / PLACES, place=place)
    sizes = lines.read([CAUSE])[CAUSE].value_counts().to_pylist()

    held = weights.index.to_numpy()
    table, content = folder.take(held)
    dataset = batch_dataset(sample.dataset, table, decimal=decimal)
    # Whoever opens the audit fits its encoder to the rows that it holds.
    encoder, features = Encoder.fit(dataset.cells, dataset.columns, dataset.numbers)
    dataset = replace(
        dataset, features=features, fitted=encoder, notes=sample.dataset.notes, texts=sample.dataset.texts
    )
    dataset = dataset.with_words()

    rows = lines.take(held).assign(**{WHOLE_PLACE: place[held], STANDS_FOR: weights.to_numpy()})
    rows["place"] = rows[WHOLE_PLACE].to_numpy().argsort().argsort()
    counts = {each["values"]: each["counts"] for each in sizes}
    margins = scorer.error_margins
    ranking = Ranking(
        rows=rows.drop(columns=[CAUSE, REPAIRED, REPAIRED_CELLS]),
        method=settings.method,
        count=int((rows[WHOLE_PLACE] < whole.removed).sum()),
        checks=scorer.checks,
        notes=[_scope(whole, len(held)), *dataset.notes, *scorer.notes],
        error_interval=None if margins is None else (whole.errors + margins * whole.scored).clip(0).tolist(),
        causes=[_held(rule.cause, rows, counts[rule.cause.id]) for rule in scorer.rules],
        label_type=dataset.label_type,
        whole=whole,
    )
    source = replace(sample.source, table=table, content=content, folder=None)
    return Streamed(replace(sample, source=source, dataset=dataset), ranking, lines)


def _write_lines(scorer: StreamScorer, folder: Folder, path: Path, progress: Progress) -> None:
    results, rows = stream_tasks(scorer, folder.batches()), sum(folder.sizes)
    first = pa.Table.from_pandas(next(results), preserve_index=False)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        done = len(first)
        for lines in results:
            progress(done / rows, f"Scoring rows: {done:,} of {rows:,}")
            writer.write_table(pa.Table.from_pandas(lines, first.schema, preserve_index=False))
            done += len(lines)


def _ranked(lines: Lines, digest: str) -> tuple[Whole, np.ndarray, pd.Series]:
    """Also each row's place; and, for each row to hold, how many it stands for."""
    score, certain = lines.column("score"), lines.column("certain")
    is_scored = ~np.isnan(score)
    scored, unreadable = int(is_scored.sum()), int((certain & ~is_scored).sum())
    order = np.argsort(np.where(is_scored, -score, np.where(certain, 1.0, 2.0)), kind="stable")
    even = order[: scored : (gap := math.ceil(scored / _CURVE_ROWS))]
    removed = gap * removal_count(score[even], lines.column("noise")[even])
    del score
    step, probability = math.ceil(scored / _EVEN_ROWS), lines.column("probability")
    whole = Whole(
        rows=len(order),
        scored=scored,
        suspects=int(((probability >= LIKELY) | certain).sum()),
        removed=removed,
        errors=float(np.nansum(probability)),
        label_mean=float(np.nanmean(lines.column("label"))),
        step=step,
        digest=digest,
    )
    del probability
    # A small cause could fall between the even rows, and the chosen cut must be one that the held rows have.
    causes = lines.read([CAUSE])[CAUSE].combine_chunks().indices.to_numpy()
    few = [np.flatnonzero(causes == code)[:_ROWS_OF_A_CAUSE] for code in range(causes.max() + 1)]
    unscored = [order[first : first + _UNSCORED_ROWS] for first in (scored, scored + unreadable)]
    top = order[:scored][~lines.column("by_cause")[order[:scored]]][:_TOP_ROWS]
    weights = pd.concat(
        [
            pd.Series(1, np.concatenate([top, *unscored])),
            pd.Series(step, order[:scored:step]),
            pd.Series(0, np.concatenate([order[removed : removed + 1], *few])),
        ]
    )
    place = np.empty(len(order), np.uint32)
    place[order] = np.arange(len(order), dtype=np.uint32)
    return whole, place, weights[~weights.index.duplicated()].sort_index()


def _held(cause: Cause, rows: pd.DataFrame, size: int) -> Cause:
    own = rows[rows[CAUSE] == cause.id]
    return replace(
        cause,
        message=re.sub(r", [\d,]+ rows, ", f", {size:,} rows, ", cause.message, count=1),
        rows=own.index.to_numpy(),
        repaired=own[REPAIRED].to_numpy() if own[REPAIRED].count() else None,
        whole_rows=size,
    )


def _scope(whole: Whole, held: int) -> str:
    return (
        f"The folder is too large for memory. All its {whole.rows:,} rows were read, and "
        f"{counted(held, 'row')} can be reviewed: the top suspects, and an even sample of the rest. "
        "An answer to a shared cause, and every export, reach all the rows."
    )
