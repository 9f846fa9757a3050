"""Are predictions from a model that saw the labels noticed, and honest ones still used?"""

from dataclasses import replace

import numpy as np
import pandas as pd
from common import parser, show
from joblib import Parallel, delayed
from planted import TABLES, Case, cases
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor

from rnf_core.base.checks import Status
from rnf_core.base.parallel import one_core
from rnf_core.bench.corrected import out_of_fold
from rnf_core.detect.methods import scorer
from rnf_core.detect.problem import scored_problem
from rnf_core.detect.settings import Settings
from rnf_core.explain.predictions import check_predictions

ERRORS = ("5% typos", "3% two-sided")
MODELS = {
    "forest": RandomForestRegressor(30, random_state=0),
    "boosted trees": HistGradientBoostingRegressor(max_iter=60, random_state=0),
    "3 neighbours": KNeighborsRegressor(3),
}


def trial(case: Case) -> dict[str, bool]:
    """Whether each kind of predictions was set aside."""
    problem = scored_problem(case.dataset, Settings("auto"))[0]
    values, labels = np.hstack([problem.features.values, problem.features.words]), problem.labels
    error = np.random.default_rng(0).normal(0, 0.1 * case.truth.std(), len(labels))
    with one_core():
        given = {f"{name}, same rows": m.fit(values, labels).predict(values) for name, m in MODELS.items()}
        given["forest, out of fold"] = out_of_fold(values, labels, MODELS["forest"])
        given["nearly the truth"] = case.truth + error
        problems = {name: replace(problem, predictions=each) for name, each in given.items()}
        return {
            name: check_predictions(each, scorer("auto")(each)).status == Status.WARNING
            for name, each in problems.items()
        }


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--part", choices=TABLES, default="held out")
    arguments = options.parse_args()
    chosen = [c for c in cases(arguments.part, arguments.data) if c.errors in ERRORS and not c.is_blurred]
    results = pd.DataFrame(Parallel(arguments.jobs)(map(delayed(trial), chosen)))
    errors = [case.errors for case in chosen]
    show(
        f"Runs in which they were set aside, of {len(chosen) // len(ERRORS)}", results.groupby(errors).sum().T
    )
