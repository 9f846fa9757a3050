import time

import numpy as np
import pandas as pd
from helpers import decide, people, save
from in_process import press, visit


def headings(app):
    return [heading.value for heading in app.subheader]


def test_a_ruling_needs_a_name_follows_the_files_style_and_can_be_withdrawn(tmp_path, monkeypatch):
    table = people(40)
    table["age"] = [f"{age}.500,25" for age in table["age"]]
    audit = save(tmp_path / "in.csv", table.to_csv(index=False, sep=";"))
    for row in (4, 5):
        decide(audit, row, "keep")
        decide(audit, row, "correct", 12_000, reviewer="bob")
    monkeypatch.setenv("RNF_NO_AUTH", "1")
    app = visit("team", "people")
    assert [button.disabled for button in app.button if button.label == "Use 12.000"] == [True, True]

    app.text_input(key="reviewer name").set_value("cy")
    app.text_input(key=f"value {audit.id} 4").set_value("61.177").run()
    press(app, "Use 61.177")
    assert audit.log().iloc[-1][["reviewer", "row", "value", "settles"]].tolist() == ["cy", 4, 61_177, True]
    assert headings(app) == ["Disputes (1)", "Rulings (1)", "Rules", "Agreement"]
    app.session_state["ruled at"] = time.monotonic() + 600  # as in a double click
    press(app, "Keep the label")
    app.session_state["ruled at"] = 0
    press(app, "Withdraw")
    assert audit.outcomes()["action"].tolist() == ["disputed", "disputed"]


def test_a_panels_raters_are_listed(tmp_path):
    rng, biases = np.random.default_rng(0), {"A": 0, "B": 0, "C": 0, "D": 3}
    lines = [
        (f"P{n}", rater, 2 * n + bias + rng.normal()) for n in range(20) for rater, bias in biases.items()
    ]
    save(
        tmp_path / "in.csv", pd.DataFrame(lines).to_csv(index=False, header=["item", "rater", "v"]), label="v"
    )
    table = visit("team", "people").dataframe[0].value.set_index("rater")
    assert table["bias"].astype(float).idxmax() == "D"
