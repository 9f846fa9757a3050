"""Delimited text, ARFF and LIBSVM."""
