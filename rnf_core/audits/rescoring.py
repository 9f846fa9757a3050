"""Scoring a saved audit again. Its rows are ranked afresh only if more than verdicts has changed."""

from collections.abc import Mapping
from dataclasses import replace

from rnf_core import __version__
from rnf_core.audits.causes import real_by_cause
from rnf_core.base.progress import Progress
from rnf_core.detect.settings import Settings
from rnf_core.explain.ranking import Ranking
from rnf_core.features.inputs import replanned
from rnf_core.pipeline import rank
from rnf_core.review.learning import with_verdicts
from rnf_core.schema.label_copies import find_copy
from rnf_core.schema.survey import Plan
from rnf_core.store import codec, writing
from rnf_core.store.saved import SavedAudit


def score_again(
    audit: SavedAudit, settings: Settings | None, plan: Plan | None, *, learn: bool, progress: Progress
) -> None:
    audit.require_every_row("scored again")
    run, dataset, answers = audit.run, audit.dataset, real_by_cause(audit)
    settings, inputs, reencoded = settings or run.settings, run.inputs, None
    if plan is not None and plan != inputs.plan:
        inputs = replace(inputs, plan=replace(plan, label=inputs.plan.label, decimal=inputs.plan.decimal))
    if inputs is not run.inputs or (plain := _kept_ranking(audit, settings, answers)) is None:
        # An earlier release only warned of a copy of the label, and encoded it with the features.
        if inputs is not run.inputs or any(find_copy(dataset.labels, v) for v in dataset.numbers.values()):
            dataset = reencoded = replanned(dataset, audit.origin.reading, inputs.plan, audit.cache)
        if not settings.declared.takes_predictions:  # they came with an earlier scoring by another method
            dataset = replace(dataset, predictions=None)
        plain = rank(dataset, settings, answers=answers, progress=progress)
        writing.add_run(audit, inputs, settings, plain, answers, reencoded)
        if not learn or audit.outcomes().empty:
            return
    learnt = with_verdicts(plain, dataset, audit.outcomes()) if learn else plain
    writing.add_run(audit, inputs, settings, learnt, answers)


def _kept_ranking(audit: SavedAudit, settings: Settings, answers: Mapping[str, bool]) -> Ranking | None:
    """An earlier ranking that scoring the rows now would only repeat."""
    if settings.used_options.get("model") is not None:
        return None
    wanted = (__version__, audit.run.encoding, codec.encode_settings(settings), dict(answers))
    for run in map(audit.run_with_id, audit.runs):
        if (run.plain_by, run.encoding, codec.encode_settings(run.settings), dict(run.answers)) == wanted:
            return audit.chosen_ranking(run.id)
    return None
