"""Rows that measure one thing: a patient over time, or an item before several raters."""
