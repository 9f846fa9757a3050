import io
import json
from dataclasses import asdict

import pandas as pd
import pytest
from dashboard import download, focused_row, go_to, open_review, wait_until_saved
from helpers import ROOT, eventually, people, save
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from rnf_core import InputError
from rnf_core.io.cells.style import NumberStyle
from rnf_core.review.agreement import Team
from rnf_core.server.jobs import cancel_job, find_job, start_job

ACTIONS = {"k": "keep", "a": "correct", "x": "remove", "s": "unsure"}


@pytest.fixture
def audit(server, tmp_path):
    """Shuffled, or the wrong rows would make a shared cause, whose chart slows each page's load."""
    return save(tmp_path / "in.csv", people(300, wrong=80).sample(frac=1, random_state=0).to_csv(index=False))


def press_keys(page, count):
    """100 ms apart. Returns the row that was on screen at each, and what the key means."""
    pressed = []
    for key in ("kaxs" * count)[:count]:
        pressed.append([focused_row(page), ACTIONS[key]])
        page.keyboard.press(key)
        page.wait_for_timeout(100)
    return pressed


def stored(audit, *columns):
    return audit.log()[list(columns or ("row", "action"))].to_numpy().tolist()


def test_fast_keys_survive_a_refresh_and_a_server_restart(page, server, audit):
    open_review(page, server)
    pressed = press_keys(page, 50)
    page.reload()
    pressed += press_keys(page, 25)  # on into the second page
    server.kill()
    pressed += press_keys(page, 25)
    expect(page.locator(".saving")).to_contain_text("not yet saved")
    server.start()
    wait_until_saved(page)
    assert stored(audit) == pressed
    assert [row for row, _ in pressed] == audit.ranking.order[:100].tolist()


def test_a_killed_server_loses_nothing_that_it_acknowledged(page, server, audit):
    open_review(page, server)
    pressed = press_keys(page, 15)
    page.keyboard.type("kkkkk")
    server.kill()
    waiting = page.evaluate("Object.keys(localStorage).filter(key => key.startsWith('rnf-outbox')).length")
    assert waiting < 20 <= len(stored(audit)) + waiting
    assert (
        stored(audit)[: 20 - waiting]
        == (pressed + [[row, "keep"] for row in audit.ranking.order[15:20]])[: 20 - waiting]
    )
    page.goto("about:blank")  # as if the tab were closed
    server.start()
    assert open_review(page, server) == audit.ranking.order[20]
    assert len(stored(audit)) == 20


def test_review_resumes_at_the_sixth_and_undo_still_works(page, server, audit):
    open_review(page, server)
    press_keys(page, 5)
    wait_until_saved(page)
    page.reload()
    server.kill()
    server.start()
    assert open_review(page, server) == audit.ranking.order[5]
    page.keyboard.press("u")
    assert focused_row(page) == audit.ranking.order[4]
    wait_until_saved(page)
    assert set(audit.outcomes().index) == set(audit.ranking.order[:4])


def test_typed_numbers_on_either_key_pad(page, server, tmp_path):
    audit = save(tmp_path / "in.csv", people(300, wrong=80).to_csv(index=False))
    open_review(page, server)
    for key in ("Numpad1", "Numpad2", "NumpadEnter"):
        page.keyboard.press(key)
    page.keyboard.type("12\n4.52\n.07\n\n-3\n\n20,5\n1200\n\n8\n9\n10\n")  # far values ask first
    page.keyboard.type("5kx\n")  # no shortcut fires inside a number, and nonsense is refused
    page.keyboard.press("Escape")
    page.keyboard.type("cr")
    wait_until_saved(page)
    values = [12, 12, 4.52, 0.07, -3, 20.5, 1200, 8, 9, 10]
    assert stored(audit, "row", "value") == [
        list(pair) for pair in zip(audit.ranking.order[:10], values, strict=True)
    ]
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_key_reruns_the_review_screen_alone(page, server, tmp_path):
    save(tmp_path / "in.csv", people(300, wrong=80).to_csv(index=False))
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    open_review(page, server)
    expect(page.get_by_role("button", name="This is real")).to_be_visible()
    frames.clear()
    press_keys(page, 3)
    wait_until_saved(page)
    assert frames
    assert not any(ForwardMsg.FromString(frame).HasField("navigation") for frame in frames)


def test_many_cards_are_decided_and_undone_together_by_mouse(page, server, audit):
    open_review(page, server)
    page.locator(".card input").nth(1).click()
    page.locator(".card .headline").nth(4).click(modifiers=["Shift"])
    page.locator(".actions").get_by_role("button", name="Accept").click()
    wait_until_saved(page)
    rows = audit.ranking.order[1:5]
    assert audit.outcomes()["value"][rows].tolist() == audit.ranking.column("suggested")[rows].tolist()
    page.get_by_role("button", name="Undo").click()
    page.keyboard.press("ArrowRight")
    page.keyboard.type("nask the vet\n?")
    expect(page.locator("dialog")).to_contain_text("Keep: the label is right")
    wait_until_saved(page)
    assert audit.outcomes().empty
    assert stored(audit, "row", "action", "note")[-1] == [audit.ranking.order[2], "note", "ask the vet"]


