"""A saved audit and its verbs. Pages, commands and notebooks all come through here."""

import io
import uuid
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rnf_core.audits.causes import Answer, answer_cause, changes_the_ranking
from rnf_core.audits.gain import measure_gain
from rnf_core.audits.rescoring import score_again
from rnf_core.audits.siblings import cleaning_with, siblings
from rnf_core.audits.training import plan_training
from rnf_core.base.addresses import source_name
from rnf_core.base.errors import InputError, one_of
from rnf_core.base.files import check_output, write_whole
from rnf_core.base.other_cells import cells_text
from rnf_core.base.permissions import require_owner
from rnf_core.base.progress import Progress, silent
from rnf_core.batch.checking import check_batch
from rnf_core.batch.result import BatchResult
from rnf_core.detect.selection import check_gamma
from rnf_core.detect.settings import Settings
from rnf_core.export.choices import TABLES, Output, Unreviewed
from rnf_core.export.cleaned import Cleaning, cleaned_bytes, cleaning_caveats, refuse_losses
from rnf_core.export.folder import folder_of, whole_changes, write_cleaned_folder
from rnf_core.export.frame import cleaned_frame, frame_file
from rnf_core.export.sql import edits_of, sql_bytes, target_of
from rnf_core.export.tables import consensus_table, decision_table
from rnf_core.features.inputs import Inputs, PictureOptions
from rnf_core.importing.preview import IMPORT, Imported, import_id, preview_import, record_import
from rnf_core.io.changes import Caveat
from rnf_core.io.databases.applying import Applied, apply_edits
from rnf_core.io.tables import table_bytes, table_format
from rnf_core.report.audit_report import report_bytes
from rnf_core.report.contact_sheet import contact_sheet
from rnf_core.report.gain import Gain
from rnf_core.report.notebook import notebook_html
from rnf_core.review.agreement import Team
from rnf_core.review.decisions import VERDICTS, Action, Decision, Via
from rnf_core.review.stopping import spot_check_rows
from rnf_core.schema.survey import Plan
from rnf_core.store import intake, writing
from rnf_core.store.bundle import read_bundle, write_bundle
from rnf_core.store.row_names import key_of
from rnf_core.store.saved import SavedAudit
from rnf_core.store.scored import Scored
from rnf_core.store.workspace import Entry, Workspace
from rnf_core.streaming.ranked import write_ranked
from rnf_core.versions.later import later_file, later_frame
from rnf_core.versions.lineage import Lineage, read_lineage

Place = Workspace | str | Path | None
"""A workspace or its folder. None is RNF_WORKSPACE, or else the user's data folder."""


