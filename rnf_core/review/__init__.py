"""The rules of reviewing, with no storage: decisions, agreement and when to stop."""
