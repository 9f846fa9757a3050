"""A sign-in for the dashboard that runs in the test's own process."""

import streamlit as st

from pages.widgets import visitor
from rnf_core.server.passes import password_pass
from rnf_core.server.policy import Role


def sign_in_as(monkeypatch, role, name=""):
    """Later visits, and after the first of them the test's own calls, are this visitor's."""
    monkeypatch.setenv("RNF_PASSWORD", "for owners")
    monkeypatch.setenv("RNF_REVIEWER_PASSWORD", "for reviewers")
    monkeypatch.setattr(st, "user", {"rnf_pass": password_pass(visitor.policy(), Role(role), name)})
