"""The dashboard. Start it with `rnf app`, or `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from pages.shell import main, show_error, start
from pages.widgets.guard import Guard

start()
# With a plain script, Streamlit would serve the files in pages/ directly, around the sign-in.
app = st.App(main, middleware=[Middleware(Guard)], on_script_error=show_error)
