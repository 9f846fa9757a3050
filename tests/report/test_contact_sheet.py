import unicodedata

from helpers import album, save, zipped


def test_letters_beyond_ascii_are_drawn_as_themselves(tmp_path):
    audit = save(tmp_path / "in.zip", zipped(album(12)), "--image-model", "classical")
    sheets = []
    for letter in ("é", "ü", "ø", "ж", "\U0010ffff", unicodedata.normalize("NFD", "é")):
        audit.name = letter
        sheets.append(audit.export("contact-sheet"))
    assert len(set(sheets)) == 5 and sheets[-1] == sheets[0]
