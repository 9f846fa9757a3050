"""One page about an audit, fit to send to someone who will never open the dashboard."""

import datetime
from functools import partial

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from rnf_core import __version__
from rnf_core.base.wording import shown
from rnf_core.detect.causes.cause import Cause
from rnf_core.detect.methods import METHODS
from rnf_core.detect.settings import Settings
from rnf_core.explain.ranking import Ranking
from rnf_core.explain.summary import rater_line
from rnf_core.export.cleaned import Cleaning
from rnf_core.report import figures
from rnf_core.report.cause_figures import cause_figure
from rnf_core.report.gain import Gain, decided_by_cause
from rnf_core.report.html import render
from rnf_core.report.overview import Overview, current_checks
from rnf_core.report.samples import samples
from rnf_core.review.decisions import Action
from rnf_core.review.tally import undecided_suspects
from rnf_core.schema.roles import Role
from rnf_core.store.row_names import in_file_terms, row_names
from rnf_core.store.saved import SavedAudit

_MOST_SUSPECTS, _MOST_CORRECTIONS, _MOST_NOTES, _MOST_RATERS, _EXAMPLES = 24, 200, 100, 50, 5


def report_bytes(audit: SavedAudit, cleaning: Cleaning) -> bytes:
    """`cleaning` is what the cleaned file gets, so the two tell of the same changes."""
    chosen, ranking, tally, gain = audit.chosen_ranking(), audit.current_ranking, audit.tally, Gain.of(audit)
    overview, cut = Overview.of(chosen.sampled()), ranking.sampled().count
    label, outcomes, log = audit.origin.label, audit.outcomes(), audit.log()
    others = (row for cells in cleaning.changes.others.values() for row in cells)
    changed = np.array([*{*cleaning.changes.corrections, *cleaning.changes.dropped, *others}], dtype=int)
    changed = changed[np.argsort(ranking.ranks[changed])]
    # Each shared cause has its own section, so its rows do not crowd out the single ones.
    in_bulk = np.isin(changed, decided_by_cause(log))
    listed = np.r_[changed[~in_bulk], changed[in_bulk][:_EXAMPLES]][:_MOST_CORRECTIONS]
    unsettled = outcomes.index[outcomes["action"].isin([Action.UNSURE, Action.DISPUTED])]
    waiting = np.r_[undecided_suspects(ranking, log), unsettled].astype(int)
    suspects = waiting[~ranking.by_cause[waiting]][:_MOST_SUSPECTS]
    noted = log[(log["note"] != "") & ~log["undone"]].drop_duplicates(["row", "reviewer", "note"])
    return render(
        "audit.html",
        audit=audit,
        label=label,
        ranking=ranking,
        tally=tally,
        outlook=tally.outlook,
        today=datetime.date.today(),
        named=partial(in_file_terms, audit),
        cleaning=cleaning,
        causes=[(state, state.cause and _figure(state.cause, label)) for state in audit.causes],
        error_kinds=_error_kinds(ranking, outcomes),
        changed=len(
            changed if cleaning.whole is None else {*cleaning.whole.corrections, *cleaning.whole.dropped}
        ),
        corrections=[(sample, _written(audit, cleaning, sample.row)) for sample in samples(audit, listed)],
        waiting=len(waiting),
        suspects=samples(audit, suspects),
        noted=len(noted),
        notes=noted[:_MOST_NOTES]
        .assign(name=row_names(audit, noted["row"][:_MOST_NOTES]))
        .to_dict("records"),
        raters=[rater_line(rater) for rater in chosen.raters[:_MOST_RATERS]],
        gain=gain,
        gains=figures.gains(gain) if gain and len(gain.table) > 1 else None,
        as_good=np.array(overview.as_good) / overview.rows,
        has_band="low" in overview.curve,
        curves=figures.curves(overview, cut, gain),
        histogram=figures.histogram(overview, cut, label),
        scatter=(figures.confusions if ranking.label_type.is_class else figures.label_against_prediction)(
            overview, cut, label
        ),
        checks=current_checks(ranking, chosen.count),
        settings={name: value for name, value in _settings(audit).items() if value},
    )


def described_options(settings: Settings) -> str:
    options = [f"{name} = {value}" for name, value in settings.used_options.items()]
    grid = [f"{name} from {', '.join(map(str, values))}" for name, values in settings.used_grid.items()]
    return "; ".join([*options, *grid])


def _figure(cause: Cause, label: str) -> go.Figure:
    return cause_figure(cause, label).update_layout(height=300)


def _written(audit: SavedAudit, cleaning: Cleaning, row: int) -> str:
    changes = cleaning.changes
    if row in changes.dropped:
        return "removed"
    others = [f"{name}: {shown(cells[row])}" for name, cells in changes.others.items() if row in cells]
    return "; ".join([audit.style.show(changes.corrections.get(row, audit.labels[row])), *others])


def _error_kinds(ranking: Ranking, outcomes: pd.DataFrame) -> pd.Series:
    """How many suspects have each named kind of mistake. One that a reviewer kept was no mistake."""
    rows = np.setdiff1d(ranking.suspect_rows, outcomes.index[outcomes["action"] == Action.KEEP])
    return ranking.rows["error_kind"].iloc[rows].value_counts().drop("", errors="ignore")


def _settings(audit: SavedAudit) -> dict[str, str | None]:
    run, columns = audit.run, audit.encoding.columns
    roles = {
        f"Columns used as {role}": ", ".join(column.name for column in columns if column.role is role)
        for role in Role
        if role is not Role.LABEL
    }
    how = "chosen by the method" if audit.state.gamma is None else "set by hand"
    return {
        "Method": METHODS[run.settings.method].title,
        "Options": described_options(run.settings),
        "Seed": str(run.settings.seed),
        "γ": f"{audit.ranking.gamma:.4f}, {how}",
        "Image model": audit.origin.image_model,
        "Text model": audit.dataset.text_model,
        "Label": audit.label_type.description if audit.label_type.values else None,
        "Mirror images": "added" if run.inputs.pictures.flips else None,
        **roles,
        "Data hash (SHA-256)": audit.origin.hash,
        "RNF Audit version": __version__,
    }
