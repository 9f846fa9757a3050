import numpy as np
import pytest

from rnf_core import Audit
from rnf_core.base.progress import silent
from rnf_core.demos.catalogue import DEMOS
from rnf_core.demos.walkthrough import Walkthrough
from rnf_core.server.tasks import new_demo


@pytest.mark.parametrize("demo", DEMOS)
def test_most_planted_errors_are_caught(workspace, demo):
    audit = Audit.with_id(new_demo(workspace, silent, demo))
    flagged, planted = audit.ranking.likely_error, audit.origin.planted.rows
    assert flagged[planted].mean() > 0.7
    assert flagged.sum() < 1.3 * len(planted)
    assert audit.has_pictures == (demo == "portraits")


def test_the_walkthrough_responds_to_its_sliders():
    few, many = Walkthrough.of(0.05, 1.5), Walkthrough.of(0.3, 1.5)
    assert few.selection.gamma < many.selection.gamma
    assert np.mean(many.selection.removed[many.corrupted]) > 0.6
