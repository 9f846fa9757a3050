"""SPSS, Stata and SAS files. They are edited in their own bytes, so that all else in them is kept."""
