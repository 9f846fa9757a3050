"""From cells and pictures to a `Dataset`: roles, encoding and embeddings."""
