"""The dashboard without a browser, through Streamlit's AppTest."""

from helpers import ROOT, eventually
from streamlit.testing.v1 import AppTest

from rnf_core.server.jobs import JobState, find_job


def entry():
    from pages.shell import main

    main()


def visit(page, audit=None, **address):
    app = AppTest.from_function(entry, default_timeout=120)
    app.query_params.update(address | ({"audit": audit} if audit else {}))
    app.run().switch_page(str(ROOT / "pages" / f"{page}.py")).run()
    assert not app.exception
    return app


def press(app, label):
    """The button with this label, or else the first whose label starts so."""
    buttons = [button for button in app.button if button.label.startswith(label)]
    min(buttons, key=lambda button: button.label != label).click().run()
    assert not app.exception


def job_ended(app):
    job_id = app.session_state["address job"]
    return eventually(lambda: (job := find_job(job_id)).state is not JobState.RUNNING and job)
