"""`rnf audit`, and what it prints."""

import csv
import json
from argparse import Namespace
from dataclasses import replace
from typing import Any

from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError, listed
from rnf_core.base.files import check_output, write_whole
from rnf_core.base.mentions import with_row_names
from rnf_core.base.parallel import on_cluster
from rnf_core.cli.console import progress_lines, say, warn
from rnf_core.cli.options import check_table_output, pairs, read_options
from rnf_core.detect.methods import OPTIONS
from rnf_core.detect.selection import check_gamma
from rnf_core.detect.settings import Settings
from rnf_core.explain.summary import headline, rater_line
from rnf_core.features.inputs import Inputs, PictureOptions
from rnf_core.io.parquet.folder import Folder
from rnf_core.io.pictures.images import FileSet
from rnf_core.io.tables import table_bytes, table_format
from rnf_core.schema.keys import propose_key
from rnf_core.schema.label_types import KINDS
from rnf_core.schema.roles import Column, Role
from rnf_core.schema.row_names import RowNames
from rnf_core.schema.survey import Plan
from rnf_core.store.workspace import Workspace
from rnf_core.streaming.ranked import write_ranked
from rnf_core.versions.later import Version, first_version, later_file

_SHOWN_SUSPECTS, _SHOWN_RATERS, _SHOWN_LEFT_BEHIND = 5, 10, 20


def run_audit(arguments: Namespace) -> None:
    inputs, out, workspace = _inputs(arguments), arguments.out, Workspace(arguments.workspace)
    check_gamma(arguments.gamma)
    check_table_output(out, inputs.paths)
    if arguments.save is not None:
        workspace.check_free(arguments.save)

    version = _version(arguments, inputs, workspace)
    scored = version.scored
    try:  # if one of the two cannot be written, the other still is
        if arguments.save is not None:
            version.save(workspace, arguments.save)
    finally:
        if out and scored.lines is not None:
            folder = Folder.of(FileSet(inputs.paths[0]))
            write_ranked(out, scored.lines, scored.ranking, folder)
        elif out:
            check_output(out, scored.prepared.paths)
            dataset = scored.prepared.dataset
            write_whole(
                out, table_bytes(scored.ranking.table(dataset.cells), table_format(out), dataset.decimal)
            )

    prepared = scored.prepared

    def names(rows: list[int]) -> list[str]:
        return RowNames.of(prepared.source.table, prepared.dataset.columns).names(rows)

    warn(*(f"Warning: {with_row_names(warning, names)}" for warning in scored.chosen.warnings))
    if arguments.json:
        print(json.dumps(summary(version)))
    else:
        say(*summary_lines(version), _next_step(arguments))


def _version(arguments: Namespace, inputs: Inputs, workspace: Workspace) -> Version:
    previous = None if arguments.previous is None else Audit.open(arguments.previous, workspace=workspace)
    settings = _settings(arguments, Settings() if previous is None else previous.run.settings)
    key, gamma, progress = arguments.key, arguments.gamma, progress_lines()
    with on_cluster(arguments.scheduler):
        if previous is None:
            return first_version(inputs, settings, key, gamma, workspace, progress)
        return later_file(
            previous, inputs, workspace, key=key, settings=settings, gamma=gamma, progress=progress
        )


def only_label(arguments: Namespace) -> str | None:
    if len(labels := list(dict.fromkeys(arguments.label))) > 1:
        raise InputError(
            f"An audit has one label, but --label names {listed(map(repr, labels))}. Audit each in turn, "
            "or look at several columns at once with `rnf scan`."
        )
    return labels[0] if labels else None


def _inputs(arguments: Namespace) -> Inputs:
    if arguments.raters and arguments.label:
        raise InputError("The raters' columns hold the labels. Give --raters or --label, not both.")
    return Inputs(
        data=arguments.data,
        plan=Plan(
            label=only_label(arguments) or "",
            ignore=tuple(arguments.ignore),
            group=arguments.group,
            roles=pairs(arguments.role, "--role"),
            decimal=arguments.decimal,
            predictions=arguments.predictions,
            kind=arguments.kind,
            order=_items(arguments.order),
            text_model=arguments.text_model,
        ),
        reading=replace(read_options(arguments), raters=_items(arguments.raters) or None),
        pictures=PictureOptions(
            arguments.images, arguments.image_column, arguments.image_model, arguments.flips
        ),
        features=arguments.features,
    )


