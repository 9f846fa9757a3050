"""Users' text, and the core's messages, in widgets that read Markdown."""

import re

from rnf_core.detect.methods import OPTIONS

# What could mean something to Markdown or to Streamlit, in one word.
_ACTIVE = re.compile(
    r"""[][`*<>$#@\\~|&{}^]       # markup
      | (?<![^\W_])_ | _(?![^\W_])  # emphasis, which an underscore inside a word is not
      | :(?![)'"”]*[.,;]?$)         # an emoji, a directive or an address
      | www\. | --                  # a link, or a dash
    """,
    re.IGNORECASE | re.VERBOSE,
)
_OPENS_A_BLOCK = re.compile(r"\d+[.)]|[-+]|=+")  # a list, or the line under a heading
_READING, _BESIDE = "under “How the file is read”", "under “Add pictures or a feature matrix”"
_WHERE_ON_A_PAGE = {
    **dict.fromkeys(("encoding", "separator", "decimal", "header-row", "sheet"), _READING),
    "image-column": _READING,
    "raters": _READING,
    "order": "in “Its grades, lowest first”",
    "text-model": "under “How each column is used”",
    "mark": "with the box on Export",
    "images": _BESIDE,
    "features": _BESIDE,
    "label": "in “Label to audit”",
    "ignore": "in “Columns to ignore”",
    "role": "under “Used as”",
    "image-model": "in “Image model”",
    **{name: f"in “{option.title}”" for name, option in OPTIONS.items()},
}
# Quoted text is the user's own, such as a column's name, and is matched only to be passed over.
_FLAG = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*")| \(--(?P<aside>[a-z-]+)(?:'[^']*'|[^()'])*\)|\bwith --(?P<means>[a-z-]+)"""
)


def message(text: object) -> str:
    """An error or a note from the core. Where it names a flag, as "(--flag)" or "with --flag", a page names
    its own field."""

    def reworded(found: re.Match[str]) -> str:
        if flag := found["aside"]:
            return f" ({_WHERE_ON_A_PAGE[flag]})" if flag in _WHERE_ON_A_PAGE else ""
        return _WHERE_ON_A_PAGE.get(found["means"], found[0])

    return literal(_FLAG.sub(reworded, str(text)))


def literal(text: object) -> str:
    """Markdown that shows the text as it is. Escaping would still leave links and arrows, so any word
    that could mean something goes into a code span."""
    words = str(text).split()
    return " ".join(
        _code(word)
        if _ACTIVE.search(word) or not word.isprintable() or (not place and _OPENS_A_BLOCK.fullmatch(word))
        else word
        for place, word in enumerate(words)
    )


def _code(word: str) -> str:
    # Streamlit rewrites ":material/" even inside code, so that slash goes between two spans.
    pieces = re.split("(?<=:material)/", word)
    fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
    return "/".join(f"{fence} {piece} {fence}" if piece else "" for piece in pieces)
