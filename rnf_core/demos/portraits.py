"""Portraits drawn in code. With age the face lengthens, the hair greys and thins, and lines appear."""

import io

import numpy as np
from PIL import Image, ImageDraw

from rnf_core.features.pictures.copies import copy_pairs, signature

Colour = tuple[int, ...]
_SIDE, _OVERSAMPLING = 200, 2
_SKINS = ((255, 221, 196), (243, 200, 165), (224, 172, 130), (190, 133, 94), (150, 102, 72))
_HAIRS = ((44, 34, 32), (84, 54, 36), (128, 78, 42), (166, 74, 40), (196, 148, 66))
_WALLS = (
    (205, 228, 245),
    (250, 226, 205),
    (212, 236, 219),
    (232, 219, 245),
    (250, 238, 195),
    (248, 216, 222),
)
_CLOTHES = ((52, 110, 170), (200, 84, 70), (54, 140, 118), (122, 92, 178), (226, 160, 56), (70, 84, 110))
_INK = (46, 36, 40)


class _Pen:
    """Draws in units of a hundredth of the picture, with x measured from the middle of the face."""

    def __init__(self, image: Image.Image, middle: float) -> None:
        self._draw, self._middle, self._unit = ImageDraw.Draw(image), middle, image.width / 100

    def _box(self, x: float, y: float, across: float, down: float) -> list[float]:
        return [
            self._unit * v for v in (self._middle + x - across, y - down, self._middle + x + across, y + down)
        ]

    def oval(self, x: float, y: float, across: float, down: float, colour: Colour) -> None:
        self._draw.ellipse(self._box(x, y, across, down), colour)

    def arc(
        self,
        x: float,
        y: float,
        across: float,
        down: float,
        angles: tuple[float, float],
        colour: Colour,
        width: float,
    ) -> None:
        self._draw.arc(self._box(x, y, across, down), *angles, colour, max(1, round(width * self._unit)))

    def cap(
        self, x: float, y: float, across: float, down: float, angles: tuple[float, float], colour: Colour
    ) -> None:
        # Pillow's own chord sometimes runs on to the edge of the picture.
        turns = np.radians(np.linspace(*angles, 40))
        outline = np.column_stack([self._middle + x + across * np.cos(turns), y + down * np.sin(turns)])
        self._draw.polygon((self._unit * outline).ravel().tolist(), colour)


def distinct_portraits(ages: np.ndarray, rng: np.random.Generator) -> list[bytes]:
    """As JPEG files. One that could pass for a copy of another is drawn again, or their ages would clash."""
    files, signatures, wanted = {}, {}, set(range(len(ages)))
    while wanted:
        for row in sorted(wanted):
            draw_portrait(ages[row], rng).save(buffer := io.BytesIO(), "JPEG", quality=90)
            files[row], signatures[row] = buffer.getvalue(), signature(Image.open(buffer))
        wanted = {
            max(pair) for pair in copy_pairs(np.array([*signatures.values()])).tolist() if pair[0] != pair[1]
        }
    return list(files.values())


