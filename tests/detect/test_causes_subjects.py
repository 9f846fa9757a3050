import numpy as np
import pandas as pd
import pytest
from detect.test_causes import dataset_of
from sklearn.metrics import average_precision_score

from rnf_core.detect.settings import Settings
from rnf_core.detect.subjects.consensus import consensus
from rnf_core.detect.subjects.history import forecast, history
from rnf_core.detect.subjects.panel import raters
from rnf_core.pipeline import rank

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SLIPS = [4, 37, 90, 151, 199]


def growth():
    """Slips that are small beside the differences between patients, in shuffled rows."""
    rng = np.random.default_rng(0)
    patient, week = np.divmod(rng.permutation(240), 8)
    labels = (
        rng.normal(60, 10, 30)[patient] + rng.normal(1, 0.5, 30)[patient] * week + rng.normal(0, 0.3, 240)
    )
    labels[SLIPS] += [5, -5, 5, -5, 5]
    return pd.DataFrame({"patient": patient + 100, "week": week, "y": labels.round(1)})


def panel():
    """r0 is lenient, r1 guesses and r2 reads the scale backwards."""
    rng = np.random.default_rng(0)
    truth = rng.uniform(2, 9, 80)
    item, rater = np.repeat(np.arange(80), 5), np.concatenate([rng.permutation(8)[:5] for _ in truth])
    fair = truth[item] + rng.normal(0, 0.5, 400)
    labels = np.select(
        [rater == 0, rater == 1, rater == 2], [fair + 2, rng.uniform(1, 10, 400), 11 - fair], fair
    )
    table = pd.DataFrame(
        {"item": item, "rater": [f"r{each}" for each in rater], "y": labels.round().clip(1, 10)}
    )
    return table, truth


def test_a_value_is_judged_against_its_subjects_own_history():
    assert set(rank(dataset_of(growth()), Settings()).order[:5]) == set(SLIPS)


def test_the_history_is_one_subjects_rows_in_order_of_time():
    table = growth()
    expected = table[table["patient"] == table["patient"][4]].sort_values("week")
    found = history(dataset_of(table), 4)
    assert (found["row"].tolist(), found["label"].tolist()) == (list(expected.index), list(expected["y"]))
    assert history(dataset_of(table.drop(columns="patient")), 4) is None


def test_copies_in_one_group_do_not_vouch_for_each_other():
    table = growth().reset_index(names="visit")
    copied = dataset_of(pd.concat([table] * 2), group="visit", roles={"patient": "subject", "week": "time"})
    misses = np.abs(forecast(copied, np.arange(480)).labels - copied.labels)
    assert misses[SLIPS].min() > 3


def test_a_panels_bad_raters_are_named_with_their_kinds():
    causes = rank(dataset_of(panel()[0]), Settings()).causes
    assert {cause.id for cause in causes} == {"offset-rater-r0", "scatter-rater-r1", "reversed-rater-r2"}
    assert not any(cause.is_question for cause in causes)


def test_each_rater_gets_a_bias_and_a_reliability():
    table = raters(dataset_of(panel()[0])).set_index("rater")
    assert list(table.index[:2]) == ["r2", "r1"]
    assert list(table.index[table["reversed"]]) == ["r2"]
    assert table["bias"]["r0"] == pytest.approx(2, abs=0.4)
    assert table["weight"]["r1"] < 0.15
    assert table["reliability"].drop(["r1", "r2"]).min() > 0.85
    assert raters(dataset_of(growth())) is None


def test_the_consensus_is_nearer_the_truth_than_the_median():
    table, truth = panel()
    found = consensus(dataset_of(table))
    misses = (found["mean"] - truth).abs()
    assert (found["consensus"] - found["mean"]).abs().max() <= 0.5 and set(found["consensus"]) <= set(
        table["y"]
    )
    assert found["item"].tolist() == [str(item) for item in range(80)]
    assert misses.mean() < 0.7 * (table.groupby("item")["y"].median() - truth).abs().mean()
    assert (misses < 2 * found["standard_error"]).mean() > 0.85


@pytest.mark.parametrize(
    ("name", "least"), [("rater_panel", 0.87), ("chick_weights", 0.75), ("pig_weights", 0.95)]
)
def test_real_repeated_measures_with_no_options(real_data, name, least):
    table = pd.read_csv(real_data / "awkward" / f"{name}.csv")
    ranking = rank(dataset_of(table.drop(columns=["true_target", "is_error"]), "target"), Settings())
    assert average_precision_score(table["is_error"], -ranking.column("place")) >= least
