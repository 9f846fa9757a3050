"""The top suspects as one picture."""

import io
import math
import unicodedata
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from rnf_core.base.errors import InputError
from rnf_core.report.samples import Sample, samples
from rnf_core.report.style import KEPT, REMOVED
from rnf_core.review.decisions import FIRM
from rnf_core.store.saved import SavedAudit

_TOP, _COLUMNS, _SIDE, _LINE, _GAP, _TITLE = 60, 10, 180, 20, 10, 44
_WIDTH, _HEIGHT = _SIDE + _GAP, _SIDE + 3 * _LINE + 2 * _GAP
_FONT = Path(__file__).with_name("fonts") / "DejaVuSans.ttf"  # Pillow's own has hardly more than ASCII
_INK, _QUIET = "#1d2433", "#5b6578"


def contact_sheet(audit: SavedAudit) -> bytes:
    if not audit.has_pictures:
        raise InputError("This audit has no pictures, so it has no contact sheet. Export the ranked table.")
    ranking = audit.ranking
    top = samples(audit, ranking.listing[: min(_TOP, ranking.scored)])
    size = (_COLUMNS * _WIDTH + _GAP, _TITLE + math.ceil(len(top) / _COLUMNS) * _HEIGHT)
    sheet = Image.new("RGB", size, "white")
    pen, font, tally = ImageDraw.Draw(sheet), ImageFont.truetype(_FONT, 13), audit.tally
    counts = [tally.suspects_sentence(), tally.found_sentence() if tally.reviewed else ""]
    title = " ".join([f"{audit.name}: the top {len(top)}.", *counts])
    pen.text((_GAP, _GAP), _composed(title), _INK, font.font_variant(size=18))
    for place, sample in enumerate(top):
        left, upper = _GAP + place % _COLUMNS * _WIDTH, _TITLE + place // _COLUMNS * _HEIGHT
        if sample.picture:
            picture = ImageOps.pad(Image.open(io.BytesIO(sample.picture)), (_SIDE, _SIDE), color="white")
            sheet.paste(picture, (left, upper))
        pen.rectangle((left, upper, left + 14 + pen.textlength(f"#{sample.rank}", font), upper + 22), _INK)
        pen.text((left + 7, upper + 2), f"#{sample.rank}", "white", font)
        for line, (text, colour) in enumerate(caption(sample, is_suspect=place < tally.suspects)):
            fitted = _composed(text)
            while pen.textlength(fitted, font) > _SIDE:  # the end of a file's name tells most
                fitted = "…" + fitted[2:]
            pen.text((left, upper + _SIDE + 4 + line * _LINE), fitted, colour, font)
    sheet.save(buffer := io.BytesIO(), "JPEG", quality=90)
    return buffer.getvalue()


def _composed(text: str) -> str:
    """macOS stores é as two characters, which not every build of Pillow joins."""
    return unicodedata.normalize("NFC", text)


def caption(sample: Sample, *, is_suspect: bool) -> list[tuple[str, str]]:
    """The lines under a picture, with their colours. A decision takes the place of the suggestion."""
    if sample.action in FIRM:
        lines = [(f"Label {sample.label}", _INK), (sample.decision, KEPT)]
    else:
        direction = f", {sample.direction}" if is_suspect and sample.direction else ""
        suggestion = f"Suggested {sample.suggested}" + (sample.decision and f". {sample.decision}")
        lines = [(f"Label {sample.label}{direction}", REMOVED if is_suspect else _INK), (suggestion, _INK)]
    return [*lines, (sample.name, _QUIET)]
