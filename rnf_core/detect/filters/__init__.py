"""The paper's filters, one a file."""
