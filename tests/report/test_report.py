import io
import re
from html import unescape

from helpers import album, people, save, zipped
from PIL import Image

from rnf_core.report.contact_sheet import caption
from rnf_core.report.samples import samples


def sections(audit):
    body = audit.export("report").decode().partition("</head>")[2]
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
