"""The text models on offer, and which one a column gets."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rnf_core.features.texts import molecules
from rnf_core.schema.roles import FEATURE_ROLES, Column, Role

BEST, QUICK, CLASSICAL = "best", "quick", "classical"
FINGERPRINTS = "fingerprints"  # the model of molecules
_SAMPLE_TEXTS, _SENTENCE_WORDS = 300, 5
_FEW_ENGLISH_WORDS, _MOST_FOREIGN = 0.15, 0.15  # a share of a text's words, and one of the texts
_WORD = re.compile(r"[\u2e80-\ud7ff]{1,2}|[\u0e00-\u0eff]{1,4}|\w+")  # some scripts have no spaces


class Weights(NamedTuple):
    repository: str
    file: str | None = None  # None: whichever it has
    megabytes: int = 0


ENGLISH, MULTILINGUAL = "all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2"
MODELS = {
    ENGLISH: Weights("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", 90),
    f"{ENGLISH}-int8": Weights("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", 23),
    MULTILINGUAL: Weights(f"sentence-transformers/{MULTILINGUAL}", "model.safetensors", 480),
}


def with_text_models(
    cells: pd.DataFrame, columns: Sequence[Column], wanted: str | None, has_matrix: bool
) -> tuple[list[Column], list[str]]:
    """Each text and molecule with its model, and what the user should know of that.

    Unless a model is `wanted`, names beside other features are not worth a download.
    """
    texts = [column.name for column in columns if column.role is Role.TEXT]
    has_others = has_matrix or any(
        c.role in FEATURE_ROLES and c.role not in (Role.TEXT, Role.SOURCE, Role.SUBJECT) for c in columns
    )
    if wanted is None and has_others:
        texts = [name for name in texts if is_prose(cells[name])]
    # One model serves all of a row's texts, so that they can be compared.
    model = _resolved(wanted or BEST, [words for name in texts for words in _sampled_words(cells[name])])
    of_molecules = FINGERPRINTS if molecules.is_installed() else CLASSICAL
    models = {Role.TEXT: CLASSICAL, Role.MOLECULE: of_molecules}
    notes = [
        f"The molecules in {column.name!r} were read as plain text, which is much weaker. "
        f"To upgrade, run {molecules.INSTALL_HINT}, then run the audit again."
        for column in columns
        if column.role is Role.MOLECULE and of_molecules == CLASSICAL
    ]
    return [replace(c, text_model=model if c.name in texts else models.get(c.role)) for c in columns], notes


def is_prose(texts: pd.Series) -> bool:
    """Whether they are sentences, and not names."""
    words = _sampled_words(texts)
    return bool(words and np.median(list(map(len, words))) >= _SENTENCE_WORDS)


def _resolved(name: str, texts: list[list[str]]) -> str:
    if name in (BEST, QUICK):
        return MULTILINGUAL if not _is_english(texts) else f"{ENGLISH}-int8" if name == QUICK else ENGLISH
    # A cluster's workers, and the command that checks a later batch, run in other folders.
    return str(Path(name).absolute()) if name != CLASSICAL and Path(name).is_dir() else name


def _sampled_words(texts: pd.Series) -> list[list[str]]:
    known = texts.dropna().astype("str")
    return [
        words
        for text in known.iloc[:: 1 + len(known) // _SAMPLE_TEXTS]
        if (words := _WORD.findall(text.lower()))
    ]


def _is_english(texts: list[list[str]]) -> bool:
    """By its commonest words. Texts too short to have any are judged by their letters."""
    if not texts:
        return True
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    is_foreign = [
        np.mean([word in ENGLISH_STOP_WORDS for word in words]) < _FEW_ENGLISH_WORDS
        if len(words) >= _SENTENCE_WORDS
        else not "".join(words).isascii()
        for words in texts
    ]
    return bool(sum(is_foreign) <= _MOST_FOREIGN * len(texts))
