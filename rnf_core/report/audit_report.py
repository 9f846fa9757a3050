"""One page about an audit, fit to send to someone who will never open the dashboard."""

import datetime
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from rnf_core.base.wording import counted
from rnf_core.data.roles import Role
from rnf_core.export.cleaned import plan_cleaning
from rnf_core.report import figures
from rnf_core.report.cause_figures import cause_figure
from rnf_core.report.gain import Gain, change, decided_by_cause, edits
from rnf_core.report.html import render
from rnf_core.report.overview import Overview, current_checks
from rnf_core.report.samples import samples
from rnf_core.review.decisions import Action, cause_answers
from rnf_core.score.methods import METHODS
from rnf_core.score.settings import Settings
from rnf_core.store.saved import SavedAudit

_MOST_SUSPECTS, _FEWEST_SUSPECTS, _MOST_CORRECTIONS, _EXAMPLES = 24, 8, 200, 5
_ANSWERS = {
    Action.CORRECT: "{rows} repaired by {reviewer}.",
    Action.REMOVE: "{rows} removed by {reviewer}.",
    Action.REAL: "Called real by {reviewer}, and left as it is.",
    Action.MISTAKE: "Called a mistake by {reviewer}, to be reviewed row by row.",
}


def report_bytes(audit: SavedAudit) -> bytes:
    chosen, ranking, tally, gain = audit.chosen_ranking(), audit.ranking, audit.tally, Gain.of(audit)
    overview, label, outcomes = Overview.of(chosen), audit.origin.label, audit.outcomes()
    order, changed = ranking.order[: ranking.scored], edits(outcomes).index.to_numpy(int)
    # Each shared cause has its own section, so its rows do not crowd out the single ones.
    changed = changed[np.argsort(ranking.column("place")[changed])]
    in_bulk = np.isin(changed, decided_by_cause(audit.log()))
    corrections = np.r_[changed[~in_bulk], changed[in_bulk][:_EXAMPLES]][:_MOST_CORRECTIONS]
    top = order[: max(tally.suspects, _FEWEST_SUSPECTS)]
    undecided = outcomes.index[outcomes["action"].isin([Action.UNSURE, Action.DISPUTED])]
    is_open = ~np.isin(top, outcomes.index.difference(undecided)) & ~ranking.by_cause[top]
    suspects = top[is_open][:_MOST_SUSPECTS]
    return render(
        "audit.html",
        audit=audit,
        label=label,
        ranking=ranking,
        tally=tally,
        today=datetime.date.today(),
        cleaning=plan_cleaning(audit),
        causes=_causes(audit),
        slips=_slips(audit, order[: tally.suspects], outcomes),
        corrections=samples(audit, corrections),
        more_corrections=len(changed) - len(corrections),
        suspects=samples(audit, suspects),
        gain=gain,
        change=change,
        gains=figures.gains(gain) if gain and len(gain.table) > 1 else None,
        as_good=np.array(overview.as_good) / overview.rows,
        has_band="low" in overview.curve,
        curves=figures.curves(overview, ranking.count, gain),
        histogram=figures.histogram(overview, ranking.count, label),
        scatter=figures.label_against_prediction(overview, ranking.count, label),
        checks=current_checks(chosen, ranking.count),
        settings={name: value for name, value in _settings(audit).items() if value},
    )


def described_options(settings: Settings) -> str:
    options = [f"{name} = {value}" for name, value in settings.used_options.items()]
    grid = [f"{name} from {', '.join(map(str, values))}" for name, values in settings.used_grid.items()]
    return "; ".join([*options, *grid])


def _causes(audit: SavedAudit) -> list[dict[str, Any]]:
    """Those of the current scoring, and those that it no longer finds because they were mended."""
    log, answers = audit.log(), {}
    for name, line in cause_answers(log).iterrows():
        rows = counted(int((log["id"] == line["id"]).sum()), "row")
        answers[name] = _ANSWERS[line["action"]].format(rows=rows, reviewer=line["reviewer"])
    found = [
        {
            "message": cause.message,
            "answer": answers.pop(cause.id, ""),
            "figure": cause_figure(cause, audit.origin.label).update_layout(height=300),
        }
        for cause in audit.chosen_ranking().causes
    ]
    return found + [{"message": name, "answer": answer, "figure": None} for name, answer in answers.items()]


def _slips(audit: SavedAudit, suspects: np.ndarray, outcomes: pd.DataFrame) -> pd.Series:
    """How many suspects have each named kind of mistake. One that a reviewer kept was no mistake."""
    rows = np.setdiff1d(suspects, outcomes.index[outcomes["action"] == Action.KEEP])
    return audit.chosen_ranking().rows["slip"].iloc[rows].value_counts().drop("", errors="ignore")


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
        "Mirror images": "added" if run.inputs.pictures.flips else None,
        **roles,
        "Data hash (SHA-256)": audit.origin.hash,
        "RNF Audit version": version("rnf-audit"),
    }
