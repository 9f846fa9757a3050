"""Workbooks. An xlsx file is edited in place, so that its formulas and charts stay as they are."""
