import numpy as np
from helpers import decide, people, save

from rnf_core.explain.summary import headline
from rnf_core.screens.review import ReviewBackend


def test_scoring_again_forgets_nothing(tmp_path):
    table = people(150, wrong=12).sample(frac=1, random_state=0)
    audit = save(tmp_path / "in.csv", table.to_csv(index=False), method="auto")
    before = audit.ranking
    assert audit.tally.outlook.total_sentence().removesuffix(".") in headline(before)[0]

    kept, corrected, removed = decided = before.order[:3].tolist()
    decide(audit, kept, "keep", via="queue")
    decide(audit, corrected, "correct", audit.labels[corrected] - 30, via="queue")
    decide(audit, removed, "remove", via="queue")
    audit.add_spot_check()
    sample = list(audit.state.spot_check)
    assert before.column("place")[sample].min() >= before.suspects
    audit.decide(sample[:15], "correct", 1, confirm=True)
    audit.decide(sample[15:], "keep")
    counted = audit.tally
    audit.rescore()

    after = audit.ranking
    assert audit.tally == counted
    assert counted.found == 17
    assert after.rows.iloc[decided + sample].equals(before.rows.iloc[decided + sample])
    assert sorted(after.learnt_rows) == sorted(decided + sample)
    assert (np.diff(after.probability[after.order]) <= 0).all()
    assert set(table.index[after.order[:12]]) == set(range(12))
    listed = ReviewBackend(audit, "ann").answer({"id": "1", "open": {"decision": "remove"}})["pages"][0][1]
    assert [card["row"] for card in listed] == [removed]


def test_rows_like_those_that_were_kept_move_down_the_queue_and_nothing_is_fitted_again(
    tmp_path, monkeypatch
):
    table = people(600, wrong=30)
    # A few night shifts pay a bonus that no column shows, while the errors go the other way.
    table.loc[:29, "age"] -= 50
    table["shift"] = np.where((table.index >= 30) & (table.index < 230), "night", "day")
    table.loc[30:45, "age"] += 45
    table = table.sample(frac=1, random_state=0)
    audit = save(tmp_path / "in.csv", table.to_csv(index=False), method="auto")
    before, is_wrong = audit.ranking, table.index < 30
    kept, wrong = (before.suspect_rows[is_wrong[before.suspect_rows] == each] for each in (False, True))
    kept = kept[::-1]
    audit.decide(kept[:6], "keep"), audit.decide(wrong[:6], "remove")
    monkeypatch.setattr("rnf_core.audits.rescoring.rank", None)
    audit.rescore()
    assert before.ranks[kept[6:]].min() < np.median(before.ranks[wrong[6:]])
    assert audit.ranking.ranks[kept[6:]].min() > np.median(audit.ranking.ranks[wrong[6:]])
    audit.rescore(learn=False)
    assert (audit.ranking.order == before.order).all()


def test_verdicts_that_leave_nothing_to_learn_from_do_not_stop_a_scoring(tmp_path):
    audit = save(tmp_path / "in.csv", people(30, wrong=2).to_csv(index=False))
    before = audit.ranking
    audit.decide(range(27), "remove")
    audit.rescore()
    assert np.array_equal(audit.ranking.order, before.order)
