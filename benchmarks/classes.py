"""Class labels beside cleanlab: the ranking, the flags, the count, and the time."""

import contextlib
import io
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from class_suite import CACHE, PARTS, TABLES, load, planted, trials
from common import calibration, parser, show
from joblib import Parallel, delayed
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rnf_core.base.parallel import one_core
from rnf_core.detect.settings import Settings
from rnf_core.explain.ranking import Ranking
from rnf_core.features.frames import Frames
from rnf_core.pipeline import rank
from rnf_core.schema.survey import Plan


def ours(X: Any, y: np.ndarray, predictions: np.ndarray | None = None) -> Ranking:
    choices = Plan("", kind="class")
    return rank(Frames.of(X, y).dataset(None, None, predictions, choices, CACHE)[0], Settings())


def out_of_fold(model: Any, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return cross_val_predict(model, values, labels, cv=folds, method="predict_proba")


def datalab(labels: np.ndarray, chances: np.ndarray) -> pd.DataFrame:
    from cleanlab import Datalab

    with contextlib.redirect_stdout(io.StringIO()):
        lab = Datalab({"label": labels}, label_name="label", verbosity=0)
        lab.find_issues(
            pred_probs=chances,
            issue_types={"label": {"clean_learning_kwargs": {"find_label_issues_kwargs": {"n_jobs": 1}}}},
        )
    return lab.get_issues("label")


def peer_chances(name: str, values: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """By the models of cleanlab's tutorials: a logistic regression, and for a table also boosted trees."""
    is_table = name in TABLES or values.shape[1] < 100
    logistic = LogisticRegression(max_iter=400)
    models = {"logistic": make_pipeline(StandardScaler(), logistic) if is_table else logistic}
    models |= {"boosted": HistGradientBoostingClassifier(random_state=0)} if is_table else {}
    return {model: out_of_fold(each, values, labels) for model, each in models.items()}


def trial(data: Path, name: str, errors: str, share: float, seed: int) -> dict[str, Any]:
    X, values, right = load(name, data)
    labels = planted(errors, share, values, right, seed)
    is_wrong, line = labels != right, {}

    def judged(who: str, scores: Any, flags: Any) -> dict[tuple[str, str], float]:
        return {
            ("AP", who): average_precision_score(is_wrong, scores),
            ("F1", who): f1_score(is_wrong, flags),
        }

    with one_core():
        result = ours(X, labels)
        line |= judged("ours", -result.ranks, result.likely_error)
        for model, chances in peer_chances(name, values, labels).items():
            issues, given = datalab(labels, chances), ours(None, labels, chances)
            line |= judged(f"cleanlab, {model}", -issues["label_score"], issues["is_label_issue"])
            line |= judged(f"ours, given {model}", -given.ranks, given.likely_error)
    low, high = result.error_interval or (np.nan, np.nan)
    holds = np.nan if result.error_interval is None else float(round(low) <= is_wrong.sum() <= round(high))
    facts = {
        "data": name,
        "errors": errors,
        "share": share,
        "holds": holds,
        "width": (high - low) / len(labels),
    }
    return {"line": line, "facts": facts, "probability": result.probability, "wrong": is_wrong}


def accuracy(options: Any) -> None:
    for name in PARTS[options.part]:  # the vectors are made once, on every core
        load(name, options.data)
    work = (
        delayed(trial)(options.data, *each, options.seed + n) for n, each in enumerate(trials(options.part))
    )
    results = Parallel(options.jobs)(work)
    facts, lines = (pd.DataFrame([each[part] for each in results]) for part in ("facts", "line"))
    lines.columns = pd.MultiIndex.from_tuples(lines.columns)
    for measure in ("AP", "F1"):
        table = lines[measure].groupby(facts["data"], sort=False).mean()
        for who in ("cleanlab", "ours, given"):
            table[f"{who} the better"] = table.filter(like=who).max(axis=1)
        show(measure, pd.concat([table, table.mean().to_frame("mean").T]))
    for by in ("errors", "share"):
        show(f"AP by {by}", lines["AP"].groupby(facts[by]).mean())
    probability, wrong = (
        np.concatenate([each[part] for each in results]) for part in ("probability", "wrong")
    )
    show("Calibration", calibration(probability, wrong))
    show("The count's 90% interval", facts.groupby("errors")[["holds", "width"]].agg(["count", "mean"]))


def speed(options: Any) -> None:
    values, right = make_classification(
        100_000, 20, n_informative=12, n_classes=10, class_sep=2, flip_y=0, random_state=0
    )
    labels, lines = planted("uniform", 0.05, values, right, 0), {}
    tasks = {
        "ours": lambda: -ours(values, labels).ranks,
        "cleanlab": lambda: (
            -datalab(labels, out_of_fold(HistGradientBoostingClassifier(), values, labels))["label_score"]
        ),
    }
    for name, task in tasks.items():
        start = time.perf_counter()
        scores = task()
        lines[name] = {
            "seconds": time.perf_counter() - start,
            "AP": average_precision_score(labels != right, scores),
        }
    table = pd.DataFrame(lines).T
    show(
        "100,000 rows, 20 columns, 10 classes",
        table.assign(ratio=table["seconds"] / table["seconds"].iloc[-1]),
    )


if __name__ == "__main__":
    suites = {each.__name__: each for each in (accuracy, speed)}
    arguments = parser(__doc__)
    arguments.add_argument("suites", nargs="+", choices=suites)
    arguments.add_argument("--part", choices=PARTS, default="held out")
    arguments.add_argument("--seed", type=int, default=100, help="constants are set with 0")
    chosen = arguments.parse_args()
    for suite in chosen.suites:
        suites[suite](chosen)