def draw_portrait(age: float, rng: np.random.Generator) -> Image.Image:
    def pick(colours: tuple[Colour, ...]) -> Colour:
        return _blend(
            colours[rng.integers(len(colours))], colours[rng.integers(len(colours))], 0.25 * rng.random()
        )

    looks = age + rng.normal(0, 1 + age / 30)  # some people look older than they are
    grown, old = _ramp(looks, 0, 24), _ramp(looks, 22, 90)
    skin, hair = pick(_SKINS), _blend(pick(_HAIRS), (238, 238, 242), _ramp(looks, 34, 82))
    shade, line = _blend(skin, (120, 60, 50), 0.2), _blend(skin, (90, 45, 35), 0.75 * old**0.7)
    image = Image.new("RGB", (_SIDE * _OVERSAMPLING,) * 2, pick(_WALLS))
    pen = _Pen(image, 50 + rng.normal(0, 0.5))
    across, down = 21.5 + 1.5 * grown + rng.normal(0, 0.7), 21 + 8 * grown + old
    centre, style = 56 - 10 * grown, rng.choice(["short", "long", "bun", "curls"])

    if style == "long":
        pen.oval(0, centre + 5, across + 7, down + 9, hair)
    elif style == "bun":
        pen.oval(0, centre - down - 4, 9, 8, hair)
    elif style == "curls":
        for angle in np.linspace(-0.1, np.pi + 0.1, 9):
            pen.oval(across * np.cos(angle), centre - 3 - (down - 3) * np.sin(angle), 7.5, 7.5, hair)
    pen.oval(0, 106, 22 + 18 * grown, 24 + 2 * grown, pick(_CLOTHES))
    pen.oval(0, centre + down + 1, 6 + 3 * grown, 10, shade)
    pen.oval(0, centre - 5, across + 2.5, down - 1, hair)
    for side in (-1, 1):
        pen.oval(side * across, centre + 3, 3.5, 4.5 + 1.5 * old, shade)
    pen.oval(0, centre, across, down, skin)
    fringe = 36 - 14 * grown * (0.5 + old * (1.8 if style == "short" else 0.8))  # the hairline's angle
    pen.cap(0, centre, across + 0.8, down + 0.8, (270 - fringe - 32, 270 + fringe + 32), hair)

    eyes, size = centre + 3 - 5 * grown, 4.3 - 1.1 * grown - 0.4 * old
    mouth, gap, glasses = centre + 0.55 * down, 9 + rng.normal(0, 0.3), rng.random() < 0.08 + 0.4 * old
    iris = pick(((70, 46, 32), (60, 104, 140), (74, 110, 72)))
    for side in (-1, 1):
        pen.oval(side * 13, eyes + 9, 4.5, 3, _blend(skin, (240, 110, 110), 0.4 - 0.25 * grown - 0.1 * old))
        pen.arc(side * gap, eyes + 2.5, 4.5, 3.4, (30, 150), line, 0.5)
        pen.arc(side * 4, mouth - 1, 8, 10, (-55, 20) if side > 0 else (160, 235), line, 0.4 + 0.4 * old)
        for lift in (-1.6, 0.2, 2)[: int(4 * old)]:
            pen.arc(side * (gap + 7), eyes + lift + 1.5, 2.4, 1.2, (200, 340), line, 0.5)
        pen.oval(side * gap, eyes, size, size * (0.95 - 0.3 * old - 0.1 * grown), (255, 255, 255))
        pen.oval(side * gap, eyes, size * 0.62, size * (0.66 - 0.12 * old), iris)
        pen.oval(side * gap, eyes, size * 0.34, size * 0.34, _INK)
        pen.oval(side * gap + 0.8, eyes - 0.8, 0.6, 0.6, (255, 255, 255))
        pen.arc(side * gap, eyes - 3, 5.5, 3.6, (215, 325), _blend(hair, _INK, 0.25), 0.7 + 0.7 * grown)
        if glasses:
            pen.arc(side * gap, eyes, 6.8, 5.8, (0, 360), _INK, 0.7)
    if glasses:
        pen.arc(0, eyes, 2.6, 1.5, (180, 360), _INK, 0.7)
    for crease in range(min(3, int(5 * old + 0.7))):
        faded = _blend(skin, line, _ramp(old, 0.2 * crease, 0.2 * crease + 0.3))
        pen.arc(0, eyes - 5 - 2.6 * crease, 14 - crease, 4.5, (220, 320), faded, 0.6)
    pen.arc(
        0,
        eyes + 3.5 + 3.5 * grown,
        2 + 1.2 * grown + old,
        2 + grown,
        (20, 160),
        _blend(skin, (110, 55, 45), 0.5),
        0.8,
    )
    pen.cap(0, mouth - 1, 4.5 + 2.2 * grown, rng.uniform(2.8, 4.4) - old, (5, 175), (178, 72, 78))
    pen.arc(0, mouth + 5, 5, 3, (40, 140), _blend(skin, line, old), 0.6)
    return image.reduce(_OVERSAMPLING)


def _ramp(value: float, start: float, end: float) -> float:
    return min(1.0, max(0.0, (value - start) / (end - start)))


def _blend(first: Colour, second: Colour, share: float) -> Colour:
    return tuple(round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
