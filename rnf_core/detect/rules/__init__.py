"""Rules that nearly all of a table's rows keep."""
