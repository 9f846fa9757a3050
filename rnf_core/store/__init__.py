"""Audits on disk: the workspace, the formats and bundles."""
