import pytest
from dashboard import focused_row, go_to, open_tune, rows_removed
from helpers import eventually, people, save
from playwright.sync_api import expect

ROWS = 1_000  # too many for the digest to hold every cut


@pytest.fixture
def audit(server, tmp_path):
    return save(tmp_path / "in.csv", people(ROWS, wrong=50).to_csv(index=False))


def shown_count(page):
    return int(rows_removed(page).inner_text().replace(",", ""))


def strip_rows(page):
    return page.locator(".sample").evaluate_all("cards => cards.map(card => Number(card.dataset.row))")


def drag(page, *shares):
    box = page.locator(".curves").bounding_box()
    page.get_by_role("slider").hover()
    page.mouse.down()
    for share in shares:
        page.mouse.move(box["x"] + share * box["width"], box["y"] + 40, steps=2)


def test_everything_follows_a_drag_and_the_last_gamma_is_saved(audit, page, server):
    page.set_viewport_size({"width": 1280, "height": 720})
    open_tune(page, server)
    for part in (".curves", ".handle", ".histogram", ".scatter", ".sample >> nth=0", ".sample >> nth=-1"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    charts, order = page.locator("path.bars.noise, path.points.noise"), audit.ranking.order
    before = charts.evaluate_all("paths => paths.map(path => path.getAttribute('d'))")

    drag(page, 0.1)
    count, strip = shown_count(page), strip_rows(page)
    assert strip[2:4] == order[count - 1 : count + 1].tolist()
    assert set(before).isdisjoint(charts.evaluate_all("paths => paths.map(path => path.getAttribute('d'))"))
    assert audit.state.gamma is None  # the server has heard nothing yet
    page.mouse.up()

    for share in (0.8, 0.2, 0.6):
        drag(page, share)
        page.mouse.up()
    count = shown_count(page)
    page.reload()
    expect(page.locator(".status")).to_have_text("✓ Saved")
    assert (shown_count(page), audit.ranking.count) == (count, count)
    expect(page.get_by_role("button", name=f"Review the {count:,} suspects")).to_be_visible()

    page.get_by_role("button", name="Back to the chosen").click()
    eventually(lambda: audit.state.gamma is None)


def test_keys_and_typing_give_exact_rows_which_a_second_tab_shows(audit, page, server):
    other = page.context.new_page()
    open_tune(other, server)
    open_tune(page, server)
    page.get_by_label("γ in percent").fill("120")
    page.keyboard.press("Enter")
    assert shown_count(page) == audit.chosen_ranking().count
    expect(page.get_by_label("γ in percent")).to_have_value(f"{100 * audit.ranking.gamma:.1f}")
    expect(page.locator(".refusal")).to_contain_text("Unchanged")
    page.get_by_label("γ in percent").fill("71,3")
    page.keyboard.press("Enter")
    page.get_by_role("slider").press("Shift+ArrowLeft")
    expect(rows_removed(other)).to_have_text("712")
    expect(page.locator(".status")).to_have_text("✓ Saved")
    strip = strip_rows(page)
    assert strip == audit.ranking.order[712 - len(strip) // 2 : 712 + len(strip) // 2].tolist()
    expect(page.get_by_role("slider")).to_be_in_viewport()
    other.close()

    page.get_by_role("slider").press("Home")
    go_to(page, "Audits")  # before the key has been saved
    expect(page.get_by_role("heading", name="Saved audits")).to_be_visible()
    assert audit.state.gamma == 0


def test_a_sample_and_a_point_open_in_review(audit, page, server):
    open_tune(page, server)
    page.locator(".kept .sample").first.click()
    assert focused_row(page) == audit.ranking.order[audit.ranking.count]

    go_to(page, "Tune")
    first_point = page.locator("path.points.noise").get_attribute("d")[1:].partition("h")[0]
    page.locator(".scatter").click(position=dict(zip("xy", map(float, first_point.split()), strict=True)))
    assert audit.ranking.column("place")[focused_row(page)] < 50


def test_one_click_lays_another_curve_over_the_chart(page, server, tmp_path):
    save(tmp_path / "in.csv", method="auto")
    by_rnf = save(tmp_path / "in.csv", name="by rnf").ranking.gamma
    open_tune(page, server)
    expect(page.locator(".band.noise")).to_have_count(1)
    page.get_by_role("button", name="RNF's curves").click()
    expect(page.get_by_text(f"RNF drops {by_rnf:.1%}")).to_be_visible()
    page.get_by_role("button", name="Test error").click()
    expect(page.locator("g.tested .line")).to_have_count(1)
    expect(page.get_by_text("lowered the test error")).to_be_visible()
    page.get_by_role("slider").press("PageUp")
    expect(page.get_by_text("Since this was measured, γ has moved.")).to_be_visible()
