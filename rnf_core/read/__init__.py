"""Files to tables, matrices and images."""
