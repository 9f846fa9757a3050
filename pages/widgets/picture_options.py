"""Choosing how pictures are turned into features."""

import os
import re
from dataclasses import replace

import streamlit as st

from pages.widgets.fields import starting_at
from rnf_core.data.inputs import PictureOptions
from rnf_core.data.pictures import network
from rnf_core.data.pictures.album import CLASSICAL
from rnf_core.server.access import DATA_ROOT, server_path

NO_NETWORK = (
    "No pretrained network is installed, so pictures will be described by edges and colours, which is "
    f"much weaker. To upgrade, run {network.INSTALL_HINT} in the project's folder."
)


def choose_picture_options(pictures: PictureOptions, method: str) -> PictureOptions:
    typed = st.text_input(
        "Image model",
        key=starting_at("image model", pictures.model or ""),
        placeholder=network.DEFAULT_MODEL,
        help=f"A Hugging Face name, a folder in the server's data folder, or {CLASSICAL}.",
    )
    flips = method in ("rnf", "cdf") and st.checkbox(
        "Add mirror images, as the paper does (twice the embedding time)",
        key=starting_at("flips", pictures.flips),
    )
    return replace(pictures, model=typed.strip() or None, flips=flips)


def allowed_model(typed: str | None) -> str | None:
    if typed is None:
        return None
    is_name = typed == CLASSICAL or re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", typed)
    in_data_folder = os.environ.get(DATA_ROOT) and server_path(typed).is_dir()
    return str(server_path(typed)) if in_data_folder or not is_name else typed
