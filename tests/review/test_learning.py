import numpy as np
from helpers import decide, people, save

from rnf_core.explain.summary import headline
from rnf_core.screens.review import ReviewBackend


def test_scoring_again_forgets_nothing(tmp_path):
    table = people(150, wrong=12).sample(frac=1, random_state=0)
    audit = save(tmp_path / "in.csv", table.to_csv(index=False), method="auto")
    before = audit.ranking
    assert audit.tally.outlook.total_sentence().removesuffix(".") in headline(before)[1]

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
    assert not np.array_equal(after.order, before.order)
    assert (np.diff(after.probability[after.order]) <= 0).all()
    assert set(table.index[after.order[:12]]) == set(range(12))
    listed = ReviewBackend(audit, "ann").answer({"id": "1", "open": {"decision": "remove"}})["pages"][0][1]
    assert [card["row"] for card in listed] == [removed]


def test_verdicts_that_leave_nothing_to_learn_from_do_not_stop_a_scoring(tmp_path):
    audit = save(tmp_path / "in.csv", people(30, wrong=2).to_csv(index=False))
    before = audit.ranking
    audit.decide(range(27), "remove")
    audit.rescore()
    assert np.array_equal(audit.ranking.order, before.order)