class Audit(SavedAudit):
    """An audit in a workspace. Get one from `Audit.open` or `AuditResult.save`.

    It always shows the latest decisions, wherever they were made. `name` is what it was saved as.

    Examples
    --------
    >>> from plotly.data import iris
    >>> from rnf_core import audit
    >>> flowers = iris()
    >>> flowers.loc[70, "petal_length"] = 48
    >>> saved = audit(flowers[["species", "petal_width"]], flowers["petal_length"]).save("flowers")
    >>> decision = Audit.open("flowers").decide(70, "correct", 4.8)
    >>> float(saved.cleaned().loc[70, "petal_length"])
    4.8
    """

    def __init__(self, workspace: Workspace, entry: Entry) -> None:
        super().__init__(entry.name, entry.folder)
        self.workspace, self.created = workspace, entry.created

    @classmethod
    def create(cls, scored: Scored, name: str, *, workspace: Place = None, **options: Any) -> "Audit":
        """The options are those of `Scored.save`."""
        return cls(place := Workspace(workspace), scored.save(place, name, **options))

    @classmethod
    def open(cls, name: str, *, workspace: Place = None) -> "Audit":
        """The audit of this name. Raises `InputError` if there is none."""
        return cls(place := Workspace(workspace), place.named(name))

    @classmethod
    def with_id(cls, audit_id: str, *, workspace: Place = None) -> "Audit":
        return cls(place := Workspace(workspace), place.with_id(audit_id))

    @classmethod
    def all(cls, *, workspace: Place = None) -> list["Audit"]:
        """Newest first. None of their files is read yet, so a damaged one cannot hide the others."""
        place = Workspace(workspace)
        return [cls(place, entry) for entry in place.entries()]

    @classmethod
    def from_bundle(
        cls, file: Path | IO[bytes], name: str | None = None, *, workspace: Place = None
    ) -> "Audit":
        return cls(place := Workspace(workspace), read_bundle(place, file, name))

    @classmethod
    def restore(cls, audit_id: str, *, workspace: Place = None) -> "Audit":
        """Take back a deletion that was `undoable`."""
        return cls(place := Workspace(workspace), place.restore(audit_id))

    def rename(self, name: str) -> None:
        self.name = self.workspace.rename(self.id, name)

    def delete(self, *, undoable: bool = False) -> None:
        self.workspace.delete(self.id, undoable=undoable)

    def decide(
        self,
        rows: int | Iterable[int],
        action: str,
        value: float | str | Sequence[float | str] | None = None,
        *,
        reviewer: str = "me",
        note: str = "",
        confirm: bool = False,
        cells: Mapping[str, float] | None = None,
    ) -> str:
        """Keep, correct or remove these rows, or call them unsure. Returns the id that `undo` takes.

        Parameters
        ----------
        rows
            Positions in the audited data, from 0, as in the ranked table's column `row`.
        value
            For "correct", one for all the rows, or one for each. Text is read as the file spells labels.
        confirm
            Record a value even though it is far outside the usual range.
        cells
            For "correct", new values for other number columns of the same rows, as when two were swapped.
        """
        if action not in VERDICTS:
            raise InputError(f"{action!r} is not a decision. Use one of {', '.join(VERDICTS)}.")
        if value is not None and action != Action.CORRECT:
            raise InputError(
                f"Only a correction takes a value. Leave it out, or use 'correct' for {action!r}."
            )
        positions = list(rows) if isinstance(rows, Iterable) and not isinstance(rows, str) else [rows]
        listing = np.array(value, dtype=object)
        given = listing.ravel().tolist() if listing.ndim else [value] * len(positions)
        values: list[Any] = [self.style.read(each) if isinstance(each, str) else each for each in given]
        if len(values) != len(positions):
            raise InputError(
                f"There are {len(values):,} values for {len(positions):,} rows. Give one, or one for each."
            )
        if len(set(zip(positions, values, strict=True))) > len(set(positions)):
            raise InputError("A row is listed twice, with different values. Give each row once.")
        if self.run.whole is not None:
            if (held := self.held_rows(positions)).min(initial=0) < 0:
                raise InputError(
                    f"Row {positions[held.argmin()]} is not among the rows that can be reviewed."
                )
            positions = held.tolist()
        name, via = uuid.uuid4().hex, Via.BULK if len(positions) > 1 else Via.PICKED
        lines = zip(positions, values, strict=True)
        self.record(
            [
                Decision(name, row, reviewer, action, v, note, via=via, cells=cells_text(cells or {}))
                for row, v in lines
            ],
            confirm=confirm,
        )
        return name

    def decide_cause(self, cause: str, answer: str, *, reviewer: str = "me", rescore: bool = True) -> str:
        """Repair or remove all the rows of a shared cause, or call it real. Returns the id that `undo` takes.

        Parameters
        ----------
        cause
            Its id.
        answer
            Repair, remove or real; or mistake, to review its rows one by one.
        rescore
            Score again at once if the answer is not what the last scoring assumed.
        """
        name = answer_cause(self, cause, one_of(Answer, answer, "answer"), reviewer)
        self._follow_the_answers(rescore)
        return name

    def undo(self, decision: str, *, reviewer: str = "me", rescore: bool = True) -> None:
        """Take back all that was decided, or imported, under this id. `rescore` is as for `decide_cause`."""
        log = self.database.log()
        is_import = isinstance(decision, str) and decision.startswith(IMPORT) and " " not in decision
        is_meant = (
            log["id"].map(import_id) if is_import else log["id"].mask(log["action"] == Action.UNDO)
        ) == decision
        if not is_meant.any():
            raise InputError(
                f"There is no decision {decision!r}. Give the id that `decide` or the import returned."
            )
        firsts = log.loc[is_meant, ["id", "row"]].drop_duplicates("id").itertuples(index=False)
        self.record(
            [Decision(f"undo {name}", row, reviewer, Action.UNDO, undoes=name) for name, row in firsts]
        )
        self._follow_the_answers(rescore and bool(log.loc[is_meant, "cause"].notna().any() or is_import))

    def _follow_the_answers(self, wanted: bool) -> None:
        if wanted and changes_the_ranking(self):
            self.rescore()

    def record(self, decisions: Iterable[Decision], *, seen: int | None = None, confirm: bool = False) -> int:
        """All are stored or none, and one that is stored already is skipped. `intake.record` says more."""
        return intake.record(self, decisions, seen=seen, confirm=confirm)

    def decisions(self) -> pd.DataFrame:
        """The decision log, oldest first."""
        require_owner("export")
        return decision_table(self)

    def set_gamma(self, gamma: float | None) -> None:
        """None goes back to the γ that the method chose."""
        require_owner("set γ")
        check_gamma(gamma)
        writing.change_state(self, gamma=None if gamma is None else float(gamma))

    def set_team(self, team: Team) -> None:
        require_owner("change the team's rules")
        writing.change_state(self, team=replace(team, tolerance=0.0) if self.label_type.is_class else team)

    def add_spot_check(self) -> None:
        sampled = list(self.state.spot_check)
        more = spot_check_rows(self.ranking, np.r_[sampled, self.log()["row"]], seed=len(sampled))
        writing.change_state(self, spot_check=sampled + more.tolist())

    def rescore(
        self,
        settings: Settings | None = None,
        plan: Plan | None = None,
        *,
        learn: bool = True,
        progress: Progress = silent,
    ) -> None:
        """Score again, with other settings or other roles for the columns. Decisions and γ stay.

        With `learn`, the verdicts so far reorder the undecided rows.
        """
        require_owner("score again")
        score_again(self, settings, plan, learn=learn, progress=progress)

    def check(
        self,
        X: Any,
        y: ArrayLike | None = None,
        *,
        max_errors: int = 0,
        images: str | Path | None = None,
        features: Any = None,
    ) -> BatchResult:
        """Judge new rows by the reviewed data. X may also be a path, or a frame that holds the label.

        Parameters
        ----------
        max_errors
            How many errors still pass, beyond those expected by chance.
        images, features
            The batch's pictures or its feature matrix, if the audit had them.
        """
        return check_batch(
            self, self.workspace.picture_cache, X, y, max_errors=max_errors, images=images, features=features
        )

    def next_version(
        self,
        X: Any,
        y: ArrayLike | None = None,
        *,
        name: str,
        key: str | None = None,
        images: str | Path | None = None,
        features: str | Path | None = None,
    ) -> "Audit":
        """Audit and save a later version of the data, with this audit's settings and decisions.

        X may also be a path, or a frame that holds the label. `key` is a column that identifies rows.
        """
        self.workspace.check_free(name)
        if isinstance(X, str | Path):
            pictures = PictureOptions(None if images is None else str(images))
            inputs = Inputs(str(X), pictures=pictures, features=None if features is None else str(features))
            version = later_file(self, inputs, self.workspace, key=key)
        else:
            version = later_frame(self, X, y, key)
        return Audit(self.workspace, version.save(self.workspace, name))

    @property
    def key(self) -> str | None:
        return key_of(self)

    @property
    def lineage(self) -> Lineage | None:
        return read_lineage(self)

    def comparison(self) -> pd.DataFrame | None:
        """The rows that are new, gone, changed, edited, ambiguous or carried. None for a first version."""
        return None if (lineage := self.lineage) is None else lineage.table(self.label_type)

    def import_decisions(
        self,
        source: str | Path | pd.DataFrame,
        *,
        reviewer: str | None = None,
        preview: bool = False,
        confirm: bool = False,
    ) -> Imported:
        """Add a decision log, or a ranked table that someone filled in. Doing so twice changes nothing.

        Parameters
        ----------
        preview
            Only say what it would add.
        confirm
            Also record values far outside the usual range.
        """
        require_owner("import decisions")
        found = preview_import(self, source, reviewer, confirm=confirm)
        if not preview:
            found = record_import(self, found)
            self._follow_the_answers(found.added > 0)
        return found

    def measure_gain(self, test: pd.DataFrame | str | Path | None = None, *, model: Any = None) -> Gain:
        """Did cleaning help? The answer has `helped`, `verdict`, and the frames `table` and `curve`.

        It is saved, so Tune and the report show it too.

        Parameters
        ----------
        test
            Other rows with right labels. Without it, rows are held out.
        model
            A scikit-learn regressor.
        """
        return measure_gain(self, test, model=model)

    def cleaned(self, unreviewed: str = "leave", *, including: Sequence[str] = ()) -> pd.DataFrame:
        """The data with every decision applied. A saved frame keeps its own index and types.

        Parameters
        ----------
        unreviewed
            What to do with suspects that nobody decided: leave, drop, suggest or weight.
        including
            The names of other audits of this data, whose decisions apply too. A warning names any that are
            left out.
        """
        self.require_every_row("made into a data frame")
        cleaning = self.cleaning(unreviewed, including=including)
        for note in cleaning.left_out:
            warnings.warn(note, stacklevel=2)
        return cleaned_frame(self, cleaning.changes)

    def cleaning(
        self, unreviewed: str = "leave", *, mark: bool = False, including: Sequence[str] = ()
    ) -> Cleaning:
        """What the cleaned data would change. With `mark`, a column says which rows would be removed."""
        require_owner("export")
        names = [including] if isinstance(including, str) else including
        included = [Audit.open(name, workspace=self.workspace) for name in names]
        choice, saved = one_of(Unreviewed, unreviewed, "unreviewed"), Audit.all(workspace=self.workspace)
        cleaning = cleaning_with(self, choice, included, saved, mark=mark)
        if self.run.whole is None:
            return cleaning
        return replace(cleaning, whole=whole_changes(self, cleaning.changes, choice))

    def apply(
        self,
        database: str | Path,
        *,
        yes: bool = False,
        unreviewed: str = "leave",
        table: str | None = None,
        key: str | None = None,
        undo: str | Path | None = None,
    ) -> Applied:
        """Write the decisions to a database: all of them in one transaction, or none if a row has changed.

        Parameters
        ----------
        database
            A SQLite or DuckDB file, or a postgresql:// address.
        yes
            Really change it. Without this, the result only lists the statements.
        unreviewed
            What to do with suspects that nobody decided: leave, drop or suggest.
        table, key
            The table to change, and the column that identifies its rows. By default they are the audited
            table and its primary key.
        undo
            A new file for the statements that undo it. By default it is made in the current folder.
        """
        edits = edits_of(self, self.cleaning(unreviewed).changes, key)
        path = Path(undo or f"undo-{datetime.now():%Y-%m-%d-%H%M%S}-{uuid.uuid4().hex[:4]}.sql")
        if path.exists():
            raise InputError(f"{path} exists, and may undo an earlier change. Name a new file (--undo).")
        name = ".".join(target_of(self, table))
        return apply_edits(source_name(str(database)), name, edits, path if yes else None)

    def training_table(self, treatment: str = "auto") -> pd.DataFrame:
        """The data to train a model on, with a column of weights. Undecided labels get the treatment."""
        require_owner("export")
        return plan_training(self, treatment).table()

    def siblings(self) -> list["Audit"]:
        """The other audits of this data that have something to change in it."""
        return siblings(self, Audit.all(workspace=self.workspace))

    def caveats(self, cleaning: Cleaning) -> list[Caveat]:
        return cleaning_caveats(self, cleaning)

    def export(
        self,
        what: str,
        *,
        kind: str = "csv",
        unreviewed: str = "leave",
        mark: bool = False,
        including: Sequence[str] = (),
        accept_losses: bool = False,
        treatment: str = "auto",
        table: str | None = None,
        key: str | None = None,
    ) -> bytes:
        """`kind` is a table's format, `treatment` is for training, and `table` and `key` are for SQL."""
        require_owner("export")
        if what in (Output.CLEANED, Output.RANKED):
            self.require_every_row("downloaded whole, but only written by `rnf export`")
        match one_of(Output, what, "what"):
            case Output.CLEANED:
                cleaning = self.cleaning(unreviewed, mark=mark, including=including)
                return cleaned_bytes(self, cleaning, [] if accept_losses else self.caveats(cleaning))
            case Output.RANKED:
                return table_bytes(self.current_ranking.table(self.cells), kind, self.encoding.decimal)
            case Output.DECISIONS:
                return table_bytes(decision_table(self), kind)
            case Output.CONSENSUS:
                return table_bytes(consensus_table(self), kind)
            case Output.TRAINING:
                return frame_file(self.training_table(treatment), kind)
            case Output.SQL:
                changes = self.cleaning(unreviewed, mark=mark, including=including).changes
                return sql_bytes(self, changes, table, key)
            case Output.REPORT:
                return report_bytes(self, self.cleaning(unreviewed, mark=mark, including=including))
            case Output.CONTACT_SHEET:
                return contact_sheet(self)
            case Output.AUDIT:
                write_bundle(self, buffer := io.BytesIO())
                return buffer.getvalue()

    def export_to(
        self, out: Path, what: str, *, accept_losses: bool = False, treatment: str = "auto", **choices: Any
    ) -> str:
        """Write a file, in the format that its name says. Returns what the user should know, if anything.

        `choices` are those of `export`. A folder of Parquet files comes back as a folder, or as a zip.
        """
        is_whole = what in (Output.CLEANED, Output.RANKED) and self.run.whole is not None
        as_folder = what == Output.CLEANED and self.origin.reading.is_folder
        if not (as_folder := as_folder and (is_whole or out.suffix.lower() != ".zip")):
            check_output(out, map(Path, self.origin.paths))
        if is_whole and what == Output.RANKED:
            require_owner("export")
            write_ranked(out, self.lines, self.current_ranking, folder_of(self))
            return ""
        if what == Output.CLEANED:
            cleaning = self.cleaning(**choices)
            caveats = self.caveats(cleaning)
            if as_folder:
                refuse_losses([] if accept_losses else caveats)
                write_cleaned_folder(out, self, cleaning, accept_losses=accept_losses)
            else:
                write_whole(out, cleaned_bytes(self, cleaning, [] if accept_losses else caveats, out))
            return " ".join([cleaning.summary(), *cleaning.left_out, *(caveat.text for caveat in caveats)])
        if what == Output.TRAINING:
            plan = plan_training(self, treatment)
            write_whole(out, self.export(what, kind=table_format(out), treatment=plan.treatment))
            return plan.reason
        write_whole(out, self.export(what, kind=table_format(out) if what in TABLES else "csv", **choices))
        return ""

    def __repr__(self) -> str:
        return f"<Audit {self.name!r} in {self.workspace.root}>"

    def _repr_html_(self) -> str:
        return notebook_html(self.current_ranking, self.cells, self.name, self.outcomes())
