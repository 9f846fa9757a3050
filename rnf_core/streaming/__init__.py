"""A folder too large for memory: a detector is fitted to a sample, and every row is scored in a stream."""
