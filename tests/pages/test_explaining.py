"""Benchmark's runs, the words of How it works, and text in Markdown."""

import pytest
from in_process import job_ended, press, visit

from pages.widgets.text import literal
from rnf_core.server.jobs import cancel_job, find_job


def test_a_cancelled_benchmark_keeps_its_choices_and_finished_ones_are_listed():
    def start(**choices):
        app = visit("benchmark")
        app.selectbox("bench data").set_value("nuclei")
        for field, value in choices.items():
            app.multiselect(f"bench {field}").set_value([value])
        press(app, "Run the benchmark")
        return app

    job_ended(start(noises="normal-1", rates=0.1, methods="nof", models="knn"))
    cancel_job(find_job(start(methods="auto", rates=0.4).session_state["address job"]))
    app = visit("benchmark")
    assert [app.multiselect(f"bench {field}").value for field in ("methods", "rates")] == [["auto"], [0.4]]
    (listed,) = next(box for box in app.selectbox if box.label == "Finished runs").options
    assert "Demo: Lab measurements" in listed and app.subheader[0].value == "Results for Lab measurements"


def test_the_last_step_follows_the_sliders():
    def words():
        return next(text.value for text in app.run().markdown if text.value.startswith("**7.**"))

    app = visit("how_it_works")
    app.session_state["step"] = "The result"
    assert "Most of the corrupted rows go" in words() or "All of the corrupted rows go" in words()
    app.slider[1].set_value(0.1)
    app.slider[0].set_value(40)
    assert "Only some of the corrupted rows go" in words()
    app.slider[0].set_value(0)
    assert "No row is corrupted" in words()


@pytest.mark.parametrize("text", ["Too large (×10): 5°C, not -999 or 12€", "N(0, 1) ± 2 ('a_b'): 50%!"])
def test_ordinary_signs_are_not_drawn_as_code(text):
    assert literal(text) == text


@pytest.mark.parametrize(
    "word", [":smile:", "http://a.b", "_a_", "a--b", "&amp;", "a\u202eb", "1.", "-", "=="]
)
def test_what_markdown_would_change_is_drawn_as_code(word):
    assert literal(word) == f"` {word} `"
