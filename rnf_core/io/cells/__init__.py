"""Numbers and durations as people write them."""
