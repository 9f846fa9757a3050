"""Adding to a saved audit. Files come first, and the manifest then points at them."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from rnf_core import __version__
from rnf_core.detect.settings import Settings
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.similar import context_columns
from rnf_core.features.dataset import Dataset
from rnf_core.features.inputs import Inputs
from rnf_core.store import codec, contents
from rnf_core.store.damage import file_hash
from rnf_core.store.manifest import Encoding, Run
from rnf_core.store.saved import CAUSE_STATEMENTS, SavedAudit


def add_run(
    audit: SavedAudit,
    inputs: Inputs,
    settings: Settings,
    ranking: Ranking,
    answers: Mapping[str, bool],
    reencoded: Dataset | None = None,
) -> None:
    """Make this the current ranking. Decisions belong to rows and γ to the user, so both stay."""
    values, files, encoding = dict[str, Any](), [], audit.run.encoding
    if reencoded is not None:
        encoding = _new_id()
        files += contents.write_dataset(audit.folder, encoding, reencoded)
        values |= codec.encode_encoding(encoding_of(encoding, reencoded))
    run = new_run(inputs, settings, encoding, ranking, answers, is_plain=not ranking.learnt_rows)
    files += contents.write_ranking(audit.folder, run.id, ranking)
    values |= {**codec.encode_run(run), **_changed_state(audit, run=run.id)}
    audit.database.update(values, hashes_of(audit.folder, files))


def change_state(audit: SavedAudit, **changes: Any) -> None:
    """`changes` are fields of `State`."""
    audit.database.update(_changed_state(audit, **changes))


def keep_statements(audit: SavedAudit, statements: Mapping[str, str]) -> None:
    """Remember what these shared causes were, by id."""
    kept = audit.database.value(CAUSE_STATEMENTS) or {}
    audit.database.update({CAUSE_STATEMENTS: kept | dict(statements)})


def save_study(audit: SavedAudit, run: str, question: str, table: pd.DataFrame) -> None:
    """`run` is the scoring that was studied, which may have been replaced meanwhile."""
    audit.database.update({codec.study_key(run, question): table.to_dict("list")})


def _changed_state(audit: SavedAudit, **changes: Any) -> dict[str, Any]:
    """Only what differs, so that two people's changes to different things both hold."""
    state = audit.state
    before, after = codec.encode(state), codec.encode(replace(state, **changes))
    return {key: value for key, value in after.items() if value != before[key]}


def _new_id() -> str:
    return uuid.uuid4().hex[:12]


def new_run(
    inputs: Inputs,
    settings: Settings,
    encoding: str,
    ranking: Ranking,
    answers: Mapping[str, bool],
    *,
    is_plain: bool,
) -> Run:
    return Run(
        id=_new_id(),
        inputs=inputs,
        settings=settings,
        encoding=encoding,
        rows=len(ranking.rows),
        count=ranking.count,
        causes=len(ranking.causes),
        checks=ranking.checks,
        notes=ranking.notes,
        error_interval=ranking.error_interval,
        learnt_rows=ranking.learnt_rows,
        answers=answers,
        raters=ranking.raters,
        whole=ranking.whole,
        plain_by=__version__ if is_plain else "",
    )


def encoding_of(name: str, dataset: Dataset) -> Encoding:
    shown = context_columns(dataset)
    return Encoding(name, dataset.columns, shown, dataset.decimal, dataset.features.embedded, dataset.notes)


def hashes_of(folder: Path, files: Sequence[str]) -> dict[str, str]:
    return {name: file_hash(folder / name) for name in files}
