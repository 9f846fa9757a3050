"""Which treatment a saved audit's training table gets."""

from rnf_core.base.errors import one_of
from rnf_core.base.treatment import Treatment
from rnf_core.export.training import Training
from rnf_core.report.gain import Gain
from rnf_core.store.saved import SavedAudit


def plan_training(audit: SavedAudit, treatment: str = "auto") -> Training:
    """By default the best in the study of gain; or, until that is made, the choice of `CleanRegressor`."""
    if treatment != "auto":
        wanted = one_of(Treatment, treatment, "treatment")
        return Training(audit, wanted, f"As asked, {wanted.description}.")
    if (gain := Gain.of(audit)) is not None and gain.compares_treatments:
        return Training(audit, gain.treatment, gain.treatment_sentence)
    from rnf_core.training.choice import choose  # it brings in the models

    choice = choose(audit.dataset, audit.ranking, audit.run.settings.seed)
    return Training(audit, choice.best(), choice.reason(choice.best()))
