"""Why a label is suspect, and whether the data can be audited at all."""
