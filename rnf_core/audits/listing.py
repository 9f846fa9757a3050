"""An audit in a line or two, for the pages and `rnf list`."""

from dataclasses import dataclass

from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError, listed
from rnf_core.base.wording import counted, percent, shown
from rnf_core.detect.methods import METHODS, OPTIONS
from rnf_core.detect.settings import Settings
from rnf_core.schema.plan_edits import chosen_roles
from rnf_core.schema.roles import TIME, Role
from rnf_core.store.workspace import KEPT_DAYS, Workspace

__all__ = ["KEPT_DAYS", "Listing", "deleted_audits", "run_with"]

_NAMED_ROLES = (Role.SOURCE, Role.SUBJECT, TIME, Role.GROUP, Role.PREDICTIONS, Role.IGNORED)
_MOST_NAMED = 4


@dataclass(frozen=True)
class Listing:
    """Where the audit cannot be read, `damage` says why and the facts are None."""

    name: str
    created: str
    file: str | None = None
    label: str | None = None
    method: str | None = None
    rows: int | None = None
    suspects: int | None = None
    reviewed: int | None = None
    found: int | None = None
    gamma: float | None = None
    damage: str | None = None

    @classmethod
    def of(cls, audit: Audit) -> "Listing":
        try:
            origin, run, tally = audit.origin, audit.run, audit.tally
        except InputError as error:
            return cls(audit.name, audit.created, damage=str(error))
        facts = (origin.file, origin.label, run.settings.method, run.whole.rows if run.whole else run.rows)
        return cls(
            audit.name, audit.created, *facts, tally.all_suspects, tally.reviewed, tally.found, tally.gamma
        )

    def line(self) -> str:
        return self.damage or f"{self.file} · {METHODS[str(self.method)].title} · {self.counts()}"

    def counts(self) -> str:
        counts = (
            counted(self.rows or 0, "row"),
            counted(self.suspects or 0, "suspect"),
            f"{self.reviewed:,} reviewed",
            f"{counted(self.found or 0, 'error')} found",
            f"γ = {percent(self.gamma or 0)}",
        )
        return " · ".join([*counts, self.created[:10]])


def run_with(audit: Audit) -> str:
    """The file, the label, the method and the columns' roles of the current scoring."""
    origin, run = audit.origin, audit.run
    by_role: dict[str, list[str]] = {role: [] for role in _NAMED_ROLES}
    chosen = chosen_roles(run.inputs.plan)
    for column in audit.encoding.columns:
        if column.used_as in _NAMED_ROLES or chosen.get(column.name) == column.used_as:
            by_role.setdefault(column.used_as, []).append(column.name)
    facts = [
        origin.file + (f", sheet {origin.reading.sheet}" if len(origin.reading.sheets) > 1 else ""),
        f"label: {origin.label}",
        _method(run.settings),
        origin.image_model and f"image model: {origin.image_model}",
        run.inputs.pictures.flips and "with mirror images",
        *(f"{role}: {listed(names, _MOST_NAMED)}" for role, names in by_role.items() if names),
    ]
    return " · ".join(fact for fact in facts if isinstance(fact, str))


def deleted_audits() -> dict[str, str]:
    """The name of each audit that `Audit.restore` can bring back, by id, the latest deleted first."""
    return {entry.folder.name: entry.name for entry in Workspace().entries(deleted=True)}


def _method(settings: Settings) -> str:
    method = METHODS[settings.method]
    values = {**method.defaults, **settings.used_options}
    options = [
        f"{option.title} " + ("tuned" if name in settings.used_grid else f"= {shown(values[name])}")
        for name, option in OPTIONS.items()
        if values.get(name) is not None or name in settings.used_grid
    ]
    return f"{method.title} ({'; '.join([*options, f'seed {settings.seed}'])})"
