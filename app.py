"""The dashboard. Start it with `rnf app`, or `streamlit run app.py`."""

import streamlit as st

from pages.shell import main

# With a plain script, Streamlit would serve the files in pages/ directly, around the sign-in.
app = st.App(main)
