from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnf_core import InputError, select_ratio
from rnf_core.bench.simulation import peak, simulate

noises = st.lists(st.integers(0, 50), min_size=1, max_size=40)


def brute_force(noise):
    ranked, n = sorted(noise, reverse=True), len(noise)
    if not any(noise):
        return 0

    def objective(t):
        return (
            1
            - Fraction(t, n)
            - Fraction(sum(e * e for e in ranked[t:]) * n, (n - t) * sum(e * e for e in ranked))
        )

    return max((t for t in range(n) if t == 0 or ranked[t] < ranked[t - 1]), key=objective)


@given(noises)
def test_agrees_with_an_exact_scan(noise):
    assert select_ratio(noise).gamma == brute_force(noise) / len(noise)


@given(noises, st.sampled_from([1e-200, 1e-3, 7.3, 1e200]))
def test_only_proportions_matter(noise, factor):
    assert select_ratio(np.array(noise) * factor).gamma == select_ratio(noise).gamma


@given(noises, st.integers(0, 99))
def test_order_does_not_matter_and_ties_stay_together(noise, seed):
    order = np.random.default_rng(seed).permutation(len(noise))
    assert (select_ratio(np.array(noise)[order]).removed == select_ratio(noise).removed[order]).all()


def test_worked_example():
    selection = select_ratio([1, 3, 1, 1])
    assert selection.gamma == 0.25
    assert selection.noise_level == pytest.approx([1, 1 / 3, 1 / 3, 1 / 3])
    assert selection.objective == pytest.approx([0, 5 / 12, 1 / 6, -1 / 12])


@pytest.mark.parametrize("noise", [[0, 0, 0], [0.3] * 7, [5]])
def test_flat_noise_removes_nothing(noise):
    assert select_ratio(noise).gamma == 0


@pytest.mark.parametrize("noise", [[], [1, -1], [1, np.nan], [np.inf], [[1, 2]], ["a"]])
def test_bad_noise_is_refused(noise):
    with pytest.raises(InputError):
        select_ratio(noise)


def test_figure_1_peaks_where_the_paper_says():
    assert peak(simulate()) == pytest.approx(0.16, abs=0.02)
