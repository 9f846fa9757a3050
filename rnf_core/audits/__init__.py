"""`Audit`, and all that works on one: the review desk, exports and studies."""
