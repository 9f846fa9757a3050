"""Choosing how pictures are turned into features."""

import os
import re
from dataclasses import replace

import streamlit as st

from pages.widgets.fields import starting_at
from rnf_core.base.wording import counted
from rnf_core.features.inputs import PictureOptions
from rnf_core.features.pictures import network
from rnf_core.features.pictures.presets import BEST, CLASSICAL, PRESETS, QUICK
from rnf_core.server.files import DATA_ROOT, server_path

NO_NETWORK = (
    "No pretrained network is installed, so pictures will be described by edges and colours, which is "
    f"much weaker. To upgrade, run {network.INSTALL_HINT} in the project's folder."
)


_OTHER = "another"
_PLAIN_WORDS = {BEST: "finds the most errors", QUICK: "finds fewer"}
_CLASSICAL_COST = "It finds far fewer, from edges and colours. Seconds, with no download"


def choose_picture_options(pictures: PictureOptions, method: str, count: int) -> PictureOptions:
    names, given = [*PRESETS, CLASSICAL, _OTHER], pictures.model or BEST
    choice = st.radio(
        "Image model",
        names,
        format_func=str.capitalize,
        captions=[*(_cost(name, count) for name in PRESETS), _CLASSICAL_COST, "Name one"],
        key=starting_at("image preset", given if given in names else _OTHER),
        help="The times are for two slow cores. Pictures that were embedded before take none.",
        horizontal=True,
    )
    typed = "" if choice == BEST else choice  # unnamed, it gives way where the extra is not installed
    if choice == _OTHER:
        typed = st.text_input(
            "Its name",
            key=starting_at("image model", "" if given in names else given),
            help="A Hugging Face name, or a folder in the server's data folder.",
        )
    flips = method in ("rnf", "cdf") and st.checkbox(
        "Add mirror images, as the paper does (twice the embedding time)",
        key=starting_at("flips", pictures.flips),
    )
    return replace(pictures, model=typed.strip() or None, flips=flips)


def _cost(name: str, count: int) -> str:
    preset = PRESETS[name]
    minutes = counted(max(1, round(count * preset.seconds / 60)), "minute")
    return f"It {_PLAIN_WORDS[name]}. Up to {minutes}, after one download of {preset.megabytes} MB"


def allowed_model(typed: str | None) -> str | None:
    if typed is None:
        return None
    is_name = typed in (CLASSICAL, *PRESETS) or re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", typed)
    in_data_folder = os.environ.get(DATA_ROOT) and server_path(typed).is_dir()
    return str(server_path(typed)) if in_data_folder or not is_name else typed
