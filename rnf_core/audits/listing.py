"""An audit in one line, for the Audits page and `rnf list`."""

from dataclasses import dataclass

from rnf_core.audits.audit import Audit
from rnf_core.base.errors import InputError
from rnf_core.base.wording import counted
from rnf_core.score.methods import METHODS
from rnf_core.store.workspace import Workspace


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
    damage: str | None = None

    @classmethod
    def of(cls, audit: Audit) -> "Listing":
        try:
            origin, run = audit.origin, audit.run
            facts = (origin.file, origin.label, run.settings.method, run.rows, audit.ranking.suspects)
            return cls(audit.name, audit.created, *facts, len(audit.outcomes()))
        except InputError as error:
            return cls(audit.name, audit.created, damage=str(error))

    def line(self) -> str:
        if self.damage:
            return self.damage
        counts = (
            counted(self.rows or 0, "row"),
            METHODS[str(self.method)].title,
            counted(self.suspects or 0, "suspect"),
        )
        return " · ".join([str(self.file), *counts, f"{self.reviewed:,} reviewed", self.created[:10]])


def deleted_audits() -> dict[str, str]:
    """The name of each audit that `Audit.restore` can bring back, by id, the latest deleted first."""
    return {entry.folder.name: entry.name for entry in Workspace().entries(deleted=True)}
