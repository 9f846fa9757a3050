"""Wrong cells in any number column."""
