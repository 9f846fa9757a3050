"""The dashboard: one file a page, layout only."""
