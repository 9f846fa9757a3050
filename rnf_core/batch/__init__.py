"""Judging new rows by reviewed ones."""
