"""A later version of a file: matching its rows, and carrying decisions over."""
