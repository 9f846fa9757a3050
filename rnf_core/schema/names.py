"""What a column's name says. Names are matched by whole words, and in context."""

import re
import unicodedata
from collections.abc import Set
from dataclasses import dataclass


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_IDENTIFYING = vocabulary("id uid uuid guid no nr num number nummer code name key idx index ref serial")
# After one of these a noun is only talked about: `cost_per_day`, `distance_to_clinic`, `is_patient`.
_MEASURING = vocabulary("per to from since until in at for with is has n count total mean avg max min")
_COUNTING = vocabulary("num number no nr")
_DATES = re.compile(
    r"(start|end|birth|order|ship|visit|sale|due|entry|event|test|obs)?dates?|\w*datum|fecha|datetime|timestamp"
)


def speaks_of_dates(name: str) -> bool:
    """`start date` does; `candidate_salary` and `sales_to_date` do not."""
    parts = words(name)
    return any(_DATES.fullmatch(word) and _MEASURING.isdisjoint(parts[:at]) for at, word in enumerate(parts))


def words(name: str) -> list[str]:
    """`PatientID` gives patient and id, and `Año2` gives ano and 2."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+|\d+", _WORD_BREAK.sub(" ", plain).casefold())


@dataclass(frozen=True)
class Name:
    """`study_site_id` has the head site and the modifier study, and is marked as an identifier."""

    head: str
    modifiers: frozenset[str]
    identifies: bool

    @classmethod
    def of(cls, name: str) -> "Name":
        parts = words(name)
        nouns = [word for word in parts if word not in _IDENTIFYING]
        counted = "of" in parts[1:] and parts[parts.index("of", 1) - 1] in _COUNTING
        if counted or not _MEASURING.isdisjoint(nouns[:-1]):
            return cls("", frozenset(nouns), False)
        return cls(nouns[-1] if nouns else "id", frozenset(nouns[:-1]), len(nouns) < len(parts))

    def means(self, nouns: Set[str]) -> bool:
        """Whether the head is one of these, also where it is run together with a mark: `SITEID`."""
        return self.head in nouns or any(
            self.head.removesuffix(mark) in nouns for mark in _IDENTIFYING if len(self.head) > len(mark) + 2
        )
