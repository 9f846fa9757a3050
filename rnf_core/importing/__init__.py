"""Decisions that were made elsewhere, in a log or a spreadsheet."""
