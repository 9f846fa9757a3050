"""Where a table's header and rows lie in a text file or a sheet."""
