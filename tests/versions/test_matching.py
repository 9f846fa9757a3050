import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnf_core.versions.matching import Side, match_rows


def side(rows, identity=None, verdicts=None):
    """A row is its cells and then its label. A verdict is a corrected label, "keep" or "remove"."""
    frame, verdicts = pd.DataFrame(rows), pd.Series(verdicts or {}, dtype=object).reindex(range(len(rows)))
    labels = frame.pop(frame.columns[-1]).to_numpy(dtype=float)
    columns = {
        str(n): pd.util.hash_array((f"{n} " + cells.astype(str)).to_numpy(object))
        for n, cells in frame.items()
    }
    cleaned = pd.to_numeric(verdicts, errors="coerce").fillna(pd.Series(labels)).to_numpy()
    identity = None if identity is None else np.array(identity, dtype=np.uint64)
    return Side(
        labels, columns, identity, cleaned, (verdicts == "remove").to_numpy(), pd.factorize(verdicts)[0] + 1
    )


def distinct(count=40):
    return [(n, 3 * n, 7 * n, 100 + n) for n in range(count)]


@settings(max_examples=15)
@given(st.data())
def test_a_decided_row_is_matched_to_its_like_or_listed(data):
    row = st.tuples(st.integers(0, 3), st.integers(0, 2), st.integers(0, 2))
    old = data.draw(st.lists(row, min_size=1, max_size=12))
    verdicts = data.draw(st.dictionaries(st.integers(0, len(old) - 1), st.sampled_from(["keep", "remove"])))
    new = data.draw(st.permutations(old + data.draw(st.lists(row, max_size=4))))
    match = match_rows(side(old, verdicts=verdicts), side(new))
    matched = {int(before): later for later, before in enumerate(match.earlier) if before >= 0}
    assert len(matched) == (match.earlier >= 0).sum()
    listed = [each for before, _ in match.ambiguous for each in before]
    for before in verdicts:
        assert before in listed or new[matched[before]] == old[before]
        if new.count(old[before]) > old.count(old[before]) and "remove" not in verdicts.values():
            assert before in listed


def test_twins_pair_up_where_it_makes_no_difference():
    old = [("a", 1), ("a", 1), ("b", 2), ("b", 2), ("c", 30), ("c", 3)]
    new = [("c", 3), ("b", 2), ("a", 1), ("b", 2), ("a", 1), ("c", 3)]
    match = match_rows(side(old, verdicts={0: "keep", 1: "keep", 2: "remove", 4: 3}), side(new))
    assert match.ambiguous == [([2, 3], [1, 3]), ([4, 5], [0, 5])]
    assert sorted(match.earlier[[2, 4]]) == [0, 1]


@pytest.mark.parametrize(
    ("old", "verdict", "new", "earlier"),
    [
        ([1, 1], 5, [1, 1], None),  # either twin may be the corrected one
        ([1, 1], 5, [1], None),
        ([1], 5, [1, 5], None),  # the cleaned row and a new twin, or the raw row and a new neighbour
        ([1, 1], 5, [1, 5], [1, 0]),
        ([1, 5], 5, [5, 1], [1, 0]),
        ([1, 1], "remove", [1], [1]),  # the duplicate is gone, as was decided
        ([1, 1], "remove", [1, 1], None),
    ],
)
def test_a_decision_on_one_of_several_identical_rows_is_never_placed_by_guess(old, verdict, new, earlier):
    sides = side([("a", n) for n in old], verdicts={0: verdict}), side([("a", n) for n in new])
    match = match_rows(*sides)
    assert match.earlier.tolist() == (earlier or [-1] * len(new))
    assert match.ambiguous == ([] if earlier else [([*range(len(old))], [*range(len(new))])])


def test_a_repeated_key_is_settled_by_content_or_listed():
    old = side([("a", 1), ("b", 2)], [7, 8], {0: "keep", 1: "keep"})
    match = match_rows(old, side([("x", 1), ("a", 1), ("y", 2), ("z", 2)], [7, 7, 8, 8]))
    assert match.earlier.tolist() == [-1, 0, -1, -1] and match.ambiguous == [([1], [2, 3])]


def test_one_edited_cell_or_a_rewritten_column_does_not_lose_a_row():
    rows = distinct()
    match = match_rows(side(rows), side([(0, 0, -5, 100), *rows[1:]]))
    assert match.earlier.tolist() == list(range(40)) and np.flatnonzero(match.edited).tolist() == [0]
    rewritten = [(a, b, c + 0.5, label) for a, b, c, label in rows]
    assert match_rows(side(rows), side(rewritten[::-1])).earlier.tolist() == list(range(40))[::-1]


def test_in_a_designed_experiment_a_neighbouring_setting_is_another_row():
    grid = [(a, b, c, 5) for a in range(4) for b in range(4) for c in range(4)]
    assert match_rows(side(grid[:-1], verdicts={62: "keep"}), side([*grid[:-2], grid[-1]])).earlier[-1] == -1


def test_a_numbering_tells_twins_apart_only_if_it_held_still():
    rows = [*distinct(), (40, 1, 1, 9), (41, 1, 1, 9)]
    old = side(rows, verdicts={40: "remove"})
    assert match_rows(old, side(rows[::-1]), ["0"]).earlier[:2].tolist() == [41, 40]
    renumbered = [(n, *row[1:]) for n, row in enumerate(rows[::-1])]
    assert match_rows(old, side(renumbered), ["0"]).ambiguous == [([40, 41], [0, 1])]
