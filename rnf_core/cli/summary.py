"""What `rnf audit` prints."""

from typing import Any

from rnf_core.explain.summary import headline
from rnf_core.schema.keys import propose_key
from rnf_core.schema.roles import Column, Role
from rnf_core.versions.later import Version

_SHOWN_SUSPECTS, _SHOWN_LEFT_BEHIND = 5, 20


def summary(version: Version) -> dict[str, Any]:
    prepared, dataset = version.scored.prepared, version.scored.prepared.dataset
    found = version.scored.ranking.summary() | {
        "roles": {column.name: role for column in dataset.columns if (role := _special_role(column))},
        "key": version.key or propose_key(dataset.cells, dataset.columns),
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
    top = ranking.single_suspects[:_SHOWN_SUSPECTS]
    return [
        *headline(ranking),
        *_lineage_lines(version),
        *(f"Role {role}: {c.name!r}. {c.reason}." for c in columns if (role := _special_role(c))),
        *(
            f"{check.name} ({check.status}): {check.message}"
            for check in ranking.checks
            if check.status != "warning"
        ),
        *(f"Shared cause {cause.id}: {cause.message}" for cause in ranking.causes),
        *(f"  Row {row}: {reason}" for row, reason in zip(top, ranking.reasons(top), strict=True)),
    ]


def _lineage_lines(version: Version) -> list[str]:
    if version.lineage is None:
        return []
    left = version.lineage.left_behind()
    more = [f"And {len(left) - _SHOWN_LEFT_BEHIND:,} more."] if len(left) > _SHOWN_LEFT_BEHIND else []
    return [version.lineage.sentence(), *(f"  {line}" for line in (*left[:_SHOWN_LEFT_BEHIND], *more))]


def _special_role(column: Column) -> str | None:
    """A role that changes what is looked for, so that the user should know if it was proposed."""
    if column.label_type != "number":
        return column.label_type
    return (
        column.used_as if column.is_time or column.role in (Role.SOURCE, Role.SUBJECT, Role.ANGLE) else None
    )
