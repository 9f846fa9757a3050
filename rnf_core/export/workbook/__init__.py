"""Edits an xlsx file in place, so that formulas, charts and whatever else it holds stay as they are."""
