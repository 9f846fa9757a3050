"""What a scoring means: reasons, checks, and the `Ranking` that holds them."""
