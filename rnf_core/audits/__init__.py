"""`Audit`, the saved audit with its verbs, and the studies that it runs."""
