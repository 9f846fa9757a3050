import pandas as pd
from dashboard import focused_row, open_review, wait_until_saved
from helpers import rich_frame
from playwright.sync_api import expect

from rnf_core import audit


def test_a_frame_is_saved_decided_on_in_a_browser_and_read_back(page, server):
    frame = rich_frame()
    result = audit(frame.drop(columns="age"), frame["age"])
    page.set_content(result._repr_html_())
    expect(page.get_by_role("img", name="noise level against γ")).to_be_visible()

    saved = result.save("staff")
    corrected = open_review(page, server, "staff")
    page.keyboard.type("43\n")
    removed = focused_row(page)
    page.keyboard.type("xk")
    wait_until_saved(page)

    expected = frame.copy()
    expected.iloc[corrected, -1] = 43
    pd.testing.assert_frame_equal(saved.cleaned(), expected.drop(index=frame.index[removed]))
    assert saved.decisions()["action"].tolist() == ["correct", "remove", "keep"]
