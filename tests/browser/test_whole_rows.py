"""A broken rule and a swapped pair, each understood from its card and mended with one key."""

import io

import pandas as pd
from dashboard import open_review, wait_until_saved
from helpers import invoices, save, stations
from playwright.sync_api import expect


def cleaned(audit):
    return pd.read_csv(io.BytesIO(audit.export("cleaned")))


def test_a_swapped_pair(page, server, tmp_path):
    table, (lat, lon) = stations(), stations().loc[40, ["lat", "lon"]]
    table.loc[40, ["lat", "lon"]] = lon, lat
    audit = save(tmp_path / "stations.csv", table.to_csv(index=False), label="lat", method="auto")
    assert open_review(page, server) == 40
    expect(page.locator(".focus .reason")).to_contain_text("looks swapped with the column 'lon'")
    expect(page.locator(".focus .headline")).to_have_text(f"{lon}→{lat}")
    expect(page.locator(".focus .other")).to_have_text(f"lon{lat}→{lon}")
    page.keyboard.press("a")
    wait_until_saved(page)
    page.reload()
    expect(page.locator(".card[data-row='40'] .verdict")).to_have_text(f"✎ Set to {lat}, and lon mended")
    assert cleaned(audit).equals(stations())
    page.keyboard.press("u")
    expect(page.locator(".card[data-row='40'] .verdict")).to_have_text("")
    wait_until_saved(page)
    assert cleaned(audit).equals(table)


def test_a_broken_rule_in_the_label_and_in_a_feature(page, server, tmp_path):
    table = invoices()
    table.loc[20, "total"] += 90
    table.loc[30, "freight"] *= 100
    audit = save(tmp_path / "invoices.csv", table.round(2).to_csv(index=False), label="total", method="auto")
    assert open_review(page, server) == 20
    expect(page.locator(".focus .reason")).to_contain_text("total = goods + freight + duty in the other rows")
    page.keyboard.press("a")
    expect(page.locator(".focus .reason")).to_contain_text("The likeliest mistake is in 'freight'")
    expect(page.locator(".focus .headline")).to_have_text(str(table["total"][30]))
    page.keyboard.press("a")
    expect(page.locator(".card[data-row='30'] .verdict")).to_contain_text("freight mended")
    wait_until_saved(page)
    assert cleaned(audit).equals(invoices())
