"""One page about an audit, fit to send to someone who will never open the dashboard."""

import datetime
from importlib.metadata import version

from rnf_core.export.cleaned import plan_cleaning
from rnf_core.report import figures
from rnf_core.report.html import data_uri, render
from rnf_core.review.decisions import described
from rnf_core.review.stopping import remaining_errors
from rnf_core.score.methods import METHODS
from rnf_core.store.saved import SavedAudit

_TOP = 30


def report_bytes(audit: SavedAudit) -> bytes:
    ranking, outcomes, label = audit.ranking, audit.outcomes(), audit.origin.label
    overview = figures.Overview.of(audit.chosen_ranking())
    top = ranking.table(audit.dataset.cells.iloc[:, :0], min(_TOP, ranking.scored))
    decided = {row: described(action, value) for row, action, value in outcomes.itertuples()}
    top["decision"] = [decided.get(row, "") for row in top["row"]]
    pictures = map(data_uri, audit.pictures(top["row"].tolist()))
    roles = {
        f"Columns used as {role}": ", ".join(c.name for c in audit.dataset.columns if c.role == role)
        for role in ("number", "category", "date", "text", "vector", "group", "ignored")
    }
    run = audit.run
    options = {**run.settings.used_options, "flips": run.inputs.pictures.flips}
    settings = {
        "Method": METHODS[ranking.method].title,
        "Options": ", ".join(f"{name} = {value}" for name, value in options.items() if value),
        "Seed": str(run.settings.seed),
        "γ": f"{ranking.gamma:.4f}, "
        + ("chosen by the method" if audit.state.gamma is None else "set by hand"),
        "Image model": audit.origin.image_model,
        **roles,
        "Data hash (SHA-256)": audit.origin.hash,
        "RNF Audit version": version("rnf-audit"),
    }
    return render(
        "audit.html",
        audit=audit,
        label=label,
        ranking=ranking,
        outcomes=outcomes,
        today=datetime.date.today(),
        cleaning=plan_cleaning(audit),
        remaining=remaining_errors(ranking, outcomes),
        slips=ranking.rows["slip"].value_counts().drop("", errors="ignore"),
        curves=figures.curves(overview.curve, overview.chosen_gamma, ranking.gamma),
        histogram=figures.histogram(overview, ranking.count, label),
        scatter=figures.label_against_prediction(overview, ranking.count, label),
        suspects=[
            row | {"picture": picture} for row, picture in zip(top.to_dict("records"), pictures, strict=True)
        ],
        settings={name: value for name, value in settings.items() if value},
    )
