import io
import re
from html import unescape

import pandas as pd
import pytest
from helpers import album, people, save, zipped
from PIL import Image
from planted_causes import CASES, SITE, planted

from rnf_core.report.contact_sheet import caption
from rnf_core.report.gain import Gain
from rnf_core.report.samples import samples


def sections(audit, **choices):
    body = audit.export("report", **choices).decode().partition("</head>")[2]
    parts = re.findall(
        r"<h2>(.*?)</h2>(.*?)(?=<h2>|$)", re.sub("<script.*?</script>", "", body, flags=re.S), re.S
    )
    return {title: " ".join(unescape(re.sub("<(?!img)[^>]*>", " ", text)).split()) for title, text in parts}


def test_the_report_states_the_tally_and_the_corrections_also_after_scoring_again(tmp_path):
    audit = save(tmp_path / "in.csv", method="auto")
    assert "Corrections" not in sections(audit)
    labels = people()["age"]
    audit.decide(range(6), "correct", labels[:6] - 30)
    audit.decide(6, "remove")
    audit.rescore()
    report, tally = sections(audit), audit.tally
    assert list(report)[:4] == ["What was wrong", "What was done", "What remains", "What it gained"]
    assert tally.outlook.total.expected >= 10
    assert tally.outlook.total_sentence() in report["What was wrong"]
    assert "7 errors found in 7 reviewed rows. Labels changed: 6. Rows removed: 1." in report["What was done"]
    assert tally.outlook.remaining_sentence() in report["What remains"]
    assert report["What it gained"].startswith("Not measured")
    for row in range(6):
        assert f"id {row:04} {labels[row]} {labels[row] - 30} " in report["Corrections"]
    assert f"id 0006 {labels[6]} removed" in report["Corrections"]
    assert {"0007", "0008", "0009"} <= set(re.findall(r"id (\d+)", report["Top suspects still open"]))
    assert "id 0000" not in report["Top suspects still open"]


def test_pictures_carry_their_names_and_decisions(tmp_path):
    audit = save(tmp_path / "set.zip", zipped(album()), "--image-model", "classical")
    before = audit.export("contact-sheet")
    audit.decide(3, "correct", 77, confirm=True)
    assert re.search(r'<img src="data:image/jpeg[^>]*> 23 → 77 p3.jpg', sections(audit)["Corrections"])
    (sample,) = samples(audit, [3])
    assert [text for text, _ in caption(sample, is_suspect=True)] == ["Label 23", "Set to 77", "p3.jpg"]
    after = audit.export("contact-sheet")
    assert before != after
    assert Image.open(io.BytesIO(after)).size == Image.open(io.BytesIO(before)).size


@pytest.mark.parametrize("unreviewed", ["leave", "drop", "suggest"])
def test_the_report_tells_of_the_file_that_is_exported_and_gives_the_notes(tmp_path, unreviewed):
    audit = save(tmp_path / "in.csv", method="auto")
    audit.decide(0, "remove", reviewer="ann", note="Left in <b>May</b>")
    cleaned, report = audit.cleaned(unreviewed), sections(audit, unreviewed=unreviewed)
    changed, removed = sum(cleaned["age"] != people()["age"][cleaned.index]), 200 - len(cleaned)
    assert (changed + removed > 1) == (unreviewed != "leave")
    assert f"Labels changed: {changed}. Rows removed: {removed}." in report["What was done"]
    assert report["Corrections"].count("Not reviewed.") == changed + removed - 1
    assert "id 0000 ann Left in <b>May</b>" in report["Reviewers' notes"]


def test_a_report_with_no_suspects_lists_none(tmp_path):
    report = sections(save(tmp_path / "in.csv", people(wrong=0, seed=1).to_csv(index=False), method="auto"))
    assert "There are no suspects." in report["What remains"]
    assert "Top suspects still open" not in report


@pytest.mark.parametrize("answer", [None, "repair", "real"])
def test_a_cause_is_stated_and_warns_only_until_it_is_answered(tmp_path, answer):
    table = planted(*CASES["pounds"][:2])
    audit = save(tmp_path / "in.csv", table.to_csv(index=False), label="y", method="auto")
    if answer:
        audit.decide_cause(audit.causes[0].id, answer, reviewer="ann")
    report = sections(audit)
    assert "looks like pounds" in report["Causes"]
    assert "Convert them?" not in " ".join(report.values())
    assert ("site C" in report["What it gained"]) == (answer is None)  # the warnings follow that tile
    assert (f"drop {len(SITE)} rows" in " ".join(report.values())) == (answer is None)


def test_harm_is_not_called_no_gain():
    lines = pd.DataFrame({"arm": ["raw", "reviewed"], "finding": ["", "harm"], "gamma": 0.0, "error": 1.0})
    gain = Gain(lines.assign(gain=[0, -0.487], low=[0, -0.6], high=[0, -0.3], audit_gamma=0.0))
    assert gain.verdict == "Cleaning did harm. The review raised the test error by 48.7% (30.0% to 60.0%)."
