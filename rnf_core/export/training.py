"""The table to train a model on. Unlike the cleaned file, it holds labels that nobody has decided."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.base.treatment import Treatment
from rnf_core.export.cleaned import plan_cleaning
from rnf_core.export.frame import cleaned_frame
from rnf_core.io.table import FRAME, unique_names
from rnf_core.review.decisions import FIRM
from rnf_core.review.stopping import called_real
from rnf_core.schema.roles import Role
from rnf_core.store.saved import SavedAudit
from rnf_core.training.second_opinion import doubts_of

_TABULAR = (Role.NUMBER, Role.CATEGORY, Role.ANGLE)
_CODE = """import pandas as pd
from sklearn.ensemble import {model}

table = pd.read_csv({file!r})
X = {features}
model = {model}().fit(X, table[{label!r}], sample_weight=table[{weight!r}])"""


@dataclass(frozen=True)
class Training:
    """A treatment of an audit's undecided labels, and why it was chosen."""

    audit: SavedAudit
    treatment: Treatment
    reason: str

    def table(self) -> pd.DataFrame:
        """The decisions apply first. Rows with no weight are left out."""
        audit, ranking = self.audit, self.audit.ranking
        if ranking.probability is None and self.treatment not in (Treatment.NONE, Treatment.REMOVE):
            raise InputError(f"The treatment {self.treatment} needs probabilities. Score again with auto.")
        changes, outcomes = plan_cleaning(audit).changes, audit.outcomes()
        settled = np.r_[outcomes.index[outcomes["action"].isin(FIRM)], called_real(ranking, audit.log())]
        doubts = doubts_of(ranking, audit.dataset)
        labels, weights = doubts.treated(self.treatment, ~np.isin(np.arange(audit.run.rows), settled))
        labels, corrected = labels.copy(), list(changes.corrections)
        labels[corrected], weights[corrected] = list(changes.corrections.values()), 1
        weights[list(changes.dropped)] = 0
        frame, label_type = cleaned_frame(audit, replace(changes, dropped=frozenset())), audit.label_type
        place = -1 if audit.origin.reading.format == FRAME else list(audit.cells).index(audit.origin.label)
        frame.isetitem(place % frame.shape[1], label_type.spelt(label_type.merged(labels)))
        frame[self._weight] = weights = weights.round(4)
        return frame[weights > 0]

    def code(self, file: str) -> str:
        """Lines of Python that train a model on the table, saved as a CSV file of this name."""
        names = [column.name for column in self.audit.encoding.columns if column.role in _TABULAR]
        is_class = self.audit.label_type.is_class or self.audit.label_type.words
        return _CODE.format(
            model=f"HistGradientBoosting{'Classifier' if is_class else 'Regressor'}",
            file=file,
            features=f"pd.get_dummies(table[{names!r}])"
            if names
            else "...  # your features, a line for each row of the table",
            label=self.audit.origin.label,
            weight=self._weight,
        )

    @property
    def _weight(self) -> str:
        return unique_names(["weight"], self.audit.cells.columns)[0]
