"""A cleaned file loses nothing and guesses nothing, unless the user agrees first."""

import numpy as np
import pandas as pd
import pytest
from helpers import linear, people, rnf, save
from in_process import visit

from rnf_core import InputError


@pytest.fixture
def beside_a_matrix(tmp_path):
    features, labels = linear(200)
    np.save(tmp_path / "features.npy", features)
    table = pd.DataFrame({"id": [f"r{n}" for n in range(200)], "age": labels.round()})
    audit = save(tmp_path / "in.csv", table.to_csv(index=False), "--features", tmp_path / "features.npy")
    audit.decide(3, "remove")
    return audit


def test_labels_stay_aligned_with_their_matrix(beside_a_matrix, tmp_path):
    assert rnf("export", "people", "--what", "cleaned", "--out", tmp_path / "out.csv")[0] == 0
    cleaned = pd.read_csv(tmp_path / "out.csv")
    assert (len(cleaned), np.flatnonzero(cleaned["removed"]).tolist()) == (200, [3])


@pytest.fixture
def with_a_total(tmp_path):
    table = people()
    total = f"Total,{table['tenure'].sum():.1f},{table['pulse'].sum():.0f},,{table['age'].sum()}\n"
    audit = save(tmp_path / "in.csv", table.to_csv(index=False) + total)
    audit.decide(3, "correct", 33)
    return audit


def test_a_loss_is_refused_until_it_is_accepted(with_a_total, tmp_path):
    export = ("export", "people", "--what", "cleaned", "--out", out := tmp_path / "out.csv")
    code, _, said = rnf(*export)
    assert (code, out.exists()) == (2, False)
    assert "no longer add up" in said and "--accept-losses" in said
    with pytest.raises(InputError, match="no longer add up"):
        with_a_total.export("cleaned")
    assert rnf(*export, "--accept-losses")[0] == 0
    assert pd.read_csv(out)["age"][3] == 33


def test_the_page_offers_the_file_once_the_loss_is_accepted(with_a_total):
    def button():
        return next(each for each in app.button if each.label == "Cleaned file")

    app = visit("export", "people")
    assert button().disabled
    app.checkbox[0].check().run()
    assert not button().disabled


def test_a_filters_guesses_are_not_written_unreviewed(tmp_path):
    audit = save(tmp_path / "in.csv", method="rnf")
    assert audit.tally.suspects >= 10
    assert audit.export("cleaned", unreviewed="suggest") == audit.source
