"""`rnf audit`."""

import json
from argparse import Namespace
from dataclasses import fields
from typing import Any

from rnf_core.audits.audit import Audit
from rnf_core.audits.scored import Scored
from rnf_core.base.errors import InputError
from rnf_core.base.files import check_output, write_whole
from rnf_core.base.parallel import on_cluster
from rnf_core.cli.console import progress_lines, say, warn
from rnf_core.data.dataset import Plan
from rnf_core.data.inputs import Inputs, PictureOptions
from rnf_core.export.tables import table_bytes, table_format
from rnf_core.findings.summary import headline
from rnf_core.read.table import ReadOptions
from rnf_core.score.methods import OPTIONS
from rnf_core.score.selection import check_gamma
from rnf_core.score.settings import Settings
from rnf_core.store.workspace import Workspace

_SHOWN_SUSPECTS = 5


def run_audit(arguments: Namespace) -> None:
    inputs, settings, out = _inputs(arguments), _settings(arguments), arguments.out
    workspace = Workspace(arguments.workspace)
    check_gamma(arguments.gamma)
    if out:
        table_format(out)
        check_output(out, inputs.paths)
    if arguments.save is not None:
        workspace.check_free(arguments.save)

    with on_cluster(arguments.scheduler):
        scored = Scored.of_files(
            inputs, settings, gamma=arguments.gamma, workspace=workspace, progress=progress_lines()
        )
    try:  # if one of the two cannot be written, the other still is
        if arguments.save is not None:
            Audit.create(scored, arguments.save, workspace=workspace)
    finally:
        if out:
            check_output(out, scored.prepared.paths)
            write_whole(
                out, table_bytes(scored.ranking.table(scored.prepared.dataset.cells), table_format(out))
            )

    warn(*(f"Warning: {warning}" for warning in scored.chosen.warnings))
    if arguments.json:
        print(json.dumps(_summary(scored)))
    else:
        say(*_summary_lines(scored))


def _inputs(arguments: Namespace) -> Inputs:
    if len(set(arguments.label)) > 1:
        warn(f"Warning: an audit has one label, so only the last --label, {arguments.label[-1]!r}, was used.")
    return Inputs(
        data=arguments.data,
        plan=Plan(
            label=arguments.label[-1] if arguments.label else "",
            ignore=tuple(arguments.ignore),
            group=arguments.group,
            roles=_pairs(arguments.role, "--role"),
            decimal=arguments.decimal,
            predictions=arguments.predictions,
        ),
        reading=ReadOptions(**{field.name: getattr(arguments, field.name) for field in fields(ReadOptions)}),
        pictures=PictureOptions(
            arguments.images, arguments.image_column, arguments.image_model, arguments.flips
        ),
        features=arguments.features,
    )


def _settings(arguments: Namespace) -> Settings:
    grid = {
        name: [_number(value) for value in values.split(",")]
        for name, values in _pairs(arguments.grid, "--grid").items()
    }
    return Settings(
        arguments.method, arguments.seed, {name: getattr(arguments, name) for name in OPTIONS}, grid or None
    )


def _summary(scored: Scored) -> dict[str, Any]:
    prepared, summary = scored.prepared, scored.ranking.summary()
    if prepared.album is None:
        return summary
    return summary | {
        "image_model": prepared.image_model,
        "embedded": prepared.embedded,
        "unlabelled_images": list(prepared.source.unlabelled),
    }


def _summary_lines(scored: Scored) -> list[str]:
    ranking = scored.ranking
    top = ranking.single_suspects[:_SHOWN_SUSPECTS]
    return [
        *headline(ranking),
        *(
            f"{check.name} ({check.status}): {check.message}"
            for check in ranking.checks
            if check.status != "warning"
        ),
        *(f"Shared cause {cause.id}: {cause.message}" for cause in ranking.causes),
        *(f"  Row {row}: {reason}" for row, reason in zip(top, ranking.reasons(top), strict=True)),
    ]


def _pairs(items: list[str], option: str) -> dict[str, str]:
    if not all("=" in item for item in items):
        raise InputError(f"{option} takes NAME=VALUE.")
    return dict(item.rsplit("=", 1) for item in items)


def _number(text: str) -> float:
    try:
        return int(text) if text.strip().isdecimal() else float(text)
    except ValueError:
        raise InputError(
            f"{text!r} in --grid is not a number. Write, for example, neighbours=3,5,9."
        ) from None
