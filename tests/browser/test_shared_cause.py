import numpy as np
from dashboard import download, go_to, upload_and_run
from playwright.sync_api import expect

from rnf_core import Audit
from rnf_core.demos.clinics import true_weights

# In one moment, so that the browser sends the click along with the review screen's request.
KEEP_AND_CLICK = "button => { dispatchEvent(new KeyboardEvent('keydown', {key: 'k'})); button.click() }"


def test_a_site_in_pounds_is_repaired_in_one_step_and_exported_exactly(page, server, tmp_path):
    truth = true_weights(np.random.default_rng(2)).iloc[:400].drop(columns="age")
    in_pounds = truth["site"] == "C"
    table = truth.assign(weight=truth["weight"].mask(in_pounds, (truth["weight"] * 2.20462).round(1)))
    table.to_csv(tmp_path / "clinics.csv", index=False)
    upload_and_run(page, server, tmp_path / "clinics.csv")
    expect(page.get_by_text(f"{in_pounds.sum()} rows, looks like pounds")).to_be_visible()
    page.get_by_role("button", name="Decide").click()

    convert = page.get_by_role("button", name=f"Convert the {in_pounds.sum()} rows")
    convert.click()
    undo = page.get_by_role("button", name="Undo this")
    expect(undo).to_be_visible()
    expect(page.get_by_text("most similar")).to_be_visible()
    undo.evaluate(KEEP_AND_CLICK)
    convert.dblclick()
    expect(page.get_by_text(f"{in_pounds.sum()} rows repaired")).to_be_visible()
    page.reload()
    expect(page.get_by_text(f"{in_pounds.sum()} rows repaired")).to_be_visible()
    assert len(Audit.open("clinics").decisions()) == 2 * in_pounds.sum() + 2

    go_to(page, "Export")
    assert download(page, "Cleaned file") == truth.to_csv(index=False).encode()
