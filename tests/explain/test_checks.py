import numpy as np
import pandas as pd
import pytest
from helpers import linear

from rnf_core import audit
from rnf_core.base.wording import percent

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def checks(*arguments, **options):
    return {check.name: check for check in audit(*arguments, **options).checks}


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0.0%"), (0.161, "16.1%"), (0.0007, "0.07%"), (1e-6, "0.0001%")]
)
def test_a_small_share_does_not_read_as_zero(share, text):
    assert percent(share) == text


def test_good_data_passes_everything():
    found = checks(*linear())
    assert found.pop("Sources").status == "not run"  # there is no source column
    assert {check.status for check in found.values()} == {"pass"}


@pytest.mark.parametrize("errors", [0, 20])
def test_a_leaking_column_is_named(errors):
    features, labels = linear()
    frame = pd.DataFrame(features).assign(with_tax=labels * 1.2)
    labels[:errors] += 40
    leak = checks(frame, labels)["Leak"]
    assert leak.status == "warning"
    assert "'with_tax'" in leak.message


@pytest.mark.parametrize(("least", "most"), [(-4, 4), (1, 5), (0, 2)])
def test_only_mistakes_that_the_scale_allows_are_planted(least, most):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=300)
    labels = ((least + most) / 2 + (most - least) / 4 * (signal + rng.normal(0, 1.5, 300))).round()
    check = checks(signal, labels.clip(least, most))["Smallest mistake caught"]
    assert set(check.figures["sizes"]) <= set(range(1, most - least + 1))
    assert (check.status, check.message.split(".")[0]) == ("warning", "No size of mistake is reliably caught")


@pytest.mark.parametrize("method", ["auto", "rnf"])
def test_shuffled_labels_claim_no_gain(method):
    features, labels = linear()
    result = audit(features, np.random.default_rng(0).permutation(labels), method=method)
    assert any("barely predict" in warning and "no gain" in warning for warning in result.warnings)
    assert method == "rnf" or result.gamma < 0.01


def test_stripped_ends_are_shown_by_band():
    rng = np.random.default_rng(0)
    ages = rng.integers(0, 101, 1000)
    bands = checks(ages[:, None] + rng.normal(0, 50, (1000, 2)), ages, method="rnf")["Label bands"]
    shares = [band["removed"] for band in bands.figures["bands"]]
    assert (bands.status, len(shares)) == ("warning", 10)
    assert min(shares[0], shares[-1]) > 2 * shares[5]


def test_the_smallest_mistake_caught_grows_with_the_scatter_and_is_true():
    def smallest(scatter):
        figures = checks(*linear(600, scatter=scatter))["Smallest mistake caught"].figures
        return next(
            size for size, caught in zip(figures["sizes"], figures["caught"], strict=True) if caught >= 0.8
        )

    size = smallest(1)
    assert 3 < size < smallest(3)
    features, labels = linear(600)
    labels[:10] += size
    assert audit(features, labels).likely_error[:10].mean() >= 0.7


def test_a_check_that_did_not_run_is_not_a_pass():
    words = pd.DataFrame({"kind": ["a", "b"] * 6})
    found = checks(words, np.arange(12.0), method="discenn")
    assert [found[name].status for name in ("Leak", "Label bands", "Smallest mistake caught")] == [
        "not run"
    ] * 3
