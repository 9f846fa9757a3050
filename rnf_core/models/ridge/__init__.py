"""A quick, robust model of the labels, which causes and subjects are measured against."""
