"""What surrounds every page: the sign-in, the navigation, running jobs and errors."""

import sys

import streamlit as st

from pages.widgets import jobs, session, sign_in, visitor
from pages.widgets.text import message
from rnf_core.base.errors import InputError
from rnf_core.base.permissions import identify_callers_with
from rnf_core.base.plugins import load_plugins
from rnf_core.server.files import keep_clearing
from rnf_core.server.policy import Role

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
_FOR_REVIEWERS = ("review", "how_it_works", "sign_out")  # at any other address they get the list of audits
# Streamlit adds a step to the browser's history at each change of the query. Only a new page should.
_ONE_STEP_BACK = """<script>history.pushState = (state, title, address) => {
  const stays = new URL(address, location).pathname === location.pathname;
  History.prototype[stays ? "replaceState" : "pushState"].call(history, state, title, address);
}</script>"""


def start() -> None:
    """Runs once, before the server answers anyone. A sign-in that cannot be set up stops it."""
    try:
        kind = visitor.fix_sign_in()
        if "rnf_pass" not in st.get_option("server.trustedUserHeaders").values():
            raise InputError("The sign-in needs its own server.trustedUserHeaders. Do not set that option.")
    except InputError as error:
        print(f"rnf: {error}", file=sys.stderr)
        sys.exit(2)
    load_plugins()
    keep_clearing()
    host, port = st.get_option("browser.serverAddress"), st.get_option("server.port")
    if (address := st.get_option("server.address")) not in (None, "0.0.0.0", "::"):
        host = f"[{address}]" if ":" in address else address
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    base = st.get_option("server.baseUrlPath").strip("/")
    print(f"RNF Audit is at {scheme}://{host}:{port}/{base}\nSign-in: {kind}", flush=True)


def main() -> None:
    identify_callers_with(visitor.is_owner)
    st.set_page_config(page_title="RNF Audit", page_icon=str(session.ASSETS / "icon.svg"), layout="wide")
    st.logo(str(session.ASSETS / "logo.svg"), size="large")
    st.html(session.ASSETS / "app.css")
    who = visitor.current()
    is_owner = who is not None and who.role is Role.OWNER
    # Every page is listed for everyone, so that a link to it outlasts the sign-in.
    pages = [
        st.Page(
            session.page_path(name),
            title=title,
            icon=f":material/{icon}:",
            default=name == "home",
            visibility="visible" if is_owner or name in ("home", *_FOR_REVIEWERS) else "hidden",
        )
        for name, (title, icon) in _PAGES.items()
    ]
    if who is None or who.pass_id:
        pages.append(st.Page(sign_in.sign_out, title="Sign out", icon=":material/logout:"))
    page = st.navigation(pages, position="top" if who else "hidden")
    name = page.url_path or "home"
    if who is None:
        if name == "sign_out":
            st.switch_page(pages[0])
        sign_in.ask()
        return
    try:
        session.restore(name)
        # Always there, so that a job's coming and going does not rebuild the page. It floats in view.
        with st.container(key="tray", gap=None):
            st.html(_ONE_STEP_BACK, unsafe_allow_javascript=True)
            if who.pass_id:
                sign_in.redraw_when_cut_off()
            jobs.show_current()
        if is_owner or name in _FOR_REVIEWERS:
            page.run()
        else:
            if name != "home":
                st.info(
                    f"{page.title} is for owners. You are signed in as a reviewer.", icon=":material/lock:"
                )
            session.offer_audits()
    except InputError as error:
        show_error(error)


def show_error(error: Exception) -> bool:
    """Also for errors in callbacks and fragments. Any other kind gets Streamlit's notice, with no details."""
    if isinstance(error, InputError):
        st.error(message(error), icon=":material/error:")
    return isinstance(error, InputError)