def _items(text: str | None) -> tuple[str, ...]:
    """An item that holds a comma is quoted, as in a CSV file."""
    return tuple(item.strip() for line in csv.reader([text or ""], skipinitialspace=True) for item in line)


def _settings(arguments: Namespace, earlier: Settings) -> Settings:
    """What is given, over the earlier settings. Another method starts from its own defaults."""
    if arguments.method not in (None, earlier.method):
        earlier = Settings(arguments.method, earlier.seed)
    grid = {
        name: [_number(value) for value in values.split(",")]
        for name, values in pairs(arguments.grid, "--grid").items()
    }
    options = {name: getattr(arguments, name) for name in OPTIONS}
    options |= {name: earlier.options.get(name) for name, value in options.items() if value is None}
    seed = earlier.seed if arguments.seed is None else arguments.seed
    return Settings(earlier.method, seed, options, grid or earlier.grid)


def _number(text: str) -> float:
    try:
        return int(text) if text.strip().isdecimal() else float(text)
    except ValueError:
        raise InputError(
            f"{text!r} in --grid is not a number. Write, for example, neighbours=3,5,9."
        ) from None


def summary(version: Version) -> dict[str, Any]:
    prepared, dataset = version.scored.prepared, version.scored.prepared.dataset
    found = version.scored.ranking.summary() | {
        "roles": {column.name: role for column in dataset.columns if (role := _special_role(column))},
        "key": version.key or propose_key(dataset.cells, dataset.columns),
        "text_model": dataset.text_model,
    }
    if version.lineage is not None:
        found["previous"] = version.lineage.summary()
    if prepared.album is None:
        return found
    return found | {
        "image_model": prepared.image_model,
        "embedded": prepared.embedded,
        "unlabelled_images": list(prepared.source.unlabelled),
    }


def summary_lines(version: Version) -> list[str]:
    ranking, columns = version.scored.ranking, version.scored.prepared.dataset.columns
    top, spans = ranking.single_suspects[:_SHOWN_SUSPECTS], version.scored.prepared.source.table.spans
    rows = top if ranking.whole is None else spans[top, 0]
    answer, *rest = headline(ranking)
    passed, skipped = (
        [c.name for c in ranking.checks if c.status == status] for status in ("pass", "not run")
    )
    return [
        answer,
        *(f"  Shared cause {cause.id}: {cause.message}" for cause in ranking.causes),
        *(f"  Row {row}: {reason}" for row, reason in zip(rows, ranking.reasons(top), strict=True)),
        *rest,
        *_lineage_lines(version),
        *(f"Role {role}: {c.name!r}. {c.reason}." for c in columns if (role := _special_role(c))),
        *(rater_line(rater) for rater in ranking.raters[:_SHOWN_RATERS]),
        f"Checks passed: {', '.join(passed) or 'none'}." + f" Not run: {', '.join(skipped)}." * bool(skipped),
    ]


def _next_step(arguments: Namespace) -> str:
    if arguments.save is not None:
        return f"To review the suspects, run `rnf app` and open {arguments.save!r} under Audits."
    if arguments.out is not None:
        return f"The suspects lead {arguments.out}. To review them in the dashboard, add --save NAME."
    return "To review the suspects, add --save NAME. For the ranked table, add --out FILE."


def _lineage_lines(version: Version) -> list[str]:
    if version.lineage is None:
        return []
    left = version.lineage.left_behind()
    more = [f"And {len(left) - _SHOWN_LEFT_BEHIND:,} more."] if len(left) > _SHOWN_LEFT_BEHIND else []
    return [version.lineage.sentence(), *(f"  {line}" for line in (*left[:_SHOWN_LEFT_BEHIND], *more))]


def _special_role(column: Column) -> str | None:
    """A role that changes what is looked for, so that the user should know if it was proposed."""
    if column.label_type not in KINDS:
        return column.label_type
    return (
        column.used_as
        if column.is_time or column.role in (Role.SOURCE, Role.SUBJECT, Role.ANGLE, Role.MOLECULE)
        else None
    )
