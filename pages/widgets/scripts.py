"""The JavaScript and CSS of a component, from its folder under assets/."""

import re
from functools import cache

from pages.widgets.session import ASSETS

_MODULE_SYNTAX = re.compile(r"^import [^;]*;$|^export (?!default)", re.MULTILINE)


@cache
def component_sources(folder: str) -> dict[str, str]:
    """Streamlit takes one script, so the modules are joined. None may use another's values as it loads."""

    def joined(pattern: str) -> str:
        return "\n".join(path.read_text("utf-8") for path in sorted((ASSETS / folder).glob(pattern)))

    return {"js": _MODULE_SYNTAX.sub("", joined("*.js")), "css": joined("*.css")}
