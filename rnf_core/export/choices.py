"""What can be exported. The command line reads these before anything heavy is imported."""

from enum import StrEnum


class Output(StrEnum):
    CLEANED = "cleaned"
    RANKED = "ranked"
    DECISIONS = "decisions"
    REPORT = "report"
    CONTACT_SHEET = "contact-sheet"
    AUDIT = "audit"
    CONSENSUS = "consensus"
    TRAINING = "training"
    SQL = "sql"


TABLES = (Output.RANKED, Output.DECISIONS, Output.CONSENSUS, Output.TRAINING)


class Unreviewed(StrEnum):
    """What the cleaned data does with suspects that nobody has reviewed."""

    LEAVE = "leave"
    DROP = "drop"
    SUGGEST = "suggest"
    WEIGHT = "weight"
