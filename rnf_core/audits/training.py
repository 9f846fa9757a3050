"""Which treatment a saved audit's training table gets."""

from rnf_core.base.errors import one_of
from rnf_core.base.treatment import Treatment
from rnf_core.export.training import Training
from rnf_core.report.gain import Gain
from rnf_core.store.saved import SavedAudit
from rnf_core.training.second_opinion import doubts_of


def plan_training(audit: SavedAudit, treatment: str = "auto") -> Training:
    """By default the best in the study of gain; or, until that is made, the choice of `CleanRegressor`."""
    from rnf_core.training.choice import Choice, weigh  # it brings in the models

    audit.require_every_row("made into a training table")
    if treatment != "auto":
        choice = Choice.asked(one_of(Treatment, treatment, "treatment"))
    elif (gain := Gain.of(audit)) is not None and gain.compares_treatments:
        choice = Choice(gain.treatment, gain.treatment_sentence)
    else:
        dataset, ranking = audit.dataset, audit.ranking
        choice = weigh(dataset, ranking, doubts_of(ranking, dataset), audit.run.settings.seed).choice()
    return Training(audit, choice.treatment, choice.reason)