def test_two_reviewers_raise_settle_and_export_a_dispute(new_page, server, audit):
    ann, bob = new_page(), new_page()
    row = open_review(ann, server, reviewer="ann")
    ann.keyboard.type("k" * 10)
    wait_until_saved(ann)
    assert open_review(bob, server, reviewer="bob") == row
    expect(bob.get_by_text("most similar")).to_be_visible()
    expect(bob.get_by_text("ann: keep")).to_have_count(0)
    bob.keyboard.type("31\n")
    for number in range(19):
        bob.keyboard.press("k")
        if number < 10:
            ann.keyboard.press("k")
    wait_until_saved(ann)
    wait_until_saved(bob)
    assert len(stored(audit)) == 40
    bob.locator(".card").first.click()
    expect(bob.get_by_text("ann: keep")).to_be_visible()

    go_to(ann, "Export")
    expect(ann.get_by_text(f"until settled: id {audit.cells['id'][row]}.")).to_be_visible()
    assert download(ann, "Cleaned file") == audit.source
    ann.get_by_role("button", name="Settle the disputes").click()
    ann.get_by_role("button", name="Use 31").click()
    ann.get_by_role("button", name="None to settle").click()
    assert pd.read_csv(io.BytesIO(download(ann, "Cleaned file")))["age"][row] == 31

    go_to(ann, "Team")
    for reviewer in ("ann", "bob"):
        page = new_page() if reviewer == "ann" else bob
        page.goto(server.url("review", audit="people", reviewer=reviewer, row=row))
        assert focused_row(page) == row
        page.keyboard.type("55.9\n")
        wait_until_saved(page)
        expect(page.locator(".card .verdict").first).to_have_text("Ruled: correct to 31")
    ann.get_by_role("button", name="Withdraw").click()  # her page does not show those two answers yet
    expect(ann.get_by_text("after this page was drawn")).to_be_visible()
    expect(ann.get_by_text("bob: correct to 55.9")).to_be_visible()
    ann.get_by_role("button", name="Withdraw").click()
    expect(ann.get_by_role("heading", name="Rulings")).to_have_count(0)
    assert audit.outcomes().loc[row].tolist() == ["correct", 55.9]
    assert stored(audit, "via")[-2] == ["picked"]


def test_a_split_blind_queue(new_page, server, audit):
    audit.set_team(Team(1, 0, True))
    pages = [new_page(), new_page()]
    assert (
        len(
            {
                open_review(page, server, reviewer=name)
                for page, name in zip(pages, ("ann", "bob"), strict=True)
            }
        )
        == 2
    )
    expect(pages[0].locator(".label")).to_have_count(0)
    expect(pages[1].locator(".aside").first).to_have_text("With ann")
    for page in pages * 20:
        focused_row(page)
        page.keyboard.type("40\n")
    for page in pages:
        wait_until_saved(page)
    expect(pages[0].locator(".last")).to_contain_text("its label was")
    assert len(stored(audit)) == len(audit.outcomes()) == 40


def test_ten_reviewers_lose_nothing_while_a_job_runs(page, server, audit, monkeypatch):
    pages = [page, *(page.context.new_page() for _ in range(9))]  # tabs, so that they share a cache
    for number, tab in enumerate(pages):
        open_review(tab, server, reviewer=str(number))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # the job leaves a core to the other tests
    protocol = {"repeats": 20, "methods": ["rnf"], "sweep_noises": []}
    job = start_job("benchmark", {"protocol": protocol, "audit": audit.id, "demo": None, "folder": "long"})
    try:
        eventually(lambda: find_job(job).share > 0, seconds=240)
        for tab in pages * 2:
            tab.keyboard.type("kaxs")
        for tab in pages:
            wait_until_saved(tab)
        assert find_job(job).state == "running"
    finally:
        cancel_job(find_job(job))
    for _, lines in audit.log().groupby("reviewer"):
        assert lines["row"].tolist() == audit.ranking.order[:8].tolist()
    assert len(stored(audit)) == 80


def test_a_card_shows_the_cause_that_was_named(page, server, tmp_path):
    table = people()
    table.loc[20, "age"] = 999
    save(tmp_path / "in.csv", table.to_csv(index=False), method="auto")
    open_review(page, server)
    expect(page.locator(".card[data-row='20'] .cause")).to_have_text("placeholder")
    expect(page.locator(".card[data-row='0']")).to_be_visible()
    expect(page.locator(".card[data-row='0'] .cause")).to_have_count(0)


