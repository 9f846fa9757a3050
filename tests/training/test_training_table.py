"""The study of treatments, and the training table that follows it."""

import numpy as np
import pandas as pd
import pytest
from helpers import animals, people, rnf, save

from rnf_core import InputError
from rnf_core.audits.training import plan_training


def test_the_training_table_takes_the_studys_best_treatment_and_the_cleaned_file_does_not(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    table = people(300, 45).sample(frac=1, random_state=0, ignore_index=True)
    right = people(300, 0).sample(frac=1, random_state=0, ignore_index=True)["age"]
    saved = save(tmp_path / "it's.csv", table.to_csv(index=False), method="auto")
    saved.decide(0, "keep"), saved.decide(1, "remove"), saved.decide(2, "correct", 33)
    gain = saved.measure_gain(people(300, 0, seed=1))
    assert set(gain.curves["treatment"]) == {"remove", "weight", "correct", "soften"}
    assert gain.table.loc[["weighted", "corrected", "softened"], "gain"].min() > 0.2
    code, _, said = rnf("export", "people", "--what", "training", "--out", "it's-training.csv")
    assert code == 0 and gain.treatment.description in said and gain.treatment != "none"
    exec(plan_training(saved).code("it's-training.csv"), names := {})
    assert (
        names["table"]["age"][:2].tolist() == [table["age"][0], 33]
        and (names["table"]["weight"][:2] == 1).all()
    )
    assert names["model"].n_features_in_ == names["X"].shape[1]
    corrected = saved.training_table("correct")["age"]
    assert np.abs(corrected - right)[saved.ranking.likely_error].mean() < 5
    assert saved.cleaned()["age"].loc[3:].equals(table["age"].loc[3:])


def test_classes_keep_their_names_and_a_filter_can_only_remove(tmp_path):
    table, right = animals()
    saved = save(
        tmp_path / "a.csv", table.assign(weight=1).to_csv(index=False), label="animal", method="auto"
    )
    trained = saved.training_table("correct")
    assert trained["animal"].tolist() == right.tolist() and trained.shape[1] == table.shape[1] + 2
    filtered = save(tmp_path / "b.csv", name="filtered")
    pd.testing.assert_index_equal(filtered.training_table("remove").index, filtered.cleaned("drop").index)
    with pytest.raises(InputError, match="needs probabilities"):
        filtered.training_table("weight")
