import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import graded_reviews, rnf, summary
from sklearn.metrics import average_precision_score

from rnf_core import Audit, InputError, audit
from rnf_core.base.progress import silent
from rnf_core.features.cache import ContentCache
from rnf_core.features.texts.network import TextEmbedder
from rnf_core.features.texts.presets import ENGLISH, MULTILINGUAL, with_text_models
from rnf_core.schema.roles import Column, Role


@pytest.fixture(scope="module")
def encoder():
    try:
        return TextEmbedder.fetched(ENGLISH, silent)
    except InputError:
        pytest.skip("the text model cannot be downloaded here")


def test_texts_are_embedded_once_and_erased_with_their_audit(encoder, tmp_path, workspace, monkeypatch):
    table, _ = graded_reviews(150, wrong=3)
    table.to_csv(path := tmp_path / "in.csv", index=False)
    assert summary(path, "--label", "rating", "--save", "first")["text_model"] == ENGLISH
    assert set(Audit.open("first").ranking.order[:3]) == {0, 1, 2}
    monkeypatch.setattr(TextEmbedder, "embed", None)
    summary(path, "--label", "rating", "--save", "second")
    cache = ContentCache(workspace.picture_cache)
    rnf("delete", "first")
    assert len(cache.pictures()) == table["review"].nunique()
    rnf("delete", "second")
    assert cache.pictures() == set()


def test_the_end_of_a_long_text_counts(encoder):
    opening = "The parcel came on a weekday and we opened it in the kitchen. " * 30
    good, bad, again = encoder.embed(
        [(opening + end * 8).encode() for end in ("I love it. ", "It is broken. ", "I love it. ")]
    )
    assert np.allclose(good, again, atol=1e-4)
    assert not np.allclose(good, bad, atol=1e-2)


def test_with_no_network_the_classical_features_are_offered(tmp_path):
    graded_reviews(60)[0].to_csv(path := tmp_path / "in.csv", index=False)
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "rnf_core", "audit", path, "--label", "rating"]
    done = subprocess.run(command, env=offline, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "classical" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("The room was clean and the staff were kind", ENGLISH),
        ("Das Zimmer war sauber und das Personal freundlich", MULTILINGUAL),
        ("房间很干净，工作人员也非常友好", MULTILINGUAL),
    ],
)
def test_the_model_suits_the_language(text, model):
    (column,), _ = with_text_models(
        pd.DataFrame({"t": [text] * 20}), [Column("t", Role.TEXT, "")], None, False
    )
    assert column.text_model == model


def test_the_likeness_of_two_texts_is_a_feature():
    rng = np.random.default_rng(0)
    words, shared = (
        ["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(400)],
        rng.integers(0, 6, 300),
    )
    first = [list(rng.choice(words, 10)) for _ in shared]
    second = [
        [*own[: 2 * count], *rng.choice(words, 10 - 2 * count)]
        for own, count in zip(first, shared, strict=True)
    ]
    pairs = pd.DataFrame({"one": map(" ".join, first), "other": map(" ".join, second)})
    labels = np.where(np.arange(300) < 8, (shared + 3) % 6, shared)
    assert set(audit(pairs, labels, text_model="classical").to_frame()["row"][:8]) == set(range(8))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_opinion_far_from_the_usual_outranks_one_between_a_sliders_ticks():
    table, right = graded_reviews(400, wrong=0)
    rng, usual = np.random.default_rng(0), 9 + 2 * pd.factorize(right, sort=False)[0]
    labels = (usual + rng.normal(0, 5, 400)).round().clip(1, 25)
    labels = np.where(rng.random(400) < 0.7, ((labels - 1) / 4).round() * 4 + 1, labels)
    scores = audit(table[["review"]], labels, text_model="classical").scores
    assert average_precision_score(np.abs(labels - usual) >= 8, scores) > 0.7


def test_molecules_are_judged_by_their_structure(real_data):
    pytest.importorskip("rdkit")
    table, rng = pd.read_csv(real_data / "rated" / "solubility.csv.gz"), np.random.default_rng(7)
    labels = np.where(rng.random(len(table)) < 0.05, rng.permutation(table["target"]), table["target"])
    assert average_precision_score(labels != table["target"], audit(table[["smiles"]], labels).scores) > 0.6


def test_a_trusted_file_of_texts_tests_what_cleaning_gained():
    table, right = graded_reviews(400, wrong=20)
    opened = audit(table[["review"]][:300], table["rating"][:300], text_model="classical").save("hotel")
    opened.decide(range(20), "correct", right[:20].tolist())
    assert opened.measure_gain(test=table[300:]).helped
