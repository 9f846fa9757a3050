"""Files to tables, and edits back into the same files. Each format has a folder."""
