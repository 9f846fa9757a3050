"""Units of measurement, by their spellings. Every conversion that the product names comes from here."""

from typing import NamedTuple


class Measure(NamedTuple):
    """A value in it is (value + `shift`) × `size` in the first unit of its quantity."""

    quantity: str
    name: str
    size: float
    shift: float = 0.0

    def converted(self, value: float, wanted: "Measure") -> float:
        return (value + self.shift) * self.size / wanted.size - wanted.shift


MEASURES = {
    spelling: Measure(quantity, spellings.split()[0], *scale)
    for quantity, spellings, *scale in (
        ("mass", "kg kgs kilo kilos kilogram kilograms", 1.0),
        ("mass", "g gram grams", 1e-3),
        ("mass", "mg", 1e-6),
        ("mass", "lb lbs pound pounds", 0.45359237),
        ("mass", "oz ounce ounces", 0.028349523125),
        ("length", "m metre metres meter meters", 1.0),
        ("length", "cm", 0.01),
        ("length", "mm", 1e-3),
        ("length", "km kms", 1e3),
        ("length", "inches inch in", 0.0254),
        ("length", "ft foot feet", 0.3048),
        ("length", "mi mile miles", 1609.344),
        ("volume", "l litre litres liter liters", 1.0),
        ("volume", "ml", 1e-3),
        ("speed", "km/h kmh kph", 1.0),
        ("speed", "mph", 1.609344),
        ("speed", "m/s", 3.6),
        ("age", "years year yr yrs", 1.0),
        ("age", "months month mo", 1 / 12),
        ("age", "weeks week", 7 / 365.25),
        ("age", "days day", 1 / 365.25),
        ("temperature", "°C c celsius", 1.0),
        ("temperature", "°F f fahrenheit", 1 / 1.8, -32.0),
    )
    for spelling in spellings.lower().split()
}


def per(unit: str, other: str) -> float:
    """How many of `unit` make one `other`, as in pounds per kilogram."""
    return MEASURES[other].size / MEASURES[unit].size