def test_the_browser_reads_and_shows_numbers_as_the_file_does(page):
    styles = [
        *(NumberStyle(*marks) for marks in (".", ",", ".,", ",.", ", ", ".'")),
        NumberStyle(".", ",", in_lakhs=True, unit="kg"),
        NumberStyle(multiplies=True),
        *(NumberStyle(clock_parts=parts) for parts in (2, 3)),
    ]
    texts = (
        "361,060|261.177|137.186,00|1,234.5|4,25,000|1 200|1'200|4,5|-.07|−3|1e3|5.|1.2.3|5kx|70 kg|1.21M|$5|"
    )
    texts = [*texts.split("|"), "4:22", "1:02:03.5", "4:75", "45", "1h 5m", "12%"]
    values = [0, -4.5, 5908, 59080, 3610600.5, 1 / 3, 1234.56789, 262.25]

    def read(style, text):
        try:
            return style.read(text)
        except InputError:
            return None

    script = (ROOT / "assets/review/numbers.js").read_text("utf-8").replace("export ", "")
    for style in styles:
        found = page.evaluate(
            f"""() => {{ {script} const style = {json.dumps(asdict(style))};
            return [{json.dumps(texts)}.map((text) => readNumber(text, style).value ?? null),
                    {values}.map((value) => showNumber(value, style))]; }}"""
        )
        assert dict(zip(texts, found[0], strict=True)) == {text: read(style, text) for text in texts}, style
        assert found[1] == [style.show(value) for value in values], style


def test_what_is_typed_is_stored_as_meant_and_on_its_own_row(page, server, tmp_path):
    table = people(150)
    table["age"] = [f"{age * 10_060:,.2f}".translate(str.maketrans(",.", ".,")) for age in table["age"]]
    audit = save(tmp_path / "in.csv", table.to_csv(index=False, sep=";"))
    rows, hint, cards = audit.ranking.order.tolist(), page.locator(".hint"), page.locator(".card")
    open_review(page, server)
    expect(page.locator(".lead .label")).to_have_text(table["age"][rows[0]].removesuffix(",00"))
    page.keyboard.type("361,060\n")
    expect(hint).to_contain_text("361,06 is far outside")
    page.keyboard.press("Escape")
    page.keyboard.type("261.177\n137.186,00\n")
    page.keyboard.type("200000")
    page.keyboard.press("Tab")
    page.keyboard.type("from the invoice\n")
    page.locator(".actions .primary").dblclick()

    page.keyboard.type("nfor the fifth")
    cards.nth(6).get_by_role("button", name="Keep").dblclick()
    page.locator(".value").click()
    page.keyboard.type("300000")
    page.locator(".actions").get_by_role("button", name="Keep").click()
    expect(hint).to_contain_text("You typed 300000")
    cards.nth(5).locator(".headline").click()
    expect(cards.nth(4)).to_contain_text("300000 typed, not entered")
    wait_until_saved(page)
    page.reload()
    assert focused_row(page) == rows[4]
    page.keyboard.press("Enter")

    page.keyboard.press("Space")
    page.keyboard.press("PageDown")
    expect(page.locator(".page")).to_have_text("2 / 3")
    assert focused_row(page) == rows[60]
    page.keyboard.press("x")
    wait_until_saved(page)
    log = audit.log().fillna({"value": 0})
    assert log[["row", "action", "value", "note", "via"]].to_numpy().tolist() == [
        [rows[0], "correct", 261_177, "", "queue"],
        [rows[1], "correct", 137_186, "", "queue"],
        [rows[2], "correct", 200_000, "from the invoice", "queue"],
        [rows[3], "correct", audit.ranking.column("suggested")[rows[3]], "", "queue"],
        [rows[6], "keep", 0, "", "picked"],
        [rows[4], "note", 0, "for the fifth", "queue"],
        [rows[4], "correct", 300_000, "", "queue"],
        [rows[60], "remove", 0, "", "picked"],
    ]

    page.get_by_label("Decision").select_option("removed")
    expect(page.locator(".subject")).to_contain_text("still undecided")
    page.get_by_role("button", name="Spot check").dblclick()
    expect(cards).to_have_count(30)
    page.reload()
    assert focused_row(page) == audit.state.spot_check[0]
    assert len(audit.state.spot_check) == 30


def test_a_name_is_neither_shared_in_silence_nor_mistyped(new_page, server, audit):
    first, second = new_page(), new_page()
    for page in (first, second):
        row = open_review(page, server, reviewer="")
    for page, key in ((first, "k"), (second, "x")):
        page.keyboard.press(key)
        wait_until_saved(page)
    expect(second.locator(".twin")).to_contain_text("Another window is deciding rows as “me”")
    second.close()

    audit.set_team(Team(1, 0, False))
    first.reload()
    focused_row(first)
    first.keyboard.press("k")
    expect(first.locator(".hint")).to_contain_text("Type your name first")
    first.keyboard.type("Ann\n")
    expect(first.locator(".aside").nth(1)).to_have_text("Yours")
    first.keyboard.press("k")
    wait_until_saved(first)
    expect(first.get_by_label("Reviewer")).to_have_value("Ann")
    assert stored(audit, "reviewer", "row") == [["me", row], ["me", row], ["Ann", audit.ranking.order[1]]]
