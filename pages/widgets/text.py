"""Users' text in widgets that read Markdown."""

import re

_HARMLESS = re.compile(
    r"""(?!.*www\.)[('"“]*[^\W_](?:[^\W_]|[-_.,'’/](?=[^\W_]))*[%)'"”]*[.,;:!?]?|[=×÷−→·]""", re.IGNORECASE
)


def literal(text: object) -> str:
    """Markdown that shows the text as it is. Escaping would still leave links and arrows, so any word
    that could mean something goes into a code span."""
    words = str(text).split()
    opens_a_list = bool(words and re.fullmatch(r"\d+[.)]", words[0]))
    return " ".join(
        word if _HARMLESS.fullmatch(word) and not (opens_a_list and place == 0) else _code(word)
        for place, word in enumerate(words)
    )


def _code(word: str) -> str:
    # Streamlit rewrites ":material/" even inside code, so that slash goes between two spans.
    pieces = re.split("(?<=:material)/", word)
    fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
    return "/".join(f"{fence} {piece} {fence}" if piece else "" for piece in pieces)
