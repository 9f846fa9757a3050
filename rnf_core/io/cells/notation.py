"""One cell's number: its digits, and the signs, units and footnote marks around them."""

import re
import unicodedata
from typing import NamedTuple

from rnf_core.io.cells.durations import read_duration

MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", "missing", "unknown"}
    | {"?", "-", "--", "---", "–", "—", ".", "..", "...", "…", "\\n", ":", ": c", ": u", ": z"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
DURATION = ":"  # stands for the unit of a cell that is a duration
# Powers of ten. A letter may be a unit instead, as m is in 1.8 m; the column decides.
MAGNITUDE_LETTERS = {"k": 3, "m": 6, "b": 9, "t": 12}
MAGNITUDES = (
    MAGNITUDE_LETTERS
    | dict.fromkeys(["thousand", "tsd", "tsd.", "千"], 3)
    | dict.fromkeys(["million", "millions", "mn", "mln", "mio", "mio."], 6)
    | dict.fromkeys(["billion", "billions", "bn", "bln", "mrd", "mrd."], 9)
    | dict.fromkeys(["trillion", "tn"], 12)
    | dict.fromkeys(["lakh", "lakhs", "lac", "lacs"], 5)
    | dict.fromkeys(["crore", "crores", "cr"], 7)
    | {"万": 4, "萬": 4, "億": 8, "亿": 8}
)
# Statistical offices mark a value as provisional, estimated or revised with letters in this order.
FLAG_LETTERS = re.compile(r"(?=.{1,3}$)b?c?d?e?f?n?p?r?s?u?z?")

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|INR|JPY|CNY|CAD|AUD|Rs\.?|kr\.?|zł|円|元)"
_WRITTEN = re.compile(
    rf"""(?P<open>\()?(?P<sign>[-+])?\s?(?P<prefix>{_CURRENCY}\s?)?(?P<inner_sign>-)?
    (?P<digits>[.,]?[0-9](?:[0-9.,'\ ]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]{{1,3}})?
    (?P<unit>\s?(?:°|[^\W\d_])[^\d\s()]{{0,9}}?[23]?)??(?P<symbol>\s?(?:%|{_CURRENCY}))?
    (?(open)\)|(?P<last_sign>-)?)""",
    re.VERBOSE,
)
# A raised digit after 10 is a power, and after a letter part of a unit.
_FOOTNOTE = re.compile(
    r"(?:\s?(?:[*#†‡§]|\[(?:\w{1,2}|note \d+)\]|\((?:[a-zA-Z]|\d{1,2})\)"
    r"|(?<=[\d%])(?<!\b10)[¹²³⁰⁴-⁹]++))+$"
)
_RAISED = re.compile(r"\d[¹²³⁰⁴-⁹]")
# Label Studio writes [{"number": 68}] and [{"rating": 4}].
IN_JSON = re.compile(r"""\s*\[?\s*\{\s*["']\w+["']\s*:\s*(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)\s*\}\s*\]?\s*""")
_READINGS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ])(?:\d{3}\2|\d{2}\2)*\d{3})(?:\.(\d*))?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ])(?:\d{3}\2)*\d{3})(?:,(\d+))?"),
}
_TYPOGRAPHY = str.maketrans("−–’٫٬٠١٢٣٤٥٦٧٨٩", "--'.,0123456789")
_LONGEST_NUMBER = 64


class Cell(NamedTuple):
    values: dict[str, float]  # by decimal mark; a mark that cannot read the cell is absent
    suffix: str = ""  # the letters after the digits, with their case and the space before them
    is_money: bool = False

    @property
    def unit(self) -> str:
        return self.suffix.strip().lower()


def read_cell(text: str) -> Cell | None:
    if len(text) > _LONGEST_NUMBER:
        return None
    if wrapped := IN_JSON.fullmatch(text):
        return Cell(dict.fromkeys(_READINGS, float(wrapped[1])))
    text = split_footnote(text)[0]
    if _RAISED.search(text):
        return None
    if not (written := parts_of(text)):
        seconds = read_duration(normalised(text))
        return None if seconds is None else Cell(dict.fromkeys(_READINGS, seconds), DURATION)
    negative = written["sign"] == "-" or written["open"] or written["inner_sign"] or written["last_sign"]
    values = {}
    for mark, reading in _READINGS.items():
        if shape := reading.fullmatch(written["digits"]):
            whole = shape[1].replace(shape[2] or " ", "")
            value = float(f"{whole}.{shape[3] or 0}{written['exponent'] or ''}")
            values[mark] = -value if negative else value
    is_money = bool(written["prefix"] or (written["symbol"] or "").strip(" %"))
    return Cell(values, written["unit"] or "", is_money) if values else None


def split_footnote(text: str) -> tuple[str, str]:
    """The text before any marks such as `*` and `[2]`, and the marks."""
    text = text.strip()
    marks = _FOOTNOTE.search(text, 1)
    return (text[: marks.start()], marks[0]) if marks else (text, "")


def parts_of(text: str) -> re.Match[str] | None:
    return _WRITTEN.fullmatch(normalised(text))


def shape_of(text: str, decimal: str) -> re.Match[str] | None:
    """The whole part, its group separator and the fraction."""
    written = parts_of(split_footnote(text)[0]) if len(text) <= _LONGEST_NUMBER else None
    return _READINGS[decimal].fullmatch(written["digits"]) if written else None


def normalised(text: str) -> str:
    # A leading apostrophe and ="…" are how spreadsheets mark a number as text.
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).strip("\u200b\u200e\u200f\ufeff \t")
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")


def shifted(value: float, power: int) -> float:
    """Times a power of ten, exactly: 1.21 * 1e6 would not always be."""
    digits, _, exponent = repr(float(value)).partition("e")
    return float(f"{digits}e{int(exponent or 0) + power}") if power and digits[-1].isdigit() else value
