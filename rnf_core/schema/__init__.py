"""What each column is: the label's type, the other columns' roles, and missing codes."""
