import numpy as np
import pytest

from rnf_core import Audit
from rnf_core.demos.catalogue import DEMOS
from rnf_core.demos.opening import ready_demo, run_demo
from rnf_core.demos.walkthrough import Walkthrough


@pytest.mark.parametrize("demo", DEMOS)
def test_most_planted_errors_are_caught(demo):
    audit = run_demo(demo)
    flagged, planted = audit.ranking.likely_error, audit.origin.planted.rows
    assert flagged[planted].mean() > 0.7
    assert flagged.sum() < 1.3 * len(planted)
    assert audit.has_pictures == (demo in ("portraits", "digits"))
    assert not any("copies" in note for note in audit.ranking.notes)


def test_a_demo_opens_as_new_the_second_time_without_being_run(workspace):
    assert ready_demo("nuclei") is None
    first = run_demo("nuclei")
    assert (ready_demo("nuclei").id, ready_demo("portraits")) == (first.id, None)

    first.decide(3, "remove")
    second = ready_demo("nuclei")
    assert (second.name, len(second.log()), len(first.log())) == ("Lab measurements 2", 0, 1)
    assert second.origin.planted == first.origin.planted
    assert second.ranking.rows.equals(first.ranking.rows)

    second.set_gamma(0.3)
    (copy,) = workspace.root.glob("demos/**/*.rnf")
    copy.write_bytes(copy.read_bytes()[:500])
    assert (ready_demo("nuclei"), len(Audit.all())) == (None, 2)


def test_the_walkthrough_responds_to_its_sliders():
    few, many = Walkthrough.of(0.05, 1.5), Walkthrough.of(0.3, 1.5)
    assert few.selection.gamma < many.selection.gamma
    assert np.mean(many.selection.removed[many.corrupted]) > 0.6
