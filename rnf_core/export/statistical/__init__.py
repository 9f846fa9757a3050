"""Edits to SPSS, Stata and SAS files, made in their own bytes so that all else in them is kept."""
