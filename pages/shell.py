"""What surrounds every page: the sign-in, the navigation, running jobs and errors."""

import streamlit as st

from pages.widgets import jobs, session, sign_in
from pages.widgets.text import message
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
# Streamlit adds a step to the browser's history at each change of the query. Only a new page should.
_ONE_STEP_BACK = """<script>history.pushState = (state, title, address) => {
  const stays = new URL(address, location).pathname === location.pathname;
  History.prototype[stays ? "replaceState" : "pushState"].call(history, state, title, address);
}</script>"""


def main() -> None:
    st.set_page_config(page_title="RNF Audit", page_icon=str(session.ASSETS / "icon.svg"), layout="wide")
    st.logo(str(session.ASSETS / "logo.svg"), size="large")
    st.html(session.ASSETS / "app.css")
    admitted = sign_in.is_admitted()
    pages = [
        st.Page(session.page_path(name), title=title, icon=f":material/{icon}:", default=name == "home")
        for name, (title, icon) in _PAGES.items()
    ]
    if not sign_in.is_open():
        pages.append(st.Page(sign_in.sign_out, title="Sign out", icon=":material/logout:"))
    page = st.navigation(pages, position="top" if admitted else "hidden")
    if not admitted:
        sign_in.ask()
        return
    if page.url_path == "sign_out":  # it must not be handed a new pass
        page.run()
        return
    try:
        session.restore(page.url_path or "home")
        # Always there, so that a job's coming and going does not rebuild the page. It floats in view.
        with st.container(key="tray", gap=None):
            st.html(_ONE_STEP_BACK, unsafe_allow_javascript=True)
            sign_in.hand_out_pass()
            jobs.show_current()
        page.run()
    except InputError as error:
        show_error(error)


def show_error(error: Exception) -> bool:
    """Also for errors in callbacks and fragments. Any other kind gets Streamlit's notice, with no details."""
    if isinstance(error, InputError):
        st.error(message(error), icon=":material/error:")
    return isinstance(error, InputError)
