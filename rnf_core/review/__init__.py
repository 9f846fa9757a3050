"""Saved audits and what reviewers decide about them."""
