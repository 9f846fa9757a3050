"""Columns and pictures to numbers that models can use."""
