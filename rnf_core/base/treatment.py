"""What can be done about doubtful labels before training. `training/treatments.py` does it."""

from enum import StrEnum


class Treatment(StrEnum):
    NONE = "none"
    REMOVE = "remove"
    WEIGHT = "weight"
    CORRECT = "correct"
    SOFTEN = "soften"

    @property
    def description(self) -> str:
        return {
            Treatment.NONE: "the labels are left as they are",
            Treatment.REMOVE: "the rows that γ removes are left out",
            Treatment.WEIGHT: "each row counts by the chance that its label is right",
            Treatment.CORRECT: "each label moves to its suggestion by the chance that it is wrong",
            Treatment.SOFTEN: "wrong labels are corrected, and the rest move towards their predictions",
        }[self]
