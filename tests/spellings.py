"""One table of people, with its label spelt as people's files spell them."""

from collections.abc import Callable
from typing import NamedTuple

from helpers import people


class Spelling(NamedTuple):
    scale: float  # the label is the age times this
    write: Callable[[float], str]
    separator: str = ","
    decimal: str = "."

    def value(self, age):
        return round(age * self.scale, 3)

    def read(self, text):
        minutes, _, rest = text.rstrip("%€ ").rpartition(":")
        return 60 * float(minutes or 0) + float(
            (_german(rest) if self.decimal == "," else rest).replace(",", "")
        )

    def file(self, table, label="age"):
        spelt = table.assign(
            **{label: table[label].map(lambda age: self.write(self.value(age)), na_action="ignore")}
        )
        return spelt.to_csv(index=False, sep=self.separator, decimal=self.decimal)


def _german(text):
    return text.translate(str.maketrans(",.", ".,"))


SPELLINGS = {
    "three decimals": Spelling(0.101, "{:.3f}".format),
    "decimal commas": Spelling(0.101, lambda value: _german(f"{value:.3f}"), ";", ","),
    "grouped": Spelling(101, "{:,.0f}".format),
    "euros": Spelling(500, lambda value: _german(f"{value:,.0f} €"), ";", ","),
    "german thousands": Spelling(101, lambda value: _german(f"{value:,.0f}"), ";", ","),
    "percent": Spelling(1, "{:.1f}%".format),
    "minutes": Spelling(7, lambda value: "{}:{:02}".format(*divmod(round(value), 60))),
}


def spelt_people(name, rows=40):
    return SPELLINGS[name].file(people(rows, wrong=3))
