"""The top suspects as one picture."""

import io
import math

from PIL import Image, ImageDraw, ImageFont, ImageOps

from rnf_core.base.errors import InputError
from rnf_core.base.wording import shown
from rnf_core.report.style import REMOVED
from rnf_core.store.saved import SavedAudit

_TOP, _COLUMNS, _SIDE, _CAPTION, _GAP = 60, 10, 180, 46, 10


def contact_sheet(audit: SavedAudit) -> bytes:
    if not audit.has_pictures:
        raise InputError("This audit has no pictures, so it has no contact sheet. Export the ranked table.")
    ranking = audit.ranking
    top = ranking.rows.iloc[ranking.order[: min(_TOP, ranking.scored)]]
    width, height = _SIDE + _GAP, _SIDE + _CAPTION + _GAP
    sheet = Image.new(
        "RGB", (_COLUMNS * width + _GAP, math.ceil(len(top) / _COLUMNS) * height + _GAP), "white"
    )
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    for place, (row, picture) in enumerate(
        zip(top.itertuples(), audit.pictures(top.index.tolist()), strict=True)
    ):
        left, upper = _GAP + place % _COLUMNS * width, _GAP + place // _COLUMNS * height
        if picture:
            sheet.paste(
                ImageOps.pad(Image.open(io.BytesIO(picture)), (_SIDE, _SIDE), color="white"), (left, upper)
            )
        direction = "too high" if row.too_high else "too low"
        pen.text((left, upper + _SIDE + 3), f"#{place + 1}  {shown(row.label)} {direction}", REMOVED, font)
        pen.text((left, upper + _SIDE + 23), f"suggested {shown(row.suggested)}", "#333333", font)
    sheet.save(buffer := io.BytesIO(), "JPEG", quality=90)
    return buffer.getvalue()
