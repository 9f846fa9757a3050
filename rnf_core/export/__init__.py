"""The user's own file, patched, and the tables that we compose."""
