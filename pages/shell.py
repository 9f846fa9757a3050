"""What surrounds every page: the sign-in, the navigation, running jobs and errors."""

import streamlit as st

from pages.widgets import jobs, session, sign_in
from pages.widgets.text import literal
from rnf_core.base.errors import InputError

_PAGES = {
    "home": ("Home", "home"),
    "data": ("Data", "upload_file"),
    "tune": ("Tune", "tune"),
    "review": ("Review", "grading"),
    "team": ("Team", "group"),
    "export": ("Export", "download"),
    "audits": ("Audits", "folder_open"),
    "benchmark": ("Benchmark", "leaderboard"),
    "how_it_works": ("How it works", "school"),
}


def main() -> None:
    st.set_page_config(page_title="RNF Audit", page_icon=str(session.ASSETS / "icon.svg"), layout="wide")
    st.logo(str(session.ASSETS / "logo.svg"), size="large")
    st.html(session.ASSETS / "app.css")
    admitted = sign_in.is_admitted()
    pages = [
        st.Page(session.page_path(name), title=title, icon=f":material/{icon}:", default=name == "home")
        for name, (title, icon) in _PAGES.items()
    ]
    page = st.navigation(pages, position="top" if admitted else "hidden")
    if not admitted:
        sign_in.ask()
        return
    session.restore()
    try:
        # Always there, so that a job's coming and going does not rebuild the page below it.
        with st.container():
            sign_in.hand_out_pass()
            jobs.show_current()
        page.run()
    except InputError as error:
        show_error(error)


def show_error(error: Exception) -> bool:
    """Also for errors in callbacks and fragments. Any other kind gets Streamlit's notice, with no details."""
    if isinstance(error, InputError):
        st.error(literal(error), icon=":material/error:")
    return isinstance(error, InputError)
