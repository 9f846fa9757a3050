"""Plumbing that knows nothing of audits: errors, limits, files, progress, cores, SQLite, numbers."""
